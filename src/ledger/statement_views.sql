CREATE VIEW batchrecon.statement_findings AS
SELECT partner, 'statement_mismatch' AS kind, mismatch_currency AS currency, mismatch_account AS partner_reference,
       coalesce(last_day, through, (imported_at AT TIME ZONE 'UTC')::date) AS booked_on,
       mismatch_stated AS outbox_amount, mismatch_found AS ledger_amount,
       pg_catalog.format('Import %s%s, %s.%s', import_id, ' (' || name || ')', differences[1],
                         CASE WHEN differences[2] IS NOT NULL
                              THEN ' ledger_imports.differences lists more.' END) AS detail,
       import_id
  FROM batchrecon.ledger_imports
 WHERE mismatch_stated IS NOT NULL AND voided_at IS NULL
UNION ALL
SELECT s.partner, 'statement_gap', s.currency, nullif(s.account, ''), s.starts_on,
       s.previous_closing, s.opening_balance,
       pg_catalog.format('Import %s%s, line %s: the statement opens with %s, but the one before it closed with %s.',
                         s.import_id,
                         (SELECT ' (' || name || ')' FROM batchrecon.ledger_imports i WHERE i.import_id = s.import_id),
                         s.line, s.opening_balance, s.previous_closing),
       s.import_id
  FROM batchrecon.ledger_statements s
 WHERE s.previous_closing IS NOT NULL;
COMMENT ON VIEW batchrecon.statement_findings IS
    'Files that disagree with their own figures, and gaps between statements. outbox_amount is what was expected.';

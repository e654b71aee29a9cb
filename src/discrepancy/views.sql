CREATE VIEW batchrecon.reconciliation_runs AS
SELECT run_id, partner, r.ran_at, r.opened, r.carried, r.closed, r.ok, r.ledger_reaches,
       t.currency, t.outbox_count, t.outbox_amount, t.ledger_count, t.ledger_amount, t.balanced, t.differences,
       t.in_transit_count, t.in_transit_amount, t.failed_count, t.failed_amount,
       t.waiting_count, t.waiting_amount, t.other_count, t.other_amount, t.fee_amount, t.payout_amount,
       r.contradictions
  FROM batchrecon.runs r
  LEFT JOIN batchrecon.run_totals t USING (run_id, partner);
COMMENT ON VIEW batchrecon.reconciliation_runs IS 'Each run''s result and totals, by partner and currency.';

CREATE VIEW batchrecon.discrepancies AS
SELECT d.discrepancy_id, d.partner, d.item_id, d.kind, d.currency,
       d.outbox_count, d.outbox_amount, d.ledger_count, d.ledger_amount,
       d.status, d.entry_kind, d.partner_reference, d.booked_on, d.due_on,
       d.first_seen, d.opened_run, d.closed_at, d.closed_run, d.signed_off_by,
       coalesce(d.note, a.note) AS note, coalesce(d.due, a.due) AS due,
       CASE
           WHEN d.entry_kind IN ('return', 'refund_return') AND d.status IS NOT NULL
                AND d.kind IN ('status_mismatch', 'missing_in_ledger', 'amount_mismatch') THEN
               CASE WHEN d.ledger_count = 0
                    THEN 'Ask the partner whether the return stands. If not, call record_return() with reversed.'
                    ELSE 'Confirm the return and its amount with the partner, and call record_return().'
               END
           WHEN d.kind = 'missing_in_ledger'
               THEN 'Look for its row with suggest_matches(), and tie it with match_entries(). '
                    'If there is none, ask the partner whether it was paid.'
           WHEN d.kind = 'missing_in_outbox'
               THEN 'Look for its payment with suggest_matches(), and tie it with match_entries(). '
                    'If there is none, find out who made it, and adopt it or sign it off.'
           WHEN d.kind = 'duplicate_in_ledger'
               THEN 'If a file came twice, call void_import(). Otherwise ask the partner to reverse the extra row.'
           WHEN d.kind = 'amount_mismatch'
               THEN 'Ask the partner which amount moved. If they captured less, give resolve_payment() that amount. '
                    'Otherwise get a correction, or sign it off.'
           WHEN d.kind = 'currency_mismatch'
               THEN 'Ask the partner which currency moved. Get a correction, or sign off each currency.'
           WHEN d.kind = 'status_mismatch'
               THEN 'Ask the partner what became of it, and record that with resolve_payment().'
           WHEN d.kind = 'batch_mismatch'
               THEN 'Ask the partner which items the entry covers. '
                    'Record what came back with record_return(), or tie the rest with match_entries().'
           WHEN d.kind = 'payout_missing'
               THEN 'Ask the gateway where it sent the payout, and import the bank statement that shows it.'
           WHEN d.kind = 'payout_mismatch'
               THEN 'Compare the gateway''s report with the bank''s row. Import what is missing, or sign off a charge.'
           WHEN d.kind = 'statement_mismatch'
               THEN 'Get a correct file from the partner. Take this one out with void_import(), and import that one.'
           WHEN d.kind = 'statement_gap'
               THEN 'Get the statements that came before this one, and import them.'
           WHEN d.kind = 'ledger_overdue'
               THEN 'Get the partner''s latest ledger, and import it.'
       END AS next_step,
       d.standing, coalesce(d.owner, a.owner, p.owner) AS owner,
       d.entry_ids, coalesce(d.open_since, d.first_seen) AS open_since, d.ended_run,
       CASE
           WHEN d.detail IS NOT NULL THEN d.detail
           WHEN d.kind = 'ledger_overdue' THEN 'items were due in the ledger on ' || to_char(d.due_on, 'YYYY-MM-DD')
           WHEN d.kind IN ('payout_missing', 'payout_mismatch')
               THEN format('payout %s: expected %s, found %s', d.partner_reference, d.outbox_amount, d.ledger_amount)
           ELSE format('%s: ours %s for %s, theirs %s for %s%s', d.entry_kind,
                       d.outbox_count, d.outbox_amount, d.ledger_count, d.ledger_amount,
                       ', reference ' || CASE WHEN d.item_id IS NULL THEN d.partner_reference END)
       END AS detail
  FROM batchrecon.differences d
  LEFT JOIN batchrecon.partners p ON p.name = d.partner
  LEFT JOIN batchrecon.assignments a ON (a.partner, a.item_id) = (d.partner, d.item_id);
COMMENT ON VIEW batchrecon.discrepancies IS 'What the daily runs have found. The open ones have no closed_at.';
COMMENT ON COLUMN batchrecon.discrepancies.open_since IS 'Since when its item has had an open discrepancy of any kind.';


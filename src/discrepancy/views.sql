CREATE VIEW batchrecon.reconciliation_runs AS
SELECT run_id, partner, r.ran_at, r.opened, r.carried, r.closed, r.ok, r.ledger_reaches,
       t.currency, t.outbox_count, t.outbox_amount, t.ledger_count, t.ledger_amount, t.balanced, t.differences,
       t.in_transit_count, t.in_transit_amount, t.failed_count, t.failed_amount,
       t.waiting_count, t.waiting_amount, t.other_count, t.other_amount
  FROM batchrecon.runs r
  LEFT JOIN batchrecon.run_totals t USING (run_id, partner);
COMMENT ON VIEW batchrecon.reconciliation_runs IS 'Each run''s result and totals, by partner and currency.';

CREATE VIEW batchrecon.discrepancies AS
SELECT d.discrepancy_id, d.partner, d.item_id, d.kind, d.currency,
       d.outbox_count, d.outbox_amount, d.ledger_count, d.ledger_amount,
       d.status, d.entry_kind, d.partner_reference, d.booked_on, d.due_on,
       d.first_seen, d.opened_run, d.closed_at, d.closed_run, d.signed_off_by,
       coalesce(d.note, a.note) AS note, coalesce(d.due, a.due) AS due,
       CASE d.kind
           WHEN 'missing_in_ledger' THEN 'Ask the partner whether it was paid, and when it will be booked.'
           WHEN 'missing_in_outbox' THEN 'Find out who made it. Adopt it, or sign it off.'
           WHEN 'duplicate_in_ledger' THEN 'Void a file that came twice, or ask the partner to reverse the extra one.'
           WHEN 'amount_mismatch' THEN 'Ask the partner which amount moved.'
           WHEN 'currency_mismatch' THEN 'Ask the partner which currency moved.'
           WHEN 'status_mismatch' THEN 'Ask the partner what became of it, and resolve the payment.'
           WHEN 'ledger_overdue' THEN 'Get the partner''s latest ledger, and import it.'
       END AS next_step,
       d.standing, coalesce(d.owner, a.owner, p.owner) AS owner
  FROM batchrecon.differences d
  LEFT JOIN batchrecon.partners p ON p.name = d.partner
  LEFT JOIN batchrecon.assignments a ON (a.partner, a.item_id) = (d.partner, d.item_id);
COMMENT ON VIEW batchrecon.discrepancies IS 'What the daily runs have found. The open ones have no closed_at.';


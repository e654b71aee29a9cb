-- The rules of reconcile() as one plain statement, for books in which no two payments share a
-- reference, and no payment has two refunds. Takes since and until.
WITH payments AS (
    SELECT p.*, CASE WHEN refund_of IS NULL THEN 'payment' ELSE 'refund' END AS own_kind, timezone
      FROM payment_requests p JOIN partners ON name = partner
), expected AS (
    SELECT partner, idempotency_key AS item_id, own_kind AS entry_kind, amount, currency,
           (accepted_at AT TIME ZONE timezone)::date AS day
      FROM payments WHERE status IN ('accepted', 'returned')
    UNION ALL
    SELECT partner, idempotency_key, 'return', -amount, currency, (returned_at AT TIME ZONE timezone)::date
      FROM payments WHERE status = 'returned'
), booked AS (
    SELECT l.*, coalesce(its_refund.idempotency_key, by_id.idempotency_key, by_reference.idempotency_key, l.item_id) AS item
      FROM ledger_entries l
      LEFT JOIN payments by_id ON (by_id.partner, by_id.idempotency_key) = (l.partner, l.item_id)
      LEFT JOIN payments by_reference
             ON by_id IS NULL AND (by_reference.partner, by_reference.partner_reference) = (l.partner, l.partner_reference)
            AND l.kind IN (by_reference.own_kind, 'return')
      LEFT JOIN payments its_refund ON l.kind = 'refund' AND its_refund.refund_of = by_id.idempotency_key
     WHERE l.kind <> 'other'
), sides AS (
    SELECT partner, item_id, NULL AS alone, entry_kind, currency, 1 AS ours, amount AS our_amount, day AS our_day,
           0 AS theirs, 0 AS their_amount, day
      FROM expected
    UNION ALL
    SELECT partner, item, CASE WHEN item IS NULL THEN row_number() OVER () END, kind, currency, 0, 0, NULL,
           CASE WHEN kind = 'return' AND amount > 0 THEN -1 ELSE 1 END, amount, booked_on
      FROM booked
), sums AS (
    SELECT partner, item_id, alone, entry_kind, currency,
           sum(ours) AS outbox_count, sum(our_amount) AS outbox_amount, min(our_day) AS our_day,
           abs(sum(theirs)) AS ledger_count, sum(their_amount) AS ledger_amount, count(*) - sum(ours) AS entries,
           bool_or(day BETWEEN coalesce(%(since)s::date, '-infinity') AND coalesce(%(until)s::date, 'infinity')) AS wanted
      FROM sides GROUP BY 1, 2, 3, 4, 5
), items AS (
    SELECT s.*, sum(outbox_count) OVER item AS ours, sum(ledger_count) OVER item AS theirs,
           sum(entries) OVER item AS all_entries,
           bool_or(wanted) OVER (PARTITION BY s.partner, item_id, alone) AS chosen,
           count(*) FILTER (WHERE (outbox_count, ledger_count, ledger_amount) <> (0, 0, 0)) OVER item AS currencies,
           p.own_kind,
           (SELECT max(booked_on) FROM ledger_entries l
             WHERE l.partner = s.partner AND booked_on <= (clock() AT TIME ZONE timezone)::date) AS reach,
           (SELECT max(d) FROM (SELECT d::date FROM generate_series((accepted_at AT TIME ZONE timezone)::date + 1,
                                                                    accepted_at::date + 30, '1 day') d
                                 WHERE extract(isodow FROM d) < 6 ORDER BY d
                                 LIMIT (SELECT settlement_days FROM partners WHERE name = s.partner)) weekdays) AS due,
           (accepted_at AT TIME ZONE timezone)::date AS accepted_on,
           sum(entries) FILTER (WHERE entry_kind = own_kind) OVER (PARTITION BY s.partner, item_id) AS own_entries
      FROM sums s LEFT JOIN payments p ON (p.partner, p.idempotency_key) = (s.partner, s.item_id)
    WINDOW item AS (PARTITION BY s.partner, item_id, alone, entry_kind)
), judged AS (
    SELECT *, CASE
        WHEN theirs > 1 THEN 'duplicate_in_ledger'
        WHEN ours = 1 AND all_entries = 0 AND own_entries = 0
             AND coalesce(reach, '-infinity') < coalesce(due, accepted_on) THEN 'in_transit'
        WHEN ours = 1 AND theirs = 0 AND entry_kind <> 'return' THEN 'missing_in_ledger'
        WHEN ours = 0 AND NOT coalesce(entry_kind IN (own_kind, 'return') AND own_kind IS NOT NULL, false) THEN 'missing_in_outbox'
        WHEN ours = 0 OR theirs = 0 THEN 'status_mismatch'
        WHEN currencies > 1 THEN 'currency_mismatch'
        WHEN outbox_amount <> ledger_amount THEN 'amount_mismatch'
        END AS kind
      FROM items
)
SELECT partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount
  FROM judged
 WHERE kind IS NOT NULL AND chosen AND (outbox_count, ledger_count, ledger_amount) <> (0, 0, 0)

-- Everything is found by the payment's key, but for the ledger's open part, which has no index. Of events at one
-- instant, "step" puts each send before its answer, and the rest in the order in which they can follow each other.
CREATE FUNCTION batchrecon.history(item_id text)
RETURNS TABLE (at timestamptz, event text, detail text, done_by text)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE SECURITY DEFINER ROWS 10
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    p record;
BEGIN
    SELECT r.idempotency_key AS key, r.partner, r.order_id, r.amount, r.currency, r.origin, r.created_at,
           r.refund_of, r.replaces
      INTO p FROM batchrecon.payment_requests r WHERE r.idempotency_key = history.item_id;
    IF NOT FOUND THEN
        RAISE no_data_found USING
            MESSAGE = format('payment %s does not exist', coalesce(batchrecon.quoted(history.item_id), 'NULL'));
    END IF;

    RETURN QUERY
    WITH sends AS MATERIALIZED (
        SELECT a.*, row_number() OVER (ORDER BY a.claimed_at, a.attempt) AS number
          FROM batchrecon.attempts a WHERE a.idempotency_key = p.key
    ), messages AS MATERIALIZED (
        SELECT m.*, row_number() OVER () AS number FROM batchrecon.messages m WHERE m.item_id = p.key
    ), discrepancies AS MATERIALIZED (
        SELECT * FROM batchrecon.discrepancies d WHERE d.standing AND (d.partner, d.item_id) = (p.partner, p.key)
        UNION ALL
        SELECT * FROM batchrecon.discrepancies d WHERE NOT d.standing AND (d.partner, d.item_id) = (p.partner, p.key)
    ), events (happened_at, step, name, description, who) AS (
        SELECT p.created_at, '{1}'::bigint[], CASE p.origin WHEN 'a' THEN 'adopted' ELSE 'requested' END,
               concat_ws(', ', p.amount || ' ' || p.currency, 'partner ' || p.partner, 'order ' || p.order_id,
                         'refund of ' || p.refund_of, 'replaces ' || p.replaces),
               NULL
        UNION ALL
        SELECT s.claimed_at, ARRAY[2, s.number, 1], 'sent', format('attempt %s, batch %s', s.attempt, s.batch_id), NULL
          FROM sends s
        UNION ALL
        -- An answer that its send still shows is not among the messages.
        SELECT coalesce(s.answered_at, s.lease_until), ARRAY[2, s.number, 3],
               CASE WHEN s.answered_at IS NULL THEN 'no_answer' ELSE 'answer' END,
               concat_ws(', ', s.outcome, s.reason), NULL
          FROM sends s
         WHERE s.outcome IS NOT NULL
           AND ((s.batch_id, s.answered_at, s.outcome) IN (SELECT m.batch_id, m.received_at, m.outcome FROM messages m
                                                            WHERE m.source = 'answer')) IS NOT TRUE
        UNION ALL
        SELECT m.received_at,
               CASE WHEN s.number IS NULL THEN ARRAY[3, m.number] ELSE ARRAY[2, s.number, 2, m.number] END, m.source,
               concat_ws(', ', CASE WHEN m.source IN ('answer', 'webhook') THEN m.outcome END, m.return_id,
                         m.amount || ' ' || p.currency, m.reason, 'reference ' || m.partner_reference),
               NULL
          FROM messages m LEFT JOIN sends s USING (batch_id)
        UNION ALL
        SELECT r.created_at, '{4}', 'refund_requested',
               format('%s %s, %s', r.amount, r.currency, r.idempotency_key), NULL
          FROM batchrecon.payment_requests r WHERE r.refund_of = p.key
        UNION ALL
        -- A row that 0.1.0 took by plain INSERT has only its day.
        SELECT coalesce(l.inserted_at, i.imported_at, l.booked_on::timestamp AT TIME ZONE 'UTC'), ARRAY[5, l.entry_id],
               'ledger_row',
               concat_ws(', ', format('%s of %s %s', l.kind, l.amount, l.currency),
                         'booked on ' || to_char(l.booked_on::timestamp, 'YYYY-MM-DD'), 'fee ' || l.fee,
                         'payout ' || l.payout_id, 'entry ' || l.entry_id, 'file ' || i.name, l.description),
               coalesce(l.inserted_by, i.imported_by)
          FROM batchrecon.item_ledger_rows(p.partner, ARRAY[p.key]) l
          LEFT JOIN LATERAL (SELECT * FROM batchrecon.ledger_imports WHERE import_id = l.import_id LIMIT 1) i ON true
        UNION ALL
        SELECT d.first_seen, ARRAY[6, d.opened_run, 2, d.discrepancy_id], 'discrepancy_opened',
               format('%s, discrepancy %s', d.kind, d.discrepancy_id), NULL
          FROM discrepancies d
        UNION ALL
        SELECT d.closed_at, ARRAY[6, d.closed_run, 1, d.discrepancy_id], 'discrepancy_closed',
               format('%s, discrepancy %s', d.kind, d.discrepancy_id), NULL
          FROM discrepancies d WHERE d.closed_at IS NOT NULL AND d.signed_off_by IS NULL
        UNION ALL
        SELECT a.done_at, ARRAY[7, row_number() OVER ()], a.action,
               nullif(concat_ws(', ', a.outcome, 'discrepancy ' || a.discrepancy_id, a.note), ''), a.done_by
          FROM batchrecon.actions a WHERE a.item_id = p.key AND a.partner = p.partner
    )
    SELECT happened_at, name COLLATE "default", description COLLATE "default", who COLLATE "default"
      FROM events ORDER BY happened_at, step, description;
END $$;
COMMENT ON FUNCTION batchrecon.history IS
    'One payment''s story, oldest first: its request, sends, answers, webhooks, ledger rows, and what people did.';


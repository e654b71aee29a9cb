-- Version 0.1.0 kept earlier sends and refunds in arrays, knew only whole amounts and whole returns, and had no
-- movements. Each statement here reads its tables once. Most payments need no update.
CREATE FUNCTION batchrecon.convert_payments() RETURNS void
LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO batchrecon.open_movements (moved_at, items, kind, partner, item_id, amount, currency,
                                           partner_reference, refund_of, batch_id, proved)
    SELECT m.moved_at, 1, m.kind, p.partner, p.idempotency_key, m.amount, p.currency, p.partner_reference, p.refund_of,
           CASE WHEN p.origin = 'c' THEN NULL
                WHEN p.batch_id IS NOT NULL OR p.earlier_sends IS NULL THEN p.batch_id
                ELSE (SELECT s.batch_id FROM unnest(p.earlier_sends) WITH ORDINALITY s
                       WHERE s.batch_id IS NOT NULL ORDER BY ordinality DESC LIMIT 1)
           END,
           CASE WHEN m.kind = 'p' AND p.reason = 'proved_by_ledger' THEN true END
      FROM batchrecon.payment_requests p,
           LATERAL (VALUES ('p'::"char", p.accepted_at, p.amount, p.status IN ('accepted', 'returned')),
                           ('r', p.returned_at, -p.amount, p.status = 'returned'),
                           ('f', p.created_at, p.amount, p.status IN ('declined', 'cancelled'))
                   ) m (kind, moved_at, amount, counts)
     WHERE m.counts;

    INSERT INTO batchrecon.earlier_sends (item_id, number, attempt, batch_id, claimed_at, lease_until, answered_at,
                                          outcome, reason, in_doubt)
    SELECT p.idempotency_key, s.ordinality, s.attempt, s.batch_id, s.claimed_at, s.lease_until, s.answered_at,
           s.outcome, s.reason, s.in_doubt
      FROM batchrecon.payment_requests p, unnest(p.earlier_sends) WITH ORDINALITY s
     WHERE p.earlier_sends IS NOT NULL;

    UPDATE batchrecon.payment_requests p
       SET sends_before = cardinality(earlier_sends),
           first_claimed_at = (SELECT min(least(s.claimed_at, p.claimed_at)) FROM unnest(p.earlier_sends) s),
           refund_count = cardinality(refunds),
           returned_in_full = nullif(status = 'returned', false),
           returned_amount = CASE status WHEN 'returned' THEN amount END,
           earlier_sends = NULL,
           refunds = NULL
     WHERE earlier_sends IS NOT NULL OR refunds IS NOT NULL OR status = 'returned';

    -- Such a bookmark relied on a lock that writers no longer take.
    UPDATE batchrecon.batches SET bookmark = NULL, bookmark_expires = NULL WHERE bookmark_expires > batchrecon.clock();
$$;
COMMENT ON FUNCTION batchrecon.convert_payments IS
    'Internal: converts the payments that version 0.1.0 stored. Run once.';

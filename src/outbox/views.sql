CREATE VIEW batchrecon.outbox AS
SELECT p.idempotency_key, p.partner, p.order_id, p.amount, p.currency,
       CASE WHEN lease.lapsed THEN 'unknown' ELSE p.status END AS status,
       p.attempts,
       CASE WHEN lease.lapsed THEN 'lease_lapsed' ELSE p.reason END AS reason,
       p.partner_reference, p.result, p.created_at,
       CASE WHEN p.status = 'pending' THEN coalesce(p.next_attempt_at, p.created_at)
            WHEN lease.lapsed OR p.next_attempt_at IS NOT NULL THEN batchrecon.resend_at(p)
       END AS next_attempt_at,
       p.accepted_at, p.batch_id, p.lease_until, p.refund_of, p.replaces, p.replaced_by,
       p.origin = 'c' AS checkout, p.contradiction, p.queued_at IS NULL AS settled,
       coalesce(a.owner, partners.owner) AS owner
  FROM batchrecon.payment_requests p
 CROSS JOIN LATERAL (SELECT p.status = 'in_flight' AND p.lease_until <= batchrecon.clock()) lease (lapsed)
  LEFT JOIN batchrecon.partners ON partners.name = p.partner
  LEFT JOIN batchrecon.assignments a ON (a.partner, a.item_id) = (p.partner, p.idempotency_key);
COMMENT ON VIEW batchrecon.outbox IS 'One row for every payment, whatever became of it.';
COMMENT ON COLUMN batchrecon.outbox.settled IS 'Finished and uncontradicted. NOT settled is found by an index.';

CREATE VIEW batchrecon.attempts AS
SELECT p.idempotency_key, s.attempt, s.batch_id,
       coalesce(s.outcome, CASE WHEN s.lease_until <= batchrecon.clock() THEN 'unknown' END) AS outcome,
       CASE WHEN s.outcome IS NULL AND s.lease_until <= batchrecon.clock() THEN 'lease_lapsed' ELSE s.reason END
           AS reason,
       s.claimed_at, s.lease_until, s.answered_at, coalesce(s.in_doubt, false) AS in_doubt, p.partner
  FROM batchrecon.payment_requests p
 CROSS JOIN unnest(p.earlier_sends || ROW(p.batch_id, p.attempt, p.claimed_at, p.lease_until, p.answered_at,
                                          p.outcome, p.send_reason, p.in_doubt)::batchrecon.send) s
 WHERE s.batch_id IS NOT NULL;
COMMENT ON VIEW batchrecon.attempts IS 'Every send of every item. Its outcome is NULL while the answer is awaited.';


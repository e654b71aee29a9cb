CREATE VIEW batchrecon.outbox AS
SELECT p.idempotency_key, p.partner, p.order_id, p.amount, p.currency,
       CASE WHEN lease.lapsed THEN 'unknown' ELSE p.status END AS status,
       p.attempts,
       CASE WHEN lease.lapsed THEN 'lease_lapsed' ELSE p.reason END AS reason,
       p.partner_reference, p.result, p.created_at,
       CASE WHEN p.status = 'pending' THEN coalesce(p.next_attempt_at, p.created_at)
            WHEN lease.lapsed OR p.next_attempt_at IS NOT NULL THEN batchrecon.next_send_at(p.idempotency_key)
       END AS next_attempt_at,
       p.accepted_at, p.batch_id, p.lease_until, p.refund_of, p.replaces, p.replaced_by,
       p.origin = 'c' AS checkout, p.contradiction, p.queued_at IS NULL AS settled,
       coalesce(a.owner, partners.owner) AS owner,
       CASE WHEN p.accepted_at IS NOT NULL THEN coalesce(p.resolved_amount, p.stated_amount, p.amount) END
           AS paid_amount,
       coalesce(p.returned_amount, 0) AS returned_amount
  FROM batchrecon.payment_requests p
 CROSS JOIN LATERAL (SELECT p.status = 'in_flight' AND p.lease_until <= batchrecon.clock()) lease (lapsed)
  LEFT JOIN batchrecon.partners ON partners.name = p.partner
  LEFT JOIN batchrecon.assignments a ON (a.partner, a.item_id) = (p.partner, p.idempotency_key);
COMMENT ON VIEW batchrecon.outbox IS 'One row for every payment, whatever became of it.';
COMMENT ON COLUMN batchrecon.outbox.settled IS 'Finished and uncontradicted. NOT settled is found by an index.';
COMMENT ON COLUMN batchrecon.outbox.paid_amount IS 'What was captured, signed as amount is. NULL until it is paid.';
COMMENT ON COLUMN batchrecon.outbox.returned_amount IS 'How much of that has come back, signed as amount is.';

-- Without OFFSET 0, PostgreSQL 18 fails to plan a join of this view with outbox.
CREATE VIEW batchrecon.attempts AS
SELECT p.idempotency_key, s.attempt, s.batch_id,
       coalesce(s.outcome, CASE WHEN s.lease_until <= batchrecon.clock() THEN 'unknown' END) AS outcome,
       CASE WHEN s.outcome IS NULL AND s.lease_until <= batchrecon.clock() THEN 'lease_lapsed' ELSE s.reason END
           AS reason,
       s.claimed_at, s.lease_until, s.answered_at, coalesce(s.in_doubt, false) AS in_doubt, p.partner
  FROM batchrecon.payment_requests p
 CROSS JOIN LATERAL (
       SELECT e.batch_id, e.attempt, e.claimed_at, e.lease_until, e.answered_at, e.outcome, e.reason, e.in_doubt
         FROM batchrecon.earlier_sends e
        WHERE p.sends_before IS NOT NULL AND e.item_id = p.idempotency_key
        UNION ALL
       SELECT p.batch_id, p.attempt, p.claimed_at, p.lease_until, p.answered_at, p.outcome, p.send_reason, p.in_doubt
       OFFSET 0) s
 WHERE s.batch_id IS NOT NULL;
COMMENT ON VIEW batchrecon.attempts IS 'Every send of every item. Its outcome is NULL while the answer is awaited.';

CREATE VIEW batchrecon.returns AS
SELECT m.item_id, m.return_id, max(m.amount) AS amount, bool_or(m.source = 'reversal') AS reversed,
       (array_agg(m.reason ORDER BY m.source, m.received_at) FILTER (WHERE m.reason IS NOT NULL))[1] AS reason,
       min(m.received_at) AS recorded_at, p.partner
  FROM batchrecon.messages m
  JOIN batchrecon.payment_requests p ON p.idempotency_key = m.item_id
 WHERE m.source IN ('return', 'reversal')
 GROUP BY m.item_id, m.return_id, p.partner;
COMMENT ON VIEW batchrecon.returns IS
    'What record_return() was told. Without an amount, a return is for all that was paid.';

-- Each kind of batch is read by itself, so that the index gives only those since the last that was served.
CREATE VIEW batchrecon.partner_failures AS
SELECT p.name AS partner, failed.failing_since, failed.failures, failed.reason
  FROM batchrecon.partners p
 CROSS JOIN LATERAL (
       SELECT coalesce(max(latest.claimed_at), '-infinity')
         FROM (VALUES (false), (true)) kind (checkout),
              LATERAL (SELECT b.claimed_at FROM batchrecon.batches b
                        WHERE (b.partner, b.checkout) = (p.name, kind.checkout) AND b.claimed_at <= batchrecon.clock()
                          AND b.heard AND b.skipped IS NULL
                        ORDER BY b.claimed_at DESC LIMIT 1) latest) served (at)
 CROSS JOIN LATERAL (
       SELECT min(b.claimed_at) AS failing_since, count(*) AS failures,
              (array_agg(b.reason ORDER BY b.claimed_at DESC))[1] AS reason
         FROM (VALUES (false), (true)) kind (checkout),
              LATERAL (SELECT b.claimed_at,
                              coalesce(b.reason, CASE WHEN b.skipped THEN 'skipped'
                                                      WHEN b.answered_at IS NULL THEN 'lease_lapsed'
                                                      ELSE 'unknown' END) AS reason
                         FROM batchrecon.batches b
                        WHERE (b.partner, b.checkout) = (p.name, kind.checkout)
                          AND b.claimed_at BETWEEN served.at AND batchrecon.clock()
                          AND (b.skipped OR NOT b.heard)
                          AND (b.answered_at IS NOT NULL OR b.lease_until <= batchrecon.clock())
                        ORDER BY b.claimed_at) b
       HAVING max(b.claimed_at) > served.at) failed;
COMMENT ON VIEW batchrecon.partner_failures IS
    'Each partner whose latest batches were all skipped or unanswered: since when, how many, and why.';


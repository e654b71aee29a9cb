-- Only unfinished and contradicted payments are queued, so neither view reads history.
CREATE VIEW batchrecon.work_items AS
SELECT o.partner, o.idempotency_key AS item_id, waits.kind, coalesce(o.contradiction, o.reason) AS reason,
       o.batch_id, NULL::bigint AS discrepancy_id, o.amount, o.currency,
       o.created_at AS since, batchrecon.clock() - o.created_at AS age, a.due, a.note,
       CASE WHEN waits.kind = 'unknown' OR waits.kind = 'stale' AND o.status IN ('submitted', 'unknown')
                THEN 'Ask the partner whether it was paid, and resolve the payment.'
            WHEN o.contradiction IS NOT NULL AND o.status = 'needs_fix'
                THEN 'Cancel it, if what it was for is paid or gone.'
            WHEN waits.kind = 'contradiction'
                THEN 'Read its history(), and ask the partner what was paid. If nothing was, say so with '
                     'resolve_payment(). Otherwise refund any excess, and sign it off.'
            WHEN waits.kind = 'needs_fix' THEN 'Replace it with corrected data, retry it or cancel it.'
            WHEN o.checkout THEN 'Its customer has probably left. Cancel it.'
            ELSE 'See that a sender is running, and that the partner is not paused.'
       END AS next_step,
       o.owner, o.partner_reference, o.amount AS outbox_amount, NULL::numeric AS ledger_amount
  FROM batchrecon.outbox o
  JOIN batchrecon.partners p ON p.name = o.partner
  LEFT JOIN batchrecon.assignments a ON (a.partner, a.item_id) = (o.partner, o.idempotency_key)
 CROSS JOIN LATERAL (
       SELECT CASE WHEN o.status = 'needs_fix' THEN 'needs_fix'
                   WHEN o.status = 'unknown' AND (o.checkout OR o.next_attempt_at IS NULL) THEN 'unknown'
                   WHEN o.contradiction IS NOT NULL THEN 'contradiction'
                   WHEN batchrecon.clock() - o.created_at >= p.stale_after THEN 'stale'
                   -- It was requested while the clock was wrong, and so would never grow old.
                   WHEN o.created_at > batchrecon.clock() + '1 minute' THEN 'stale'
              END) waits (kind)
 WHERE NOT o.settled AND waits.kind IS NOT NULL
UNION ALL
SELECT f.partner, NULL, 'partner_failing', f.reason, NULL, NULL, NULL, NULL,
       f.failing_since, batchrecon.clock() - f.failing_since, NULL, NULL,
       'Check the sender''s API key and address, then the partner''s status page. An answer or a pause clears this.',
       p.owner, NULL, NULL, NULL
  FROM batchrecon.partner_failures f
  JOIN batchrecon.partners p ON p.name = f.partner
 WHERE f.failures >= 3 AND batchrecon.clock() - f.failing_since >= '15 minutes' AND NOT p.paused
UNION ALL
SELECT partner, item_id, kind, detail, NULL, discrepancy_id, ledger_amount - outbox_amount, currency,
       open_since, batchrecon.clock() - open_since, due, note, next_step, owner,
       partner_reference, outbox_amount, ledger_amount
  FROM batchrecon.discrepancies
 WHERE standing AND closed_at IS NULL;
COMMENT ON VIEW batchrecon.work_items IS 'Everything that waits for a person, and who that is.';

CREATE VIEW batchrecon.health AS
SELECT p.name AS partner, p.paused, batchrecon.paused_until(p.name) AS paused_until,
       coalesce(o.pending, 0) AS pending, coalesce(o.in_flight, 0) AS in_flight,
       coalesce(o.submitted, 0) AS submitted, coalesce(o.unknown, 0) AS unknown,
       coalesce(o.needs_fix, 0) AS needs_fix, o.oldest_due_at,
       coalesce(w.work_items, 0) AS work_items, coalesce(w.discrepancies, 0) AS discrepancies,
       r.run_id AS last_run_id, r.ran_at AS last_run_at, r.ok AS last_run_ok, r.ledger_reaches, p.owner,
       w.failing_since,
       (SELECT max(accepted_at) FROM batchrecon.payment_requests WHERE partner = p.name) AS last_accepted_at,
       coalesce(o.contradictions, 0) AS contradictions, w.oldest_work_at,
       (SELECT batchrecon.recovery_hold()) AS recovery_hold
  FROM batchrecon.partners p
  LEFT JOIN (SELECT partner,
                    count(*) FILTER (WHERE status = 'pending') AS pending,
                    count(*) FILTER (WHERE status = 'in_flight') AS in_flight,
                    count(*) FILTER (WHERE status = 'submitted') AS submitted,
                    count(*) FILTER (WHERE status = 'unknown') AS unknown,
                    count(*) FILTER (WHERE status = 'needs_fix') AS needs_fix, count(contradiction) AS contradictions,
                    min(next_attempt_at) FILTER (WHERE next_attempt_at <= batchrecon.clock() AND NOT checkout)
                        AS oldest_due_at
               FROM batchrecon.outbox WHERE NOT settled GROUP BY partner) o ON o.partner = p.name
  LEFT JOIN (SELECT partner, count(*) AS work_items, count(discrepancy_id) AS discrepancies,
                    min(since) AS oldest_work_at, min(since) FILTER (WHERE kind = 'partner_failing') AS failing_since
               FROM batchrecon.work_items GROUP BY partner) w ON w.partner = p.name
  LEFT JOIN LATERAL (SELECT * FROM batchrecon.runs WHERE partner = p.name ORDER BY run_id DESC LIMIT 1) r ON true;
COMMENT ON VIEW batchrecon.health IS 'One row for each partner, for monitoring.';


\i test/outbox/fresh.sql
\set VERBOSITY terse

-- Oldest due first, and each once.
SELECT status FROM request_payment('c', 'acme', 'order-c', 10.50, 'USD', '{"iban": "DE02"}');
CALL pass('1 s');
CALL request('b');
CALL pass('1 s');
CALL request('a');
SELECT send_by, item_id, attempt, order_id, amount, currency, payload FROM claim_batch('acme', 2);
SELECT item_id FROM claim_batch('acme');
SELECT item_id FROM claim_batch('acme');
SELECT count(DISTINCT batch_id) FROM attempts;
SELECT claim_batch('nobody');
SELECT claim_batch('acme', -1);

-- A lapsed lease reads as unknown at once, and without a window it waits for a person.
CALL pass('5 min');
TABLE seen;
SELECT claim();
SELECT idempotency_key, attempt, outcome, reason, in_doubt FROM attempts ORDER BY 1;

-- More time to report is not more time to send, and a lapsed lease stays lapsed.
CALL start_over();
CALL request('a');
SELECT claim() AS batch \gset
SELECT extend_lease(:'batch', '20 min') - clock() AS lease, extend_lease(:'batch', '1 s') - clock() AS never_less;
SELECT send_by - claimed_at AS to_send FROM batches;
CALL pass('19 min');
TABLE seen;
CALL pass('1 min');
SELECT extend_lease(:'batch', '20 min');
TABLE seen;

-- Only failed items go again, after a growing backoff, until a person takes over.
CALL start_over();
SELECT set_partner('acme', backoff => '1 min', max_attempts => 3);
CREATE FUNCTION fail_once(OUT status text, OUT wait interval, OUT too_early uuid) LANGUAGE plpgsql AS $$
BEGIN
    SELECT r.status, next_attempt_at - clock() INTO status, wait FROM record_result(claim(), 'a', 'retry', 'busy') r;
    too_early := claim();
    CALL pass(coalesce(wait, '0'));
END $$;
CALL request('a');
SELECT status, wait BETWEEN '30 s' AND '1 min' AS waits, too_early FROM fail_once();
SELECT status, wait BETWEEN '1 min' AND '2 min' AS waits, too_early FROM fail_once();
SELECT * FROM fail_once();
TABLE seen;

-- One bad item got all 100 refused. The others wait a backoff, and lose no attempt.
CALL start_over();
CALL request_many(100);
SELECT claim() AS batch \gset
SELECT status FROM record_result(:'batch', 'k7', 'fix', 'invalid_account');
SELECT status, count(*) FROM record_result(:'batch', NULL, 'skipped') GROUP BY 1 ORDER BY 1;
SELECT claim();
CALL pass('1 min');
SELECT attempt, count(*) FROM claim_batch('acme') GROUP BY 1;
SELECT record_result(:'batch', 'other', 'accepted');
SELECT record_result(:'batch', 'k1', 'paid');

-- A Retry-After holds back the whole partner, and so does a batch that was skipped whole.
CALL start_over();
CALL request('a');
SELECT status FROM record_response(claim(), 429, '', '{"Retry-After": "120"}');
CALL request('b');
SELECT paused_until('acme') - clock() AS pause, claim();
CALL pass('2 min');
SELECT status FROM record_response(claim(), 401, '');
CALL request('c');
SELECT paused_until('acme') - clock() AS pause, claim();

-- An outage does not drain the queue: three unanswered batches start a growing pause, and an answer ends it.
CALL start_over();
CALL request_many(9);
CREATE FUNCTION pause_after(outcome text, OUT pause interval) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_result(batch_id, NULL, outcome) FROM claim_batch('acme', 1);
    pause := paused_until('acme') - clock();
    ASSERT pause IS NULL OR claim() IS NULL;
    CALL pass(coalesce(pause, '1 s'));
END $$;
SELECT outcome, pause_after(outcome) FROM unnest('{unknown, unknown, unknown, unknown, accepted, unknown}'::text[]) outcome;

SELECT set_partner('acme', paused => true);
SELECT claim();

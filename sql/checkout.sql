\i test/outbox/fresh.sql
\set VERBOSITY terse

CREATE FUNCTION checkout(key text, OUT status text, OUT replayed boolean, OUT may_send boolean) LANGUAGE sql AS $$
    SELECT status, replayed, batch_id IS NOT NULL FROM request_payment(key, 'acme', key, 10, 'USD', claim => true)
$$;
CREATE FUNCTION batch_of(key text) RETURNS uuid LANGUAGE sql AS $$
    SELECT batch_id FROM outbox WHERE idempotency_key = key
$$;

-- Only the first caller may send.
SELECT status, send_by FROM request_payment('a', 'acme', 'a', 10, 'USD', claim => true);
SELECT * FROM checkout('a');
SELECT status, replayed FROM request_payment('a', 'acme', 'a', 10, 'USD');

-- A resend is a replay's to make, once it is due, and never claim_batch()'s.
SELECT outcome, status FROM record_result(batch_of('a'), 'a', 'retry', retry_after => '10 s');
SELECT * FROM checkout('a');
CALL pass('10 s');
SELECT claim();
SELECT * FROM checkout('a');

-- Unanswered, it goes again only inside a window.
CALL pass('5 min');
SELECT * FROM checkout('a');
SELECT set_partner('acme', dedupe_window => '1 day');
SELECT * FROM checkout('a');
SELECT outcome, status FROM record_result(batch_of('a'), 'a', 'accepted', NULL, 'ch_1', '{"receipt": 7}');
SELECT status, attempts, partner_reference, result, batch_id
  FROM request_payment('a', 'acme', 'a', 10, 'USD', claim => true);

-- Nobody sends while the partner is paused.
SELECT set_partner('acme', paused => true);
SELECT * FROM checkout('b');
SELECT set_partner('acme', paused => false);
SELECT * FROM checkout('b');
SELECT outcome, status FROM record_response(batch_of('b'), 402, '');

-- A result belongs to its send.
SELECT * FROM checkout('c');
SELECT status FROM record_result(batch_of('c'), 'c', 'retry', result => '{"error": "busy"}');
SELECT status, result FROM request_payment('c', 'acme', 'c', 10, 'USD', claim => true);

\i test/outbox/fresh.sql

-- To call a payment not paid takes a confirmation, and an inquiry begun after its lease.
CALL answered('a', 'unknown');
SELECT resolve_payment('a', 'retry', 'looks lost');
\echo :SQLSTATE
SELECT resolve_payment('a', 'retry', 'looks lost', confirmed_not_paid => true);
\set VERBOSITY terse
CALL pass('10 min');
SELECT resolve_payment('a', 'retry', 'asked early', true, checked_at => clock() - interval '6 min');
SELECT resolve_payment('a', 'retry', 'will ask', true, checked_at => clock() + interval '1 s');
SELECT resolve_payment('a', 'retry', ' ', true);
SELECT status FROM resolve_payment('a', 'retry', 'no trace of it', true, checked_at => clock() - interval '5 min');

-- Only retry grants fresh attempts.
SELECT set_partner('acme', max_attempts => 1);
SELECT status FROM record_result(claim(), 'a', 'retry');
SELECT status FROM resolve_payment('a', 'skipped', 'it was the gateway');
SELECT status FROM resolve_payment('a', 'retry', 'the gateway is back');
SELECT item_id, attempt FROM claim_batch('acme');
SELECT status, partner_reference FROM resolve_payment('a', 'accepted', 'on the portal', partner_reference => 'ref');

-- A replacement is linked, keeps what is not given, and can be repeated.
SELECT status FROM request_payment('b', 'acme', 'order-b', 10, 'USD', '{"iban": "typo"}');
SELECT status FROM record_result(claim(), 'b', 'fix');
SELECT order_id, amount, status, replayed FROM replace_payment('b', 'b2', payload => '{"iban": "DE02"}');
SELECT replayed FROM replace_payment('b', 'b2', payload => '{"iban": "DE02"}');
SELECT replace_payment('b', 'b3');
SELECT replace_payment('b2', 'a');
SELECT idempotency_key, status, replaces, replaced_by FROM outbox WHERE order_id = 'order-b' ORDER BY 1;

-- If the old one was paid after all, the new one stops.
SELECT * FROM record_webhook('b', 'accepted');
TABLE seen;
SELECT resolve_payment('b2', 'retry', 'send it anyway');
SELECT status, replayed FROM cancel_payment('b2', 'b was paid');
SELECT status, replayed FROM cancel_payment('b2', 'b was paid');
SELECT sign_off('acme', 'b', 'paid once');
SELECT item_id, action, outcome, note, done_by = current_user AS by_me, done_at FROM actions ORDER BY 1, 2, 3, 4;

-- What waits for a person, and whose it is.
CALL start_over();
CALL answered('fix', 'fix');
CALL answered('submitted', 'submitted');
CALL answered('unknown', 'unknown');
CALL answered('declined', 'declined');
CALL request('pending');
SELECT assign('acme', 'fix', 'ben', 'ask the customer', '2026-01-05');
SELECT partner, item_id, kind, batch_id IS NOT NULL AS sent, note, owner FROM work_items ORDER BY 2;
SELECT owner FROM outbox WHERE idempotency_key = 'fix';

-- Whatever is unfinished after stale_after joins it, and no sign-off hides it.
CALL pass('24 hours');
DO $$ BEGIN PERFORM sign_off('acme', 'unknown', 'seen'); EXCEPTION WHEN SQLSTATE 'RC002' OR no_data_found THEN END $$;
SELECT item_id, kind, age, owner FROM work_items ORDER BY 1;

-- After an outage, 30,000 items are grouped, and one statement settles them.
CALL start_over();
CALL request_many(30000);
CREATE FUNCTION big_batch() RETURNS uuid LANGUAGE sql AS $$ SELECT batch_id FROM claim_batch('acme', 10000) LIMIT 1 $$;
SELECT status, count(*) FROM unnest('{500, 502, NULL}'::int[]) http_status, record_response(big_batch(), http_status, '')
 GROUP BY 1;
CALL pass('1 hour');
SELECT reason, count(*) FROM work_items WHERE kind = 'unknown' GROUP BY batch_id, reason ORDER BY 1;
SELECT r.status, count(*)
  FROM work_items w,
       resolve_payment(item_id, CASE w.reason WHEN 'no_answer' THEN 'accepted' ELSE 'retry' END, 'outage report', true) r
 WHERE w.kind = 'unknown' GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM work_items WHERE kind = 'unknown';

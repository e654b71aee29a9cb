\i test/outbox/fresh.sql
\set VERBOSITY terse

-- Sends a new payment once. Each step is a source and an outcome: answer, batch (an answer for all items) or webhook.
CREATE FUNCTION after(checkout boolean, steps text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    batch uuid := coalesce((request_payment('a', 'acme', 'a', 10, 'USD', claim => checkout)).batch_id, claim());
    step text;
BEGIN
    FOREACH step IN ARRAY steps LOOP
        CASE split_part(step, ' ', 1)
            WHEN 'answer' THEN PERFORM record_result(batch, 'a', split_part(step, ' ', 2), 'why');
            WHEN 'batch' THEN PERFORM record_result(batch, NULL, split_part(step, ' ', 2), 'why');
            WHEN 'webhook' THEN PERFORM record_webhook('a', split_part(step, ' ', 2), 'why');
            WHEN 'sign_off' THEN PERFORM sign_off('acme', 'a', 'seen');
        END CASE;
    END LOOP;
    RETURN (SELECT concat_ws(', ', status, contradiction) FROM outbox);
END $$;
SELECT checkout, steps, try(format('SELECT after(%L, %L)', checkout, steps)) AS result FROM (VALUES
    (false, '{answer accepted, answer declined}'::text[]),
    (false, '{answer accepted, webhook fix}'),
    (false, '{webhook accepted, answer retry}'),
    (false, '{answer accepted, answer declined, sign_off, answer declined, webhook declined}'),
    (false, '{answer retry, answer accepted}'),
    (false, '{answer fix, webhook accepted}'),
    (false, '{answer declined, webhook accepted, sign_off, answer declined}'),
    (false, '{answer returned, answer declined}'),
    (false, '{answer accepted, batch declined}'),
    (false, '{answer fix, batch accepted}'),
    (false, '{answer submitted, batch accepted}'),
    (false, '{batch accepted, answer fix}'),
    (false, '{batch accepted, batch declined}'),
    (false, '{batch retry, batch accepted}'),
    (false, '{batch accepted, answer accepted, batch declined}'),
    (true, '{answer submitted, webhook declined, webhook accepted}'),
    (true, '{answer submitted, webhook accepted, webhook declined}'),
    (true, '{answer declined, webhook accepted}'),
    (true, '{answer accepted, answer declined}')
) cases (checkout, steps);

-- A refund has no authentication to fail, even if the application sends it itself.
BEGIN;
CALL answered('a', 'accepted');
SELECT status FROM record_result((refund_payment('r', 'a', claim => true)).batch_id, 'r', 'accepted');
SELECT * FROM record_webhook('r', 'declined', 'expired_card');
SELECT contradiction FROM outbox WHERE idempotency_key = 'r';
ROLLBACK;

-- Whatever is new is kept, once, also where it changes nothing. The send itself shows its strongest outcome.
SELECT after(false, '{answer submitted, answer submitted, answer accepted, answer accepted, answer unknown,
                      webhook accepted, webhook accepted, webhook unknown, batch declined}');
SELECT * FROM record_webhook('a', 'accepted', partner_reference => 'ref_1');
SELECT * FROM record_webhook('a', 'accepted', partner_reference => 'ref_2', amount => 4);
SELECT source, outcome, reason, partner_reference, amount FROM messages ORDER BY 1, 2, 3, 4;
SELECT outcome FROM attempts;

-- An accepted payment can be called not paid only if it is in dispute, and has no live refund.
CALL start_over();
CALL answered('a', 'accepted');
\set VERBOSITY default
SELECT resolve_payment('a', 'retry', 'a hunch', confirmed_not_paid => true);
SELECT * FROM record_webhook('a', 'declined', 'account_closed');
SELECT resolve_payment('a', 'retry', 'the bank confirms');
SELECT resolve_payment('a', 'retry', 'asked before it arrived', true, checked_at => clock() - interval '1 s');
SELECT status FROM refund_payment('r', 'a');
SELECT resolve_payment('a', 'retry', 'the bank confirms', confirmed_not_paid => true);
SELECT status FROM cancel_payment('r', 'nothing was paid');
SELECT status FROM resolve_payment('a', 'retry', 'the bank confirms', confirmed_not_paid => true);

-- The old success does not come back by being repeated, and the new send's is no second payment.
SELECT * FROM record_webhook('a', 'accepted');
SELECT status FROM record_result(claim(), 'a', 'accepted');
SELECT status, paid_amount, contradiction FROM outbox WHERE idempotency_key = 'a';
SELECT kind, items, amount FROM open_movements WHERE item_id = 'a';

-- A late answer still finds a send that was refused many sends ago.
CALL start_over();
CALL request('a');
SELECT claim() AS first \gset
SELECT status FROM record_result(:'first', 'a', 'skipped');
DO $$ BEGIN FOR i IN 1..20 LOOP CALL pass('1 s'); PERFORM record_result(claim(), 'a', 'skipped'); END LOOP; END $$;
SELECT status FROM record_result(:'first', 'a', 'submitted');
SELECT claim();
SELECT status FROM record_result(:'first', 'a', 'accepted');
SELECT outcome, in_doubt, count(*) FROM attempts GROUP BY 1, 2 ORDER BY 1;

-- A partner is failing from its first batch that was skipped or unanswered, until one is served.
CALL start_over();
CALL answered('a', 'accepted');
CALL pass('1 min');
CALL request('b');
SELECT status FROM record_result(claim(), NULL, 'skipped', 'bad_key');
CALL pass('1 min');
SELECT status FROM request_payment('c', 'acme', 'c', 10, 'USD', claim => true);
SELECT clock() - failing_since AS since, failures, reason FROM partner_failures;
CALL pass('5 min');
SELECT clock() - failing_since AS since, failures, reason FROM partner_failures;
SELECT status FROM record_result(claim(), 'b', 'declined');
SELECT count(*) FROM partner_failures;

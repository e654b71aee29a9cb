\i test/outbox/fresh.sql
\set VERBOSITY terse

-- The partner drops repeats by batch id only, pays, and its answer is lost.
CALL request('a');
SELECT outcome, status, reason FROM record_response(claim(), NULL, NULL);
CALL pass('1 hour');
SELECT claim();
TABLE seen;

-- With a window it goes again, but only while a whole lease fits, counted from the first claim.
SELECT set_partner('acme', dedupe_window => '15 min', max_attempts => 9);
CALL start_over();
CALL answered('a', 'unknown');
CALL pass('10 min');
TABLE seen;
SELECT status FROM record_result(claim(), 'a', 'unknown');
CALL pass('1 s');
TABLE seen;
SELECT claim();

-- The sender dies on the last attempt.
SELECT set_partner('acme', dedupe_window => '1 day', max_attempts => 2);
CALL start_over();
CALL answered('a', 'unknown');
SELECT claim() IS NOT NULL AS sent;
CALL pass('5 min');
TABLE seen;

-- From here on, the first send's lease has lapsed and a second is under way.
SELECT set_partner('acme', max_attempts => 5);
CALL start_over();
CALL request('a');
SELECT attempt FROM claim_batch('acme');
CALL pass('5 min');
SELECT attempt FROM claim_batch('acme');
CALL pass('1 s');
CREATE FUNCTION after(VARIADIC news text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    words text[];
BEGIN
    FOR i IN 1..cardinality(news) LOOP
        words := string_to_array(news[i], ' ');
        IF words[1] = 'webhook' THEN
            PERFORM record_webhook('a', words[2]);
        ELSE
            PERFORM record_result(batch_id, 'a', words[2]) FROM attempts WHERE attempt = words[1]::int LIMIT 1;
        END IF;
    END LOOP;
    RETURN (SELECT concat_ws(', ', status, 'due' || left(due_in::text, 0), 'listed as ' || listed) FROM seen);
END $$;
SELECT news, try(format('SELECT after(VARIADIC %L)', news)) AS result FROM (VALUES
    ('{2 retry}'::text[]), ('{2 fix}'), ('{2 declined}'), ('{2 retry, 1 retry}'), ('{2 declined, 1 retry}'),
    ('{1 declined}'), ('{1 declined, 2 accepted}'), ('{2 accepted, 1 declined}'),
    ('{1 accepted}'), ('{1 accepted, 2 fix}'), ('{1 accepted, 2 accepted}'),
    ('{1 submitted, 2 retry}'), ('{2 submitted, 1 retry}'), ('{1 submitted, 2 duplicate}'),
    ('{2 duplicate}'), ('{2 duplicate, 1 fix}'), ('{1 fix, 2 duplicate}'), ('{2 duplicate, webhook fix}'),
    ('{webhook declined}'), ('{webhook accepted, 2 retry}'), ('{2 accepted, webhook returned, 2 accepted}')
) cases (news);

-- The late failure is logged.
SELECT after('2 accepted', '1 retry');
SELECT attempt, outcome FROM attempts ORDER BY 1;

-- Without a window, two sends that both paid are a contradiction.
SELECT set_partner('acme', dedupe_window => NULL);
CALL start_over();
CALL answered('a', 'unknown');
CALL pass('5 min');
SELECT status FROM resolve_payment('a', 'retry', 'no trace of it', confirmed_not_paid => true);
SELECT claim() IS NOT NULL AS sent;
SELECT after('2 accepted', '1 accepted');

-- A webhook changes the status once, whatever it repeats and in whatever order.
CALL start_over();
CALL answered('a', 'submitted');
SELECT outcome, w.* FROM unnest('{submitted, accepted, accepted, declined, returned, accepted}'::text[]) outcome,
       record_webhook('a', outcome, partner_reference => 'ref') w;
CALL answered('b', 'accepted');
SELECT * FROM record_webhook('b', 'accepted', partner_reference => 'ref');
SELECT partner_reference FROM outbox WHERE idempotency_key = 'b';
SELECT * FROM record_webhook('nothing', 'accepted');

-- After a recovery nothing goes by itself, even inside a window, and no webhook can refuse it.
SELECT set_partner('acme', dedupe_window => '1 day');
CALL answered('c', 'fix');
CALL request('d');
SELECT claim() AS batch \gset
CALL request('e');
SELECT hold_after_recovery();
SELECT paused FROM partners;
SELECT set_partner('acme', paused => false);
SELECT * FROM record_webhook('e', 'declined');
SELECT status FROM record_result(:'batch', 'd', 'retry');
SELECT resolve_payment('c', 'retry', 'no trace of it', confirmed_not_paid => true);
CALL pass('5 min');
SELECT claim();
SELECT status FROM resolve_payment('c', 'retry', 'no trace of it', confirmed_not_paid => true);
TABLE seen;

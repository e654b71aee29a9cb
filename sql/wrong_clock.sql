\i test/outbox/fresh.sql
\set VERBOSITY terse

-- What is requested while the clock is a year ahead is sent once it is corrected.
SELECT claim();
CALL pass('1 year');
CALL request('a', 'b');
CALL pass('-1 year');
SELECT item_id FROM claim_batch('acme') ORDER BY 1;

-- So is what was told to wait, and the partner is not paused.
CALL start_over();
CALL request('a');
CALL pass('1 year');
SELECT status FROM record_result(claim(), NULL, 'skipped', retry_after => '1 hour');
CALL pass('-1 year');
SELECT paused_until('acme');
SELECT item_id FROM claim_batch('acme');

-- A payment that waits for good reason stays where it is, even in front of one that does not.
CALL start_over();
CALL request('waits');
SELECT status FROM record_result(claim(), 'waits', 'retry', retry_after => '20 hours');
CALL pass('1 hour');
CALL request('early');
CALL pass('-1 hour');
SELECT item_id FROM claim_batch('acme');

-- A lease from that time lapses one lease after it is found. Nobody knows when its window closes, so a person decides.
SELECT set_partner('acme', dedupe_window => '1 day');
CALL start_over();
CALL request('a');
CALL pass('1 year');
SELECT item_id FROM claim_batch('acme');
CALL pass('-1 year');
SELECT claim();
CALL pass('5 min');
SELECT claim();
TABLE seen;

-- An inquiry must wait out such a lease too.
SELECT set_partner('acme', dedupe_window => NULL);
CALL start_over();
CALL pass('1 year');
CALL answered('a', 'unknown');
CALL pass('-1 year');
\set VERBOSITY default
SELECT resolve_payment('a', 'retry', 'no trace of it', confirmed_not_paid => true);
SELECT status FROM resolve_payment('a', 'unknown', 'the clock was wrong');
CALL pass('5 min');
SELECT status FROM resolve_payment('a', 'retry', 'no trace of it', confirmed_not_paid => true);

-- A batch that was answered a day ahead does not hide an outage.
SELECT set_partner('acme', backoff => '30 s');
CALL start_over();
CALL pass('1 day');
CALL answered('a', 'accepted');
CALL pass('-1 day');
CALL request_many(100);
DO $$ BEGIN FOR i IN 1..100 LOOP PERFORM record_result(batch_id, NULL, 'unknown') FROM claim_batch('acme', 1); END LOOP; END $$;
SELECT status, count(*) FROM outbox GROUP BY 1 ORDER BY 1;

-- An operator can end that pause, and one that an answer set.
SELECT set_partner('acme', paused => false);
SELECT status FROM claim_batch('acme', 1), record_result(batch_id, NULL, 'skipped', retry_after => '1 hour');
SELECT paused_until('acme') - clock() AS pause;
SELECT set_partner('acme', paused => false);
SELECT paused_until('acme');

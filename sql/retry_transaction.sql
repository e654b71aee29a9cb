\i test/fresh.sql

CREATE TABLE notes (id integer PRIMARY KEY CHECK (id > 0), body text);
CREATE SEQUENCE runs;
CREATE FUNCTION fail(code text, times integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'run at %', current_setting('transaction_isolation');
    IF nextval('runs') <= times THEN
        RAISE 'run % failed', currval('runs') USING ERRCODE = code, DETAIL = 'A detail.', HINT = 'A hint.';
    END IF;
    PERFORM setval('runs', 1, false);
END $$;

-- Arguments are values, whatever they hold, and take the type of their place.
CALL retry_transaction('INSERT INTO notes VALUES ($1, $2)', ARRAY['1', $$'); DROP TABLE notes; -- $1$$]);
CALL retry_transaction('INSERT INTO notes VALUES ($1, $2); INSERT INTO notes VALUES ($1::int + 1, $1 || ''!'');', '{2,NULL}');
CALL retry_transaction('CREATE TEMP TABLE t ON COMMIT DROP AS SELECT $1::int AS id; INSERT INTO notes TABLE t', '{4}');
CALL retry_transaction('SELECT $2', '{1}');
TABLE notes;
TRUNCATE notes;

-- Every attempt has the isolation level, and only the last takes effect.
SET batchrecon.test_clock = 1800000000;
CALL retry_transaction($$INSERT INTO notes VALUES (1); SELECT fail('40001', 2)$$, NULL, 'twice', 3, 'SERIALIZABLE');
SHOW transaction_isolation;
SET default_transaction_isolation = 'repeatable read';
CALL retry_transaction($$SELECT fail('40P01', 1)$$, idempotency_key => 'default');
RESET default_transaction_isolation;

-- Giving up raises the last error, and the log outlives it.
SET batchrecon.test_clock = 1800003600;
CALL retry_transaction($$INSERT INTO notes VALUES (2); SELECT fail('40P01', 9)$$, NULL, 'hopeless', 2);
\echo :LAST_ERROR_SQLSTATE
TABLE notes;

-- Overrides count, but not for a cancel, or for what may have committed elsewhere.
SELECT override_sqlstate(code, 'retry') FROM unnest('{AB123,57014,40003}'::text[]) code;
SELECT override_sqlstate('55P03', 'fail');
\set VERBOSITY terse
ALTER SEQUENCE runs RESTART;
CALL retry_transaction($$SELECT fail('AB123', 1)$$, idempotency_key => 'ours');
CALL retry_transaction($$SELECT fail('57014', 9)$$);
CALL retry_transaction($$SELECT fail('40003', 9)$$);
CALL retry_transaction($$SELECT fail('55P03', 9)$$);
CALL retry_transaction($$SELECT fail('08001', 9)$$);
\set VERBOSITY default

-- A session that may not write retries without a log.
ALTER SEQUENCE runs RESTART;
SET default_transaction_read_only = on;
CALL retry_transaction($$DO 'BEGIN RAISE NOTICE ''run''; RAISE serialization_failure; END'$$, max_attempts => 2);
RESET default_transaction_read_only;

SELECT log_retry('client', 1, '40p01'), log_retry('client', 2, NULL), log_retry('client', 3, '08006', 'failover', true);
TABLE retry_log;
SELECT * FROM retry_stats ORDER BY hour, cause;

-- It needs transactions of its own, and says so before anything runs.
BEGIN;
CALL retry_transaction($$SELECT fail('40001', 0)$$);
ROLLBACK;
\set VERBOSITY terse
CREATE FUNCTION wrapped() RETURNS void LANGUAGE plpgsql AS $$ BEGIN CALL retry_transaction('SELECT'); END $$;
SELECT wrapped();
DO $$ BEGIN CALL retry_transaction('SELECT'); EXCEPTION WHEN division_by_zero THEN END $$;

-- A procedure or DO block may call it, also from a loop over a query.
DO $$
DECLARE
    n integer;
BEGIN
    FOR n IN SELECT generate_series(2, 3) LOOP
        CALL retry_transaction('INSERT INTO notes VALUES ($1); SELECT fail($2, 1)', ARRAY[n::text, '40001']);
    END LOOP;
END $$;

-- No part of an attempt can commit alone.
CREATE PROCEDURE commits() LANGUAGE plpgsql AS $$ BEGIN INSERT INTO notes VALUES (8); COMMIT; END $$;
CALL retry_transaction('CALL commits()');
CALL retry_transaction('INSERT INTO notes VALUES (9); COMMIT');
CALL retry_transaction($$CALL retry_transaction('INSERT INTO notes VALUES (10)')$$);
TABLE notes;

-- An argument's type may run SQL of its own while it is read.
CREATE FUNCTION is_note(integer) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 IN (SELECT id FROM notes)';
CREATE DOMAIN note_id AS integer CHECK (is_note(VALUE));
CALL retry_transaction('SELECT $1::note_id[]', ARRAY['{1,2}']);

CALL retry_transaction(NULL);
CALL retry_transaction(' ; ');
CALL retry_transaction('COPY notes TO STDOUT');
CALL retry_transaction('SELECT', max_attempts => 0);
CALL retry_transaction('SELECT', isolation => 'snapshot');
CALL retry_transaction('SELECT', backoff => '-1 s');
\set VERBOSITY default
CALL retry_transaction('SELECT 1; SELEC 2');

\i test/fresh.sql

-- Every code that is not listed here fails.
SELECT * FROM sqlstate_actions WHERE action <> 'fail' OR may_have_committed ORDER BY 3, 4, 1, 2;

SELECT code, c.*, is_retryable(code) AS retryable, is_retryable(code, idempotent => true) AS if_idempotent
FROM unnest('{40001,40p01,55P03,08001,25006,08006,40003,57p01,NULL,08S01,23505,42501,57014,RC001,ZZ999}'::text[]) code,
     classify_sqlstate(code) c;
SELECT is_retryable('08006', NULL);
SELECT is_retryable('4001');
SELECT is_retryable('');
SELECT is_retryable('4000!');

-- Only a unique violation, and only on a key, means "already done".
SELECT register_idempotency_constraint('orders_key'), register_idempotency_constraint('orders_key');
SELECT code, name, action
FROM (VALUES ('23505', 'payment_requests_pkey'), ('23505', 'orders_key'), ('23505', 'users_email'),
             ('23514', 'orders_key')) v (code, name),
     classify_sqlstate(code, name);
SELECT register_idempotency_constraint('orders_key', registered => false);
SELECT * FROM classify_sqlstate('23505', 'orders_key');

-- An override keeps the doubt about the commit, unless it says otherwise.
SELECT override_sqlstate('55p03', 'reconnect'), override_sqlstate('55P03', 'fail'),
       override_sqlstate('AB123', 'retry'), override_sqlstate('40003', 'retry'),
       override_sqlstate('08P01', 'reconnect', may_have_committed => false);
SELECT sqlstate, a.action, a.may_have_committed, cause, is_retryable(sqlstate)
FROM sqlstate_actions a JOIN sqlstate_overrides USING (sqlstate) ORDER BY 1;
SELECT override_sqlstate('55p03', NULL);
SELECT is_retryable('55P03');
\set VERBOSITY terse
SELECT override_sqlstate('55P', 'retry');
SELECT override_sqlstate('55P03', 'again');
\set VERBOSITY default

-- Anyone may ask, and sees the overrides, but cannot change them.
CREATE ROLE regress_anyone;
SET ROLE regress_anyone;
SELECT is_retryable('AB123'), (classify_sqlstate('23505', 'x')).action, retry_delay(1, '0', '0'),
       (SELECT count(*) > 200 FROM sqlstate_actions) AS whole_table;
SELECT override_sqlstate('42501', 'retry');
SELECT log_retry('key', 1, '40001');
RESET ROLE;
DROP ROLE regress_anyone;

-- Any attempt number gives a delay between half the full one and the full one, and jitter spreads it.
SELECT attempt, "full", bool_and(delay BETWEEN "full" / 2 AND "full") AS within,
       max(delay) - min(delay) > "full" / 4 AS spread
FROM (VALUES (-2147483648, interval '1 s'), (0, '1 s'), (1, '1 s'), (2, '2 s'), (5, '16 s'), (31, '1 h'),
             (64, '1 h'), (310, '1 h'), (2147483647, '1 h')) v (attempt, "full"),
     LATERAL (SELECT retry_delay(attempt, '1 s', '1 h') FROM generate_series(1, 200)) d (delay)
GROUP BY 1, 2 ORDER BY 1;
SELECT retry_delay(2147483647, '0', '1 h') AS at_once,
       retry_delay(99, '1000000 years', '100000000 years') BETWEEN '400 years' AND '1100 years' AS finite;
SELECT retry_delay(1, '-1 s');
SELECT retry_delay(NULL);

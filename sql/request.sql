\i test/outbox/fresh.sql

\x on
SELECT * FROM request_payment('a', 'acme', 'order-1', 10.50, 'usd', '{"x": 1, "y": [2]}');
\x off

-- A replay may spell the same request differently.
SELECT amount, replayed FROM request_payment('a', 'acme', 'order-1', 10.5, 'USD', '{"y": [2.0], "x": 1}');
SELECT order_id, replayed FROM request_payment('b', 'acme', 42, 0.000000000000000000001, 'USD');
SELECT amount, replayed FROM request_payment('b', 'acme', '42', 1e-21, 'USD');

-- Any other difference is named, without the stored value.
SELECT set_partner('other', owner => 'mina');
SELECT request_payment('a', 'other', 'order-1', 10.50, 'USD', '{"x": 1, "y": [2]}');
\echo :SQLSTATE
\set VERBOSITY terse
SELECT request_payment('a', 'acme', 'order-2', 10.50, 'USD', '{"x": 1, "y": [2]}');
SELECT request_payment('a', 'acme', 'order-1', 10.51, 'USD', '{"x": 1, "y": [2]}');
SELECT request_payment('a', 'acme', 'order-1', 10.50, 'EUR', '{"x": 1, "y": [2]}');
SELECT request_payment('a', 'acme', 'order-1', 10.50, 'USD');

-- Keys are compared byte for byte, and one statement sees its own calls.
SELECT key, replayed
  FROM unnest(ARRAY['k', 'K', 'k ', U&'\00e9', U&'e\0301', 'k']) WITH ORDINALITY keys (name, key),
       request_payment(name, 'acme', 'order', 1, 'USD');

-- Bad requests.
SELECT request_payment('', 'acme', 'order', 1, 'USD');
SELECT request_payment(NULL, 'acme', 'order', 1, 'USD');
SELECT request_payment('c', 'nobody', 'order', 1, 'USD');
SELECT request_payment('c', 'acme', NULL, 1, 'USD');
SELECT request_payment('c', 'acme', 'order', 1, 'dollars');
SELECT amount, try(format($$SELECT status FROM request_payment('c', 'acme', 'order', %L, 'USD')$$, amount))
  FROM unnest('{0, -1, NaN, Infinity, NULL, 1e40}'::text[]) amount;
SELECT bytes, try(format($$SELECT status FROM request_payment(repeat('k', %s), 'acme', 'order', 1, 'USD')$$, bytes))
  FROM unnest('{255, 256}'::int[]) bytes;

-- A lower max_id_length holds for new keys only.
CALL request('sixsix');
SELECT set_partner('acme', max_id_length => 5);
CALL request('sixsix', 'five5');
CALL request('seven77');

-- A request that is rolled back leaves its key free.
BEGIN;
SAVEPOINT before;
CALL request('d');
ROLLBACK TO before;
SELECT amount, replayed FROM request_payment('d', 'acme', 'order-d', 7, 'USD');
COMMIT;

BEGIN READ ONLY;
CALL request('e');
ROLLBACK;

-- Many at once: a row each, in input order.
SELECT idempotency_key, amount, replayed
  FROM request_payments('acme', '{z, d, y, z}', '{o, order-d, o, o}', '{1, 7, 3, 1}', '{USD, USD, EUR, usd}',
                        ARRAY['{"n": 1}', NULL, NULL, '{"n": 1}']::jsonb[]);
SELECT count(*) FROM request_payments('acme', '{}', '{}', '{}', '{}');

-- One bad item fails the call, and is named.
SELECT request_payments('acme', '{p, q}', '{o, o}', '{1, -1}', '{USD, USD}');
SELECT request_payments('acme', '{p, p}', '{o, o}', '{1, 2}', '{USD, USD}');
SELECT request_payments('acme', '{p, NULL}', '{o, o}', '{1, 2}', '{USD, USD}');
SELECT request_payments('acme', '{p, q}', '{o}', '{1, 2}', '{USD, USD}');
SELECT count(*) FROM outbox WHERE idempotency_key IN ('p', 'q');

-- Adopted payments are accepted, and never sent. One that was waiting to be sent no longer is.
CALL start_over();
CALL request('lost');
SELECT idempotency_key, status, partner_reference, replayed
  FROM adopt_payments('acme', '{old, lost}', '{order-old, order-lost}', '{10, 10}', '{USD, USD}',
                      accepted_at => '{2025-06-01, 2025-12-31}', partner_reference => '{ref-1, ref-2}');
SELECT idempotency_key, accepted_at FROM outbox ORDER BY 1;
SELECT status, replayed, batch_id FROM request_payment('old', 'acme', 'order-old', 10, 'USD', claim => true);
SELECT claim();
SELECT adopt_payments('acme', '{new}', '{o}', '{1}', '{USD}', accepted_at => '{2030-01-01}');

-- Any work inside one transaction.
BEGIN;
SELECT * FROM begin_request('points', '{"user": 7, "points": 50}');
SELECT finish_request('points', '{"balance": 150}');
COMMIT;
SELECT * FROM begin_request('points', '{"points": 50, "user": 7}');
SELECT * FROM begin_request('points', '{"user": 7, "points": 51}');
SELECT finish_request('points', '{"balance": 200}');
SELECT finish_request('never', '1');

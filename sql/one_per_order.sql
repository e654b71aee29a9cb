\i test/outbox/fresh.sql

-- Turning it on covers earlier payments.
CALL request('a');
SELECT set_partner('acme', one_per_order => true);
SELECT status FROM request_payment('b', 'acme', 'order-a', 10, 'USD');
\echo :SQLSTATE
\set VERBOSITY terse
SELECT replayed FROM request_payment('a', 'acme', 'order-a', 10, 'USD');
SELECT status FROM request_payments('acme', '{x, y}', '{same, same}', '{1, 1}', '{USD, USD}');

-- Only a payment that is finished and not paid frees its order.
CALL start_over();
CALL answered('accepted', 'accepted');
CALL answered('declined', 'declined');
CALL answered('needs_fix', 'fix');
CALL answered('returned', 'returned');
CALL answered('submitted', 'submitted');
CALL answered('unknown', 'unknown');
CALL answered('cancelled', 'fix');
SELECT status FROM cancel_payment('cancelled', 'not wanted');
SELECT status, try(format($$SELECT status FROM request_payment('second', 'acme', %L, 10, 'USD')$$, order_id))
  FROM outbox ORDER BY 1;

-- The first cannot come back to life beside the second.
SELECT status FROM request_payment('second', 'acme', 'order-declined', 10, 'USD');
SELECT resolve_payment('declined', 'retry', 'the card works again');
SELECT resolve_payment('declined', 'fix', 'the card was mistyped');

-- If it turns out to be paid, the second is stopped.
SELECT * FROM record_webhook('declined', 'accepted');
SELECT * FROM seen WHERE key IN ('declined', 'second');

-- A replacement takes over the order, and a refund does not count.
SELECT status FROM replace_payment('needs_fix', 'fixed', 11);
SELECT status FROM refund_payment('refund', 'accepted');

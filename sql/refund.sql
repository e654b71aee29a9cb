\i test/outbox/fresh.sql
\set VERBOSITY terse

CALL request('paid');
SELECT refund_payment('r1', 'paid');
SELECT status FROM record_result(claim(), 'paid', 'accepted', partner_reference => 'ch_1');

SELECT order_id, amount, currency, status, replayed FROM refund_payment('r1', 'paid', 4);
SELECT replayed FROM refund_payment('r1', 'paid', 4.00);
SELECT refund_payment('r1', 'paid', 5);
SELECT refund_payment('r2', 'paid', 6.01);
SELECT refund_payment('r2', 'paid', -1);
SELECT refund_payment('r2', 'r1', 1);
SELECT refund_payment('r2', 'nothing', 1);

-- Without an amount it takes the rest, and still replays when none is left.
SELECT amount, replayed FROM refund_payment('r2', 'paid');
SELECT amount, replayed FROM refund_payment('r2', 'paid');
SELECT refund_payment('r3', 'paid');

SELECT item_id, amount, refund_of, refund_of_reference FROM claim_batch('acme');
SELECT batch_id FROM outbox WHERE idempotency_key = 'r1' \gset

-- One that may yet be paid keeps its share. A declined one gives it up, and cannot take it back.
SELECT status FROM record_result(:'batch_id', 'r2', 'unknown');
SELECT refund_payment('r3', 'paid', 1);
SELECT status FROM record_result(:'batch_id', 'r1', 'declined');
SELECT amount FROM refund_payment('r3', 'paid');
SELECT resolve_payment('r1', 'retry', 'try again');
SELECT resolve_payment('r1', 'fix', 'wrong account');
SELECT replace_payment('r1', 'r4');
SELECT replace_payment('r3', 'r4', 4.01);
SELECT amount FROM replace_payment('r3', 'r4', 3);

-- A declined one that was paid after all stops those that no longer fit.
BEGIN;
SELECT * FROM record_webhook('r1', 'accepted');
TABLE seen;
ROLLBACK;

-- A return cancels the unsent ones, and the others cannot go again.
SELECT * FROM record_webhook('paid', 'returned');
TABLE seen;
SELECT status FROM record_result(:'batch_id', 'r2', 'retry');
SELECT resolve_payment('r2', 'retry', 'try again');

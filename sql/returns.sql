\i test/outbox/fresh.sql
\set VERBOSITY terse

CREATE VIEW money AS
SELECT idempotency_key AS key, status, amount, paid_amount, returned_amount, contradiction FROM outbox ORDER BY 1;

-- What was paid is the most that the partner has stated, or else what was requested.
CALL answered('plain', 'accepted');
CALL answered('part', 'submitted');
CALL answered('over', 'submitted');
CALL request('unpaid');
SELECT amount, w.* FROM unnest('{4, 7, 6}'::numeric[]) amount, record_webhook('part', 'accepted', amount => amount) w;
SELECT * FROM record_webhook('part', 'accepted');
SELECT * FROM record_webhook('over', 'accepted', amount => 12);
TABLE money;
SELECT amount, try(format($$SELECT record_webhook('part', 'accepted', amount => %L)$$, amount))
  FROM unnest('{0, -1, NaN, Infinity}'::numeric[]) amount;

-- A person's amount overrides it, also against a repeat, and limits the refunds.
SELECT status FROM resolve_payment('over', 'accepted', 'the portal shows 9', amount => 9);
SELECT * FROM record_webhook('over', 'accepted', amount => 12);
SELECT resolve_payment('unpaid', 'declined', 'no', amount => 9);
SELECT refund_payment('r', 'over', 9.01);
SELECT amount FROM refund_payment('r', 'over');
SELECT * FROM money WHERE key = 'over';

-- A dispute of part, a second that takes the rest, and the first is won.
CALL start_over();
CALL answered('a', 'accepted');
SELECT * FROM record_return('a', 'dp_1', 4, reason => 'fraudulent');
SELECT * FROM record_return('a', 'dp_1', 4, reason => 'fraudulent');
SELECT refund_payment('r', 'a', 7);
SELECT * FROM record_return('a', 'dp_2', 8);
TABLE money;
SELECT * FROM record_return('a', 'dp_1', reversed => true);
TABLE money;
SELECT return_id, amount, reversed, reason FROM returns ORDER BY 1;
SELECT kind, items, amount FROM open_movements;

-- The outcome returned counts only until a return has a name.
CALL start_over();
CALL answered('a', 'returned');
TABLE money;
SELECT * FROM record_return('a', 'dp_1', 4);
SELECT * FROM record_webhook('a', 'returned');
TABLE money;

-- Without a name it can be reversed too.
CALL answered('b', 'returned');
SELECT * FROM record_return('b', NULL, reversed => true);
SELECT * FROM record_webhook('b', 'returned');

-- Another partner's item does not exist.
SELECT * FROM record_return('a', 'dp_2', partner => 'other');
SELECT * FROM record_webhook('a', 'returned', partner => 'other');
SELECT * FROM record_return('a', 'dp_1', 4, partner => 'acme');
SELECT * FROM record_return('a', '');

-- A return stops the unsent refunds that no longer fit. An excess in sent ones is a contradiction while it lasts.
CALL start_over();
CALL answered('a', 'accepted');
SELECT status FROM refund_payment('sent', 'a', 5);
SELECT status FROM record_result(claim(), 'sent', 'accepted');
SELECT status FROM refund_payment('unsent', 'a', 3);
SELECT * FROM record_return('a', 'dp_1', 2);
TABLE money;
SELECT * FROM record_return('a', 'dp_1', 4);
TABLE money;
SELECT * FROM record_return('a', 'dp_1', 6);
TABLE money;
SELECT * FROM record_return('a', 'dp_1', reversed => true);
SELECT status FROM resolve_payment('unsent', 'retry', 'the dispute was won');

-- So is an excess that arises because a refund which was stopped turns out to be paid.
BEGIN;
SELECT * FROM record_return('a', 'dp_2', 4);
SELECT * FROM record_webhook('unsent', 'accepted');
TABLE money;
ROLLBACK;

-- A refund that fails gives its share back.
SELECT * FROM record_return('sent', 'failure');
SELECT amount FROM replace_payment('sent', 'sent again');
TABLE money;

-- A bounced payout is paid again, less its refunds. If the bounce is undone, the replacement stops.
CALL start_over();
CALL answered('a', 'accepted');
SELECT status FROM refund_payment('r', 'a', 3);
SELECT status FROM record_result(claim(), 'r', 'accepted');
SELECT * FROM record_return('a', 'bounce');
SELECT amount, status, replayed FROM replace_payment('a', 'b');
SELECT replace_payment('a', 'c');
SELECT * FROM record_return('a', 'bounce', reversed => true);
SELECT amount, status, replayed FROM replace_payment('a', 'b');
TABLE money;

-- A checkout that was charged back is not charged again.
SELECT status FROM record_result((request_payment('c', 'acme', 'c', 10, 'USD', claim => true)).batch_id, 'c', 'returned');
SELECT replace_payment('c', 'd');

-- A refund that a person had called not paid turns out paid, after its original came back.
CALL start_over();
CALL answered('a', 'accepted');
SELECT status FROM refund_payment('r', 'a');
SELECT status FROM record_result(claim(), 'r', 'unknown');
SELECT status FROM record_return('a', 'dp_1');
CALL pass('5 min');
SELECT status FROM resolve_payment('r', 'fix', 'no trace of it', confirmed_not_paid => true);
SELECT contradiction FROM outbox WHERE idempotency_key = 'a';
SELECT status FROM record_webhook('r', 'accepted');
SELECT contradiction FROM outbox WHERE idempotency_key = 'a';

-- An adopted payment's replacement is sent like any other.
CALL start_over();
SELECT status FROM adopt_payments('acme', '{old}', '{order}', '{10}', '{USD}');
SELECT * FROM record_return('old', 'bounce');
SELECT status FROM replace_payment('old', 'new', payload => '{"iban": "DE02"}');
SELECT item_id, amount FROM claim_batch('acme');

-- Under one_per_order, a reversal finds that the order has been paid again.
SELECT set_partner('acme', one_per_order => true);
CALL start_over();
CALL answered('a', 'accepted');
SELECT * FROM record_return('a', 'dp_1');
SELECT status FROM request_payment('b', 'acme', 'order-a', 10, 'USD');
SELECT status FROM record_result(claim(), 'b', 'accepted');
SELECT * FROM record_return('a', 'dp_1', reversed => true);
TABLE money;

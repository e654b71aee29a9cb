\i test/fresh.sql

-- Noon on Monday, 2 March 2026.
SET batchrecon.test_clock = 1772452800;
SELECT * FROM run_reconciliation();
SELECT set_partner('acme', owner => 'mina');

CREATE FUNCTION pay(key text, amount numeric, outcome text DEFAULT 'accepted', reference text DEFAULT NULL)
RETURNS text RETURN (SELECT r.status FROM request_payment(key, 'acme', key, amount, 'USD', '{"n": 1.0}', true) p,
                                          record_result(p.batch_id, key, outcome, NULL, reference) r);
CREATE FUNCTION import(rows text) RETURNS bigint
RETURN (SELECT import_id FROM import_ledger('acme', convert_to(E'item_id,amount,currency,booked_on\n' || rows || E'\n', 'UTF8')));
CREATE VIEW run AS SELECT opened, carried, closed, ok FROM run_reconciliation();
CREATE VIEW open AS SELECT item_id, kind, ledger_amount, first_seen, owner FROM discrepancies WHERE closed_at IS NULL ORDER BY 1, 2;

-- A ledger that is late by the clock is one discrepancy.
SELECT pay('a', 1), pay('b', 2), pay('c', 3);
TABLE run;
SET batchrecon.test_clock = 1772539200;
TABLE run;
SET batchrecon.test_clock = 1772625600;
TABLE run;
SELECT kind, reason, next_step, owner FROM work_items;

-- The ledger comes. Then a later file adds a back-dated row, which closes its discrepancy.
SELECT import(E'a,1,USD,2026-03-02\nc,4,USD,2026-03-02\n,9,USD,2026-03-02\n,9,USD,2026-03-02');
TABLE run;
SET batchrecon.test_clock = 1772712000;
SELECT import('b,2,USD,2026-02-27');
TABLE run;
TABLE open;

-- Handing on and signing off. A sign-off holds until its facts change.
SELECT assign('acme', 'c', 'joon', 'knows their support', '2026-03-06');
SELECT assign('acme', NULL, 'sora', discrepancy_id => min(discrepancy_id)) FROM work_items WHERE item_id IS NULL;
SELECT item_id, age, due, note, owner FROM work_items ORDER BY item_id, owner;
SELECT owner FROM reconcile() WHERE item_id = 'c';
SELECT sign_off('acme', 'c', 'their fee');
SELECT sign_off('acme', NULL, 'interest', discrepancy_id) FROM work_items WHERE owner = 'sora';
TABLE open;
TABLE run;
TABLE run;
UPDATE ledger_entries SET amount = 5 WHERE item_id = 'c';
TABLE run;
TABLE open;
SELECT action, item_id, note, done_by = current_user AS by_me FROM actions ORDER BY action, note;
SELECT sign_off('acme', 'a', 'nothing is wrong');
SELECT sign_off('acme', 'c', ' ');
SELECT sign_off('acme', NULL, 'which?');
SELECT assign('acme', 'nothing', 'joon');
SELECT assign('acme', 'c', '');
SELECT assign('nobody', 'c', 'joon');

-- The ledger proves a payment by one equal row and no return, if it is surely that payment's.
TRUNCATE payment_requests, earlier_sends, messages, open_movements, ledger_entries;
SELECT pay('proved', 1, 'unknown'), pay('awaited', 1, 'submitted', 'ref'), pay('other_sum', 1, 'unknown'),
       pay('twice', 1, 'unknown'), pay('came_back', 1, 'unknown'), pay('refused', 1, 'fix'),
       pay('this', 1, 'submitted', 'batch'), pay('or_this', 1, 'submitted', 'batch');
SELECT import('proved,1,USD,2026-03-04') AS proof \gset
INSERT INTO ledger_entries SELECT 'acme', *, 'USD', '2026-03-04' FROM (VALUES
    (NULL, 'ref', 'payment', 1), ('other_sum', NULL, 'payment', 2), ('twice', NULL, 'payment', 1), ('twice', NULL, 'payment', 1),
    ('came_back', NULL, 'payment', 1), ('came_back', NULL, 'return', -1), ('refused', NULL, 'payment', 1),
    (NULL, 'batch', 'payment', 1)) v;
TABLE run;
SELECT idempotency_key, status, reason FROM outbox ORDER BY 2, 1;

-- No sign-off hides an unfinished payment.
SELECT sign_off('acme', 'other_sum', 'seen');
SELECT kind FROM work_items WHERE item_id = 'other_sum';

-- Without its proof, a payment is missing at once, though the ledger does not reach its day.
SELECT count(*) FROM void_import(:proof);
TABLE run;
SELECT kind FROM open WHERE item_id = 'proved';
\x on
TABLE health;
\x off

-- A purge drops what finished payments no longer need. Replays are still checked.
SELECT status FROM request_payment('queued', 'acme', 'o', 1, 'USD', '{"card": "x", "n": [1.50]}');
SELECT status FROM request_payment('waits', 'acme', 'o', 2, 'USD', '{}');
SELECT r.status FROM claim_batch('acme', 1) b,
       record_response(b.batch_id, 200, json_build_object('results', ARRAY[json_build_object('item_id', b.item_id, 'status', 'accepted')])::text) r;
SELECT r.status FROM claim_batch('acme', 1) b, record_response(b.batch_id, 202, '{}') r;
SELECT * FROM purge_history('1 day');
SET batchrecon.test_clock = 1772884800;
SELECT * FROM purge_history('1 day');
SELECT idempotency_key, payload FROM payment_requests WHERE order_id = 'o' ORDER BY 1;
SELECT http_status FROM responses;
SELECT status, replayed FROM request_payment('queued', 'acme', 'o', 1, 'USD', '{"n": [1.5], "card": "x"}');
SELECT status FROM request_payment('queued', 'acme', 'o', 1, 'USD', '{"n": [1.5], "card": "y"}');
SELECT status FROM request_payment('queued', 'acme', 'o', 1, 'USD');
SELECT status FROM request_payment('queued', 'acme', 'o', 2, 'USD', '{"n": [1.5], "card": "x"}');
SELECT * FROM purge_history('-1 day');

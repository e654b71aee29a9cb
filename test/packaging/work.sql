-- Leaves rows in the extension's tables: the same ones each time, but for the random batch ids.
SET search_path = batchrecon;
SET batchrecon.test_clock = 1800000000;

SELECT set_partner('acme', owner => 'mina', dedupe_window => '1 day');
SELECT request_payment('pay_' || n, 'acme', n, n + 0.50, 'USD', jsonb_build_object('n', n)) FROM generate_series(1, 4) n;
SELECT batch_id FROM claim_batch('acme', 3) LIMIT 1 \gset
SELECT record_response(:'batch_id', 200, '{"results": [{"item_id": "pay_1", "status": "accepted"},
    {"item_id": "pay_2", "status": "rejected", "reason": "bad_account"}]}');
SELECT refund_payment('refund_1', 'pay_1', 1);
SELECT cancel_payment('pay_2', 'closed account');
SELECT begin_request('work_1', '{}'), finish_request('work_1', '1');

SELECT import_ledger('acme', 'item_id,amount,currency,booked_on
pay_1,1.50,USD,2027-01-15
stranger,9.00,USD,2027-01-15
');
SELECT run_reconciliation();
SELECT assign('acme', 'stranger', 'jo');

SELECT grant_access('pg_monitor', 'operator');
SELECT override_sqlstate('55P03', 'fail'), register_idempotency_constraint('orders_key'), log_retry('pay_1', 1, '40001');

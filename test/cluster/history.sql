-- A short history that leaves a payment in every status and rows in every table. Each level plays its own part.
SET ROLE test_operator;
SELECT batchrecon.set_partner('acme', owner => 'mina', max_attempts => 3, backoff => '0', lease => '1 hour',
    one_per_order => true, outcomes => '{"frozen": "declined"}', response_format => '{"items": "$.results"}',
    settlement_days => 2, timezone => 'Asia/Seoul', reconcile_from => '2020-01-01');
SELECT batchrecon.override_sqlstate('P0001', 'retry');
SELECT batchrecon.register_idempotency_constraint('orders_key');
SELECT batchrecon.adopt_payments('acme', '{old}', '{order-old}', '{7}', '{USD}', '{2024-01-02}', '{ref-old}');

SET ROLE test_app;
SELECT batchrecon.request_payment(key, 'acme', 'order-' || key, 10.50, 'USD', '{"iban": "DE02", "name": "민아"}')
  FROM unnest('{paid, returned, declined, bad, replaced, slow, silent, held}'::text[]) key;
SELECT batchrecon.request_payments('acme', '{cancelled}', '{order-cancelled}', '{1}', '{USD}');
SELECT batchrecon.begin_request('points', '{"user": 1}'), batchrecon.finish_request('points', '{"granted": 5}');
SELECT batchrecon.log_retry('points', 1, '40001');
CALL batchrecon.retry_transaction('SELECT 1');

SELECT batch_id FROM batchrecon.request_payment('checkout', 'acme', 1, 3, 'USD', claim => true) \gset
SELECT batchrecon.extend_lease(:'batch_id', '2 hours');
SELECT batchrecon.record_response(:'batch_id', NULL);
SELECT batchrecon.record_inquiry('checkout', 'accepted', now(), 'ref-checkout');

SET ROLE test_operator;
SELECT batchrecon.cancel_payment('cancelled', 'the customer asked');

SET ROLE test_sender;
SELECT DISTINCT batch_id FROM batchrecon.claim_batch('acme') \gset
SELECT batchrecon.record_result(:'batch_id', 'slow', 'submitted');
SELECT batchrecon.record_response(:'batch_id', 200, '{"results": [
    {"item_id": "paid", "status": "accepted", "partner_reference": "ref-paid"},
    {"item_id": "returned", "status": "accepted"},
    {"item_id": "declined", "status": "rejected", "reason": "frozen"},
    {"item_id": "held", "status": "rejected", "reason": "temporary_hold"},
    {"item_id": "bad", "status": "rejected", "reason": "invalid_account"},
    {"item_id": "replaced", "status": "rejected", "reason": "invalid_account"}]}', '{"Server": "acme"}');
SELECT batchrecon.record_result(:'batch_id', 'silent', 'unknown');
SELECT batchrecon.record_webhook('returned', 'returned');
SELECT batchrecon.record_return('returned', 'dispute-1', reason => 'fraud');

SET ROLE test_app;
SELECT batchrecon.refund_payment('refund', 'paid', 0.50);
SET ROLE test_sender;
SELECT batchrecon.claim_batch('acme');

SET ROLE test_operator;
SELECT batchrecon.replace_payment('replaced', 'waiting', payload => '{"iban": "DE03"}');
SELECT batchrecon.resolve_payment('bad', 'fix', 'the account is closed');
INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on)
VALUES ('acme', 'old', 7, 'USD', '2024-01-02');
COPY batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on) FROM STDIN CSV;
acme,stray,1,USD,2024-01-03
\.
\set file 'item_id,amount,currency,booked_on\npaid,10.50,USD,2024-01-04\n'
SELECT batchrecon.import_ledger('acme', :'file');
\set file :file 'checkout,3,USD,2024-01-04\n'
SELECT batchrecon.import_ledger('acme', :'file', 'both.csv', '{"overlap": "merge"}');
SELECT pg_catalog.lo_from_bytea(0, 'item_id,amount,currency,booked_on
wrong,1,USD,2024-01-04
') AS file \gset
SELECT import_id FROM batchrecon.import_ledger_lo('acme', :file) \gset
SELECT pg_catalog.lo_unlink(:file), batchrecon.void_import(:import_id, 'another partner''s file');
SELECT batchrecon.set_partner('bank', owner => 'joon', ledger_format => '{"preset": "mt940"}', holidays => '{2024-01-01}');
SELECT batchrecon.adopt_payments('bank', '{wire, erased}', '{order-wire, order-erased}', '{25, 1}', '{EUR, EUR}');
SELECT batchrecon.import_ledger('bank', ':20:1
:25:DE02120300000000202051
:28C:1/1
:60F:C240101EUR100,00
:61:2401020102C25,00NTRFNONREF
:86:a transfer with no id
:62F:C240102EUR125,00
');
SELECT batchrecon.match_entries('bank', '{wire}', ARRAY[entry_id], 'the customer wrote in')
  FROM batchrecon.ledger_entries WHERE partner OPERATOR(pg_catalog.=) 'bank';
SELECT batchrecon.erase_payments('{erased}', 'the customer asked');
SELECT batchrecon.close_period('acme', '2024-01-31');
SELECT batchrecon.run_reconciliation();
SELECT batchrecon.assign('acme', 'bad', 'joon', 'call the customer');
SELECT batchrecon.sign_off('acme', 'stray', 'a test that the partner made');
SELECT batchrecon.purge_history('1 year');

SET ROLE test_reader;
\i test/cluster/reading.sql

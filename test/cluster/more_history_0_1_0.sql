-- Follows 0.1.0's own history.sql, under 0.1.0: a second partner with what that one lacks.
SET search_path = batchrecon;
SELECT set_partner('bank', owner => 'jo', backoff => '0', lease => '1 hour', dedupe_window => '1 day');
SELECT request_payment(key, 'bank', key, 20, 'EUR', '{"name": "Müller"}')
  FROM unnest('{resent, refunded, late, proved, unbooked, contradicted, short}'::text[]) key;

SELECT DISTINCT batch_id FROM claim_batch('bank') \gset
SELECT record_result(:'batch_id', 'resent', 'retry', 'busy'),
       record_result(:'batch_id', 'refunded', 'accepted', partner_reference => 'ref-refunded'),
       record_result(:'batch_id', 'late', 'accepted'),
       record_result(:'batch_id', 'proved', 'submitted'),
       record_result(:'batch_id', 'unbooked', 'accepted'),
       record_result(:'batch_id', 'short', 'accepted'),
       record_result(:'batch_id', 'contradicted', 'declined', 'no funds');
SELECT record_webhook('contradicted', 'accepted'), record_webhook('late', 'accepted', partner_reference => 'ref-late');
SELECT refund_payment('refund_1', 'refunded', 5), refund_payment('refund_2', 'refunded', 5),
       refund_payment('refund_3', 'refunded', 1);

SELECT DISTINCT batch_id FROM claim_batch('bank') \gset
SELECT record_result(:'batch_id', 'resent', 'retry', 'busy'), record_result(:'batch_id', 'refund_1', 'accepted'),
       record_result(:'batch_id', 'refund_2', 'accepted'), record_result(:'batch_id', 'refund_3', 'declined');
SELECT DISTINCT batch_id FROM claim_batch('bank') \gset
SELECT record_result(:'batch_id', 'resent', 'accepted'), record_webhook('refund_2', 'returned');

SELECT import_ledger('bank', replace('item_id,partner_reference,amount,currency,booked_on
resent,,20,EUR,TODAY
,ref-refunded,20,EUR,TODAY
refund_1,,-5,EUR,TODAY
,ref-late,20,EUR,TODAY
proved,,20,EUR,TODAY
short,,19,EUR,TODAY
,ref-nobody,3,EUR,TODAY
twice,,4,EUR,TODAY
twice,,4,EUR,TODAY
', 'TODAY', to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD'))::bytea, through => current_date + 7);
SET session_replication_role = replica;
INSERT INTO ledger_entries VALUES ('bank', 'loaded as a replica', NULL, 'payment', 2, 'EUR', current_date);
RESET session_replication_role;
SELECT run_reconciliation();
SELECT sign_off('bank', 'short', 'a bank charge'), assign('bank', 'unbooked', 'mina');

-- What a user may have built on the documented relations and functions.
RESET search_path;
CREATE VIEW our_payments AS SELECT * FROM batchrecon.outbox;
CREATE VIEW our_work AS SELECT * FROM batchrecon.work_items;
CREATE VIEW our_ledger AS SELECT * FROM batchrecon.ledger_entries;
CREATE VIEW our_findings AS SELECT * FROM batchrecon.reconcile();
CREATE VIEW our_totals AS SELECT * FROM batchrecon.reconcile_totals('bank');
CREATE VIEW our_finding_count AS SELECT count(*) FROM our_findings;
CREATE MATERIALIZED VIEW our_kept_findings AS SELECT * FROM batchrecon.reconcile() WITH NO DATA;
CREATE FUNCTION our_webhook(item text) RETURNS text
    RETURN (batchrecon.record_webhook(item, 'accepted', NULL, NULL, NULL)).status;
CREATE TABLE our_receipts (payment text COLLATE "C" REFERENCES batchrecon.payment_requests);
INSERT INTO our_receipts VALUES ('resent');

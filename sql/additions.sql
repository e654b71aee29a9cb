\i test/outbox/fresh.sql
\set VERBOSITY terse

-- Users' indexes are kept, and their constraints hold. A replay trips over neither.
CREATE EXTENSION amcheck;
CREATE UNIQUE INDEX one_order ON payment_requests (order_id);
CREATE INDEX by_status ON payment_requests (upper(status)) WHERE amount > 5;
ALTER TABLE payment_requests ADD CONSTRAINT small CHECK (amount < 100);
CALL request('a', 'b', 'a');
SELECT request_payment('c', 'acme', 'order-a', 10, 'USD');
\set VERBOSITY default
SELECT request_payment('c', 'acme', 'order-c', 100, 'USD', '{"iban": "secret"}');
\set VERBOSITY terse
SELECT status FROM record_result(claim(), 'a', 'accepted');
SELECT count(bt_index_parent_check(indexrelid, heapallindexed => true)) FROM pg_index
 WHERE indrelid = 'payment_requests'::regclass;
DROP INDEX one_order, by_status;
ALTER TABLE payment_requests DROP CONSTRAINT small;
CALL start_over();
ALTER TABLE payment_requests ALTER payload SET NOT NULL;
\set VERBOSITY sqlstate
CALL request('a');
\set VERBOSITY terse
ALTER TABLE payment_requests ALTER payload DROP NOT NULL;

-- Foreign keys, both ways.
CREATE TABLE shop_orders (id text COLLATE "C" PRIMARY KEY, paid_by text COLLATE "C" REFERENCES payment_requests);
ALTER TABLE payment_requests ADD CONSTRAINT known_order FOREIGN KEY (order_id) REFERENCES shop_orders;
INSERT INTO shop_orders VALUES ('order-a');
CALL request('b');
BEGIN;
CALL request('a');
UPDATE shop_orders SET paid_by = 'a';
SELECT claim() AS batch \gset
COMMIT;

-- AFTER row triggers fire, and may call the extension.
CREATE FUNCTION refund_at_once() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% % % to %', TG_OP, NEW.idempotency_key, OLD.status, NEW.status;
    PERFORM refund_payment('undo-' || NEW.idempotency_key, NEW.idempotency_key) WHERE NEW.status = 'accepted';
    RETURN NULL;
END $$;
CREATE TRIGGER inserted AFTER INSERT ON payment_requests FOR EACH ROW EXECUTE FUNCTION refund_at_once();
CREATE TRIGGER moved AFTER UPDATE OF status ON payment_requests FOR EACH ROW WHEN (OLD.status <> NEW.status)
    EXECUTE FUNCTION refund_at_once();
SELECT status FROM record_result(:'batch', 'a', 'accepted');
TABLE seen;

-- What cannot be honoured is refused.
CREATE TRIGGER early BEFORE UPDATE ON payment_requests FOR EACH ROW EXECUTE FUNCTION refund_at_once();
SELECT claim();
DROP TRIGGER early ON payment_requests;
CREATE TABLE old_payments () INHERITS (payment_requests);
CALL request('a');
DROP TABLE old_payments;
DROP INDEX payment_requests_queue;
CREATE INDEX payment_requests_queue ON payment_requests (partner, queued_at DESC) WHERE queued_at IS NOT NULL;
SELECT claim();
DROP INDEX payment_requests_queue;
CREATE INDEX payment_requests_queue ON payment_requests (partner, queued_at) WITH (fillfactor = 80)
 WHERE queued_at IS NOT NULL;
REINDEX TABLE CONCURRENTLY payment_requests;

-- So is a publication whose subscriber would never get an update.
SET client_min_messages = error;
ALTER TABLE payment_requests REPLICA IDENTITY NOTHING;
CREATE PUBLICATION payments FOR TABLE payment_requests;
RESET client_min_messages;
SELECT try('SELECT claim()');
DROP PUBLICATION payments;
ALTER TABLE payment_requests REPLICA IDENTITY DEFAULT;
SELECT item_id FROM claim_batch('acme');

-- An added column gets its default, and keeps its value.
DROP TRIGGER inserted ON payment_requests;
DROP TRIGGER moved ON payment_requests;
ALTER TABLE payment_requests DROP CONSTRAINT known_order, ADD note text NOT NULL DEFAULT 'none',
    ADD number integer GENERATED ALWAYS AS IDENTITY, ADD shout text GENERATED ALWAYS AS (upper(status)) STORED;
ALTER TABLE batches ADD note text DEFAULT 'none';
CALL request('b', 'c');
UPDATE payment_requests SET note = 'mine' WHERE idempotency_key = 'b';
SELECT status FROM record_result(claim(), 'b', 'accepted');
SELECT idempotency_key, note, number, shout FROM payment_requests WHERE order_id <> 'order-a' ORDER BY 1;

-- An application's inquiry fires triggers with the application's rights.
CREATE ROLE regress_batchrecon_app;
SELECT grant_access('regress_batchrecon_app', 'app');
CREATE FUNCTION say_who() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', current_user; RETURN NULL; END $$;
SELECT status FROM record_result((request_payment('d', 'acme', 'd', 10, 'USD', claim => true)).batch_id, 'd', 'unknown');
CREATE TRIGGER who AFTER UPDATE ON payment_requests FOR EACH ROW EXECUTE FUNCTION say_who();
SET ROLE regress_batchrecon_app;
SELECT record_inquiry('d', 'accepted', '2026-01-01 00:00+00', amount => 7);
RESET ROLE;
SELECT paid_amount FROM outbox WHERE idempotency_key = 'd';
SELECT revoke_access('regress_batchrecon_app');
DROP ROLE regress_batchrecon_app;

-- A session outlives the extension.
\i test/outbox/fresh.sql

-- A payload and a result too large for their row survive every move.
CREATE TABLE large AS SELECT jsonb_agg(md5(i::text)) AS value FROM generate_series(1, 5000) i;
SELECT status FROM large, request_payment('a', 'acme', 'order', 10, 'USD', value);
SELECT status FROM large, record_result(claim(), 'a', 'fix', result => value);
SELECT status FROM replace_payment('a', 'b');
DELETE FROM payment_requests WHERE idempotency_key = 'a';
VACUUM payment_requests;
SELECT item_id, payload = value AS intact FROM large, claim_batch('acme');
SELECT replayed FROM large, request_payment('b', 'acme', 'order', 10, 'USD', value);

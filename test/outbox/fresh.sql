\i test/fresh.sql
\set ECHO none
-- A partner, a stopped clock, and short ways to move payments along.
SET batchrecon.test_clock = 1767225600;
\set VERBOSITY default
DO $$ BEGIN PERFORM set_partner('acme', owner => 'mina', backoff => '0'); END $$;

CREATE PROCEDURE pass(span interval) LANGUAGE sql AS $$
    SELECT set_config('batchrecon.test_clock', extract(epoch FROM clock() + span)::text, false)
$$;

CREATE PROCEDURE request(VARIADIC keys text[]) LANGUAGE sql AS $$
    SELECT request_payment(key, 'acme', 'order-' || key, 10, 'USD') FROM unnest(keys) key
$$;

-- k1, k2, ...
CREATE PROCEDURE request_many(count integer) LANGUAGE sql AS $$
    SELECT request_payment('k' || i, 'acme', i, 10, 'USD') FROM generate_series(1, count) i
$$;

-- Claims all that is due, and gives the batch.
CREATE FUNCTION claim() RETURNS uuid LANGUAGE sql AS $$ SELECT batch_id FROM claim_batch('acme', 1000) LIMIT 1 $$;

-- A new payment, sent once and answered.
CREATE PROCEDURE answered(key text, outcome text) LANGUAGE sql AS $$
    CALL request(key);
    SELECT record_result(claim(), key, outcome)
$$;

-- Forgets all payments.
CREATE PROCEDURE start_over() LANGUAGE sql AS $$
    TRUNCATE payment_requests, earlier_sends, messages, orders, batches, responses, actions, open_movements
$$;

-- The value of a query or else its SQLSTATE, with whatever it did undone.
CREATE FUNCTION try(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE query INTO result;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN result;
    WHEN OTHERS THEN RETURN SQLSTATE;
END $$;

CREATE VIEW seen AS
SELECT idempotency_key AS key, status, attempts, o.reason, next_attempt_at - clock() AS due_in, w.kind AS listed
  FROM outbox o LEFT JOIN work_items w ON w.item_id = idempotency_key
 ORDER BY 1;
\set ECHO all

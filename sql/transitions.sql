\i test/outbox/fresh.sql

-- Every event, on a payment in every status. The state diagram in the manual is checked against the result.
SELECT set_partner('acme', dedupe_window => '1 day');
CREATE TABLE statuses (status text, way text, place serial);
INSERT INTO statuses VALUES
    ('pending', 'retry'), ('in_flight', NULL), ('submitted', 'submitted'), ('unknown', 'unknown'), ('needs_fix', 'fix'),
    ('accepted', 'accepted'), ('declined', 'declined'), ('cancelled', 'fix'), ('returned', 'returned');

-- Each has had one send, whose lease has lapsed unless it is in flight, and an inquiry has set its status.
CREATE FUNCTION walk(start text, event text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    batch uuid;
BEGIN
    CALL request('a');
    batch := claim();
    IF start <> 'in_flight' THEN
        CALL pass('5 min');
        PERFORM resolve_payment('a', way, 'asked', true) FROM statuses WHERE status = start;
        PERFORM cancel_payment('a', 'not wanted') WHERE start = 'cancelled';
    END IF;
    ASSERT (SELECT status FROM outbox) = start;
    EXECUTE event USING batch;
    RETURN (SELECT coalesce(nullif(status, start), '.') FROM outbox WHERE idempotency_key = 'a');
END $$;

CREATE TABLE events (number serial, event text, statement text);
INSERT INTO events (event, statement) VALUES
    ('a day passes', $$CALL pass('1 day')$$),
    ('claim', $$SELECT claim()$$),
    ('extend_lease', $$SELECT extend_lease($1, '1 hour')$$),
    ('cancel', $$SELECT cancel_payment('a', 'note')$$),
    ('replace', $$SELECT replace_payment('a', 'b')$$),
    ('refund', $$SELECT refund_payment('r', 'a')$$),
    ('adopt', $$SELECT adopt_payments('acme', '{a}', '{order-a}', '{10}', '{USD}')$$),
    ('recovery', $$SELECT hold_after_recovery()$$),
    ('in the ledger', $$INSERT INTO ledger_entries (partner, item_id, amount, currency, booked_on)
                        VALUES ('acme', 'a', 10, 'USD', '2026-01-01'); SELECT run_reconciliation()$$),
    ('partial return', $$SELECT record_return('a', 'dp_1', 4)$$),
    ('whole return', $$SELECT record_return('a', 'dp_1')$$),
    ('reversal', $$SELECT record_return('a', 'dp_1', reversed => true)$$),
    ('another amount', $$SELECT request_payment('a', 'acme', 'order-a', 11, 'USD')$$),
    ('unconfirmed retry', $$SELECT resolve_payment('a', 'retry', 'note')$$);
INSERT INTO events (event, statement)
SELECT 'disputed, ' || outcome, format($$SELECT record_webhook('a', 'fix') FROM outbox WHERE status = 'accepted';
                                         SELECT resolve_payment('a', %L, 'note', true)$$, outcome)
  FROM unnest('{retry, fix, declined}'::text[]) outcome;
INSERT INTO events (event, statement)
SELECT source || ' ' || outcome, format(statement, outcome)
  FROM (VALUES (1, 'answer', $$SELECT record_result($1, 'a', %L)$$),
               (2, 'webhook', $$SELECT record_webhook('a', %L)$$),
               (3, 'resolve', $$SELECT resolve_payment('a', %L, 'note', true)$$)) sources (s, source, statement),
       unnest('{accepted, duplicate, returned, submitted, unknown, retry, skipped, fix, declined}'::text[])
           WITH ORDINALITY outcomes (outcome, o)
 ORDER BY s, o;

SELECT event, status, try(format('SELECT walk(%L, %L)', status, statement)) FROM events, statuses
 ORDER BY number, place \crosstabview

-- What the simulator adds to its database.
SET search_path = batchrecon;
SET batchrecon.log_replays = off;
SET jit = off;
SET log_min_messages = fatal;
SET plan_cache_mode = force_generic_plan;

CREATE TEMP VIEW our_tables AS
SELECT c.oid::regclass AS name, c.oid = ANY (extconfig) AS is_dumped
  FROM pg_class c, pg_extension
 WHERE extname = 'batchrecon' AND relnamespace = extnamespace AND relkind = 'r';

CREATE TEMP TABLE backup (name regclass, content text);

CREATE PROCEDURE pg_temp.empty_tables() LANGUAGE plpgsql SET session_replication_role = replica AS $$
BEGIN
    EXECUTE coalesce((SELECT 'TRUNCATE ' || string_agg(name::text, ', ') FROM our_tables
                       WHERE pg_relation_size(name) > 0), '');
END $$;

-- These two do to the rows what pg_dump and pg_restore do, in a few milliseconds.
CREATE PROCEDURE pg_temp.back_up() LANGUAGE plpgsql AS $$
DECLARE
    source regclass;
BEGIN
    DELETE FROM backup;
    FOR source IN SELECT name FROM our_tables WHERE is_dumped AND pg_relation_size(name) > 0 LOOP
        EXECUTE format('INSERT INTO backup SELECT $1, t::text FROM ONLY %s t', source) USING source;
    END LOOP;
END $$;

CREATE PROCEDURE pg_temp.restore() LANGUAGE plpgsql SET session_replication_role = replica AS $$
DECLARE
    target regclass;
BEGIN
    CALL pg_temp.empty_tables();
    FOR target IN SELECT DISTINCT name FROM backup LOOP
        EXECUTE format('INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT (content::%1$s).* FROM backup WHERE name = $1',
                       target) USING target;
    END LOOP;
END $$;

-- Amounts are positive here, for refunds too.
CREATE TEMP VIEW payments AS
SELECT idempotency_key AS key, order_id, abs(amount) AS amount, status,
       coalesce(paid_amount, 0) * sign(amount)::integer AS paid, returned_amount * sign(amount)::integer AS returned,
       coalesce(m.paid, 0) * sign(amount)::integer AS moved_paid,
       coalesce(-m.returned, 0) * sign(amount)::integer AS moved_returned,
       refund_of, replaces, replaced_by, checkout, contradiction, batch_id,
       date_part('epoch', lease_until) AS lease_until, date_part('epoch', next_attempt_at) AS due_at,
       idempotency_key IN (SELECT item_id FROM work_items WHERE owner IS NOT NULL) AS listed
  FROM outbox
  LEFT JOIN (SELECT item_id, sum(amount) FILTER (WHERE kind IN ('payment', 'refund')) AS paid,
                    sum(amount) FILTER (WHERE kind IN ('return', 'refund_return')) AS returned
               FROM movements GROUP BY item_id) m ON m.item_id = idempotency_key;

\echo Use "CREATE EXTENSION batchrecon_proxy" to load this file. \quit

-- Which shards a call goes to. The routes in routes.sql are calls of these functions.
--
-- Each returns an array of numbers, which PL/Proxy takes modulo the count of shards. They run with
-- their caller's rights, and under the search_path of the generated function that calls them.

CREATE SCHEMA batchrecon;
COMMENT ON SCHEMA batchrecon IS 'The functions and views of batchrecon, each of which calls the shards.';
CREATE SCHEMA batchrecon_proxy;
COMMENT ON SCHEMA batchrecon_proxy IS 'Internal: how calls find their shards.';

SET LOCAL search_path = pg_catalog, batchrecon_proxy, pg_temp;

-- Tenants

-- The one tenant of these keys and partners' names. A NULL is left for the shard to refuse.
CREATE FUNCTION batchrecon_proxy.tenant(VARIADIC names text[]) RETURNS integer[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tenant text;
    name text;
    hash bytea;
BEGIN
    FOREACH name IN ARRAY coalesce(names, '{}') LOOP
        tenant := coalesce(tenant, split_part(name, ':', 1));
        IF split_part(name, ':', 1) <> tenant THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('%s does not belong to tenant %s',
                                 to_json(left(name, 255)), to_json(left(tenant, 255))),
                DETAIL = 'A payment, its partner, its refunds and its replacements must be on one shard.',
                HINT = 'Start each key and each partner''s name with its tenant and a colon.';
        END IF;
    END LOOP;

    -- Stored payments depend on this hash, so it can never change. src/store/batch_id.c has it too.
    hash := sha256(convert_to(coalesce(tenant, ''), 'UTF8'));
    RETURN ARRAY[get_byte(hash, 0) * 256 + get_byte(hash, 1)];
END $$;

-- A batch's id carries its tenant's hash.
CREATE FUNCTION batchrecon_proxy.tenant_of_batch(batch_id uuid) RETURNS integer[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY[coalesce(get_byte(uuid_send(batch_id), 10) * 256 + get_byte(uuid_send(batch_id), 11), 0)];

-- Ranges of ids
--
-- Shard n of N takes its ids from range N + n, so that an id means one thing in the whole cluster. The
-- range also tells that a database is the shard that the server's options say, in a cluster of that size.

CREATE FUNCTION batchrecon_proxy.ids_in_a_range() RETURNS bigint LANGUAGE sql IMMUTABLE RETURN 1000000000000;

CREATE FUNCTION batchrecon_proxy.shard_count() RETURNS integer LANGUAGE plpgsql STABLE AS $$
DECLARE
    shards integer := (SELECT count(*) FROM pg_foreign_server, pg_options_to_table(srvoptions)
                        WHERE srvname = 'batchrecon' AND option_name ~ '^(p|partition_)[0-9]+$');
BEGIN
    IF shards = 0 THEN
        RAISE undefined_object USING
            MESSAGE = 'no shards are defined',
            HINT = 'List them in CREATE SERVER batchrecon FOREIGN DATA WRAPPER plproxy OPTIONS (p0 ''...'', ...).';
    END IF;
    RETURN shards;
END $$;

CREATE FUNCTION batchrecon_proxy.id_ranges(shards integer[], range_size bigint) RETURNS SETOF bigint
LANGUAGE plproxy AS $$
    CLUSTER 'batchrecon';
    RUN ON pg_catalog.unnest(shards);
    SELECT last_value / range_size FROM batchrecon.run_ids;
$$;

-- For the calls that would not fail by themselves on the wrong database: an empty one has nothing to
-- report, and would let set_partner() create a partner for a second time.
CREATE FUNCTION batchrecon_proxy.checked(shards integer[]) RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    total integer := shard_count();
    expected bigint[] := ARRAY(SELECT total + shard % total FROM unnest(shards) shard);
    actual bigint[] := ARRAY(SELECT * FROM id_ranges(shards, ids_in_a_range()));
BEGIN
    IF actual <> expected THEN
        RAISE SQLSTATE 'RC002' USING
            MESSAGE = 'the shards are not the ones that were prepared for server batchrecon',
            DETAIL = format('Their ranges of ids are %s, where %s was expected.', actual, expected),
            HINT = 'Keep the number and the order of the shards. If all are new, call prepare_shards().';
    END IF;
    RETURN shards;
END $$;

CREATE FUNCTION batchrecon_proxy.shard_of_id(id bigint) RETURNS integer[] LANGUAGE sql
RETURN batchrecon_proxy.checked(ARRAY[(greatest(id, 0) / batchrecon_proxy.ids_in_a_range())::integer]);

CREATE FUNCTION batchrecon_proxy.all_shards() RETURNS integer[] LANGUAGE sql
RETURN batchrecon_proxy.checked(ARRAY(SELECT generate_series(0, batchrecon_proxy.shard_count() - 1)));

CREATE FUNCTION batchrecon_proxy.tenant_or_all(partner text) RETURNS integer[] LANGUAGE sql
RETURN CASE WHEN partner IS NULL THEN batchrecon_proxy.all_shards()
            ELSE batchrecon_proxy.checked(batchrecon_proxy.tenant(partner)) END;

-- The last run of one shard would pass for the whole platform's.
CREATE FUNCTION batchrecon_proxy.shard_of_run(run_id bigint) RETURNS integer[] LANGUAGE plpgsql AS $$
BEGIN
    IF run_id IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = 'run_id must be given, since each shard has runs of its own',
            HINT = 'Take each run_id from run_reconciliation(), or each last_run_id from health.';
    END IF;
    RETURN shard_of_id(run_id);
END $$;

-- Shards that are down

-- PL/Proxy reports a failed connection as an internal error. Clients should retry it, as any lost connection.
CREATE FUNCTION batchrecon_proxy.raise_if_unreachable(message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A libpq call failed, or libpq made up an error, which has no severity.
    IF message ~ '^PL/Proxy function [^ ]+ ([[][^]]*] PQ|query timeout)|^[^ ]+ [[][^]]*] REMOTE [(]null[)]: ' THEN
        RAISE connection_failure USING
            MESSAGE = 'a shard cannot be reached',
            DETAIL = message,
            HINT = 'The call may have committed there. Repeat it when the shard is back.';
    END IF;
END $$;

CREATE FUNCTION batchrecon_proxy.ping(shard integer) RETURNS boolean LANGUAGE plproxy AS $$
    CLUSTER 'batchrecon';
    RUN ON shard;
    SELECT true;
$$;

-- The first shard that answers. Failing that it is the last, whose error the call then raises.
CREATE FUNCTION batchrecon_proxy.any_shard() RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    last_shard integer := shard_count() - 1;
BEGIN
    FOR shard IN 0 .. last_shard - 1 LOOP
        BEGIN
            PERFORM ping(shard);
            RETURN ARRAY[shard];
        EXCEPTION WHEN internal_error OR operator_intervention THEN
            CONTINUE;
        END;
    END LOOP;
    RETURN ARRAY[last_shard];
END $$;

-- Setting up

CREATE FUNCTION batchrecon_proxy.has_partners(shard integer) RETURNS boolean LANGUAGE plproxy AS $$
    CLUSTER 'batchrecon';
    RUN ON shard;
    SELECT EXISTS (SELECT FROM batchrecon.partners);
$$;

CREATE FUNCTION batchrecon_proxy.start_ids_at(shard integer, first_id bigint) RETURNS bigint LANGUAGE plproxy AS $$
    CLUSTER 'batchrecon';
    RUN ON shard;
    SELECT pg_catalog.count(pg_catalog.setval('batchrecon.' || sequencename, first_id))
      FROM pg_catalog.pg_sequences WHERE schemaname = 'batchrecon' AND coalesce(last_value, 0) < first_id;
$$;

CREATE FUNCTION batchrecon.prepare_shards() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, batchrecon_proxy, pg_temp AS $$
DECLARE
    total integer := shard_count();
    id_range bigint;
BEGIN
    -- Look at all of them first, since what is done on a shard cannot be rolled back.
    FOR shard IN 0 .. total - 1 LOOP
        SELECT * INTO STRICT id_range FROM id_ranges(ARRAY[shard], ids_in_a_range());
        IF id_range <> total + shard AND (id_range <> 0 OR has_partners(shard)) THEN
            RAISE SQLSTATE 'RC002' USING
                MESSAGE = format('shard %s is in use, and was not prepared as shard %s of %s', shard, shard, total),
                DETAIL = 'Its tenants would be looked for on other shards, where their keys could be paid again.',
                HINT = 'Keep the number and the order of the shards. Start a new cluster from empty databases.';
        END IF;
    END LOOP;

    FOR shard IN 0 .. total - 1 LOOP
        PERFORM start_ids_at(shard, (total + shard) * ids_in_a_range());
    END LOOP;
    PERFORM all_shards();
END $$;
COMMENT ON FUNCTION batchrecon.prepare_shards IS 'Gives each new shard its own range of ids. Repeating it is harmless.';

CREATE FUNCTION batchrecon.shard_of(name text) RETURNS integer
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, batchrecon_proxy, pg_temp
RETURN (batchrecon_proxy.tenant(name))[1] % batchrecon_proxy.shard_count();
COMMENT ON FUNCTION batchrecon.shard_of IS 'The number of the shard that holds a tenant, a partner or a key.';


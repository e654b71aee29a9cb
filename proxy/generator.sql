-- Makes the proxy's functions and views. catalog.sql calls it for each of batchrecon's, and finish.sql drops it.
--
-- Each becomes two functions. batchrecon_proxy.NAME_on_shards(shards, arguments...) is PL/Proxy's.
-- batchrecon.NAME(arguments...) chooses the shards, and reads all of their rows before it returns one,
-- since PL/Proxy drops a call's unread rows at the next call.
--
-- An argument is given as its declaration, such as 'max_items integer DEFAULT 100'.

-- '$first, $first+1, ...', one for each argument.
CREATE FUNCTION batchrecon_proxy.generate_parameters(arguments text[], first integer) RETURNS text[] LANGUAGE sql
RETURN ARRAY(SELECT '$' || generate_series(first, first + cardinality(arguments) - 1));

CREATE PROCEDURE batchrecon_proxy.generate_shard_call(name text, arguments text[], row_type regtype, source text)
LANGUAGE plpgsql AS $generator$
DECLARE
    types text[] := ARRAY(SELECT regexp_replace(a, '^[^ ]+ | DEFAULT .*', '', 'g') FROM unnest(arguments) a);
    has_times boolean := EXISTS (
        SELECT FROM pg_type t LEFT JOIN pg_attribute a ON a.attrelid = t.typrelid
         WHERE t.oid = row_type AND coalesce(a.atttypid, t.oid)::regtype::text ~ '^(date|time|interval)');
BEGIN
    -- Values travel as text, so both ends write dates and intervals in a style that cannot be misread.
    EXECUTE format($sql$
        CREATE FUNCTION batchrecon_proxy.%I(%s) RETURNS SETOF %s LANGUAGE plproxy AS $$
            CLUSTER 'batchrecon';
            RUN ON pg_catalog.unnest($1);
            SELECT * FROM %s AS r %s;
        $$ $sql$,
        name || '_on_shards', array_to_string('integer[]'::text || types, ', '), row_type, source,
        CASE WHEN has_times THEN $$WHERE (SELECT pg_catalog.set_config('DateStyle', 'ISO', true)
                                              || pg_catalog.set_config('IntervalStyle', 'postgres', true)) <> ''$$ END);
END $generator$;

-- result is what follows RETURNS, or NULL for a procedure. source is what a shard has in its FROM clause.
CREATE PROCEDURE batchrecon_proxy.generate_function(name text, arguments text[], result text, source text DEFAULT NULL)
LANGUAGE plpgsql AS $generator$
DECLARE
    route batchrecon_proxy.routes := (SELECT r FROM batchrecon_proxy.routes r WHERE r.name = generate_function.name);
    row_type regtype := replace(result, 'SETOF ', '');
    query text := route.query;
    shard_call text;
    body text;
BEGIN
    IF route.name IS NULL THEN
        RAISE 'batchrecon.% has no route', name USING HINT = 'Add it to proxy/routes.sql.';
    END IF;

    IF route.shards IS NOT NULL THEN
        source := coalesce(source, format('batchrecon.%I(%s)', name,
                                          array_to_string(generate_parameters(arguments, 2), ', ')));
        CALL generate_shard_call(name, arguments, row_type, source);
        shard_call := format('SELECT * FROM %I(%s)', name || '_on_shards',
                             array_to_string(route.shards || generate_parameters(arguments, 1), ', '));
        query := coalesce('WITH r AS (' || shard_call || ') ' || route.query, shard_call);
    END IF;

    body := CASE
        WHEN route.refusal IS NOT NULL THEN
            format($$RAISE SQLSTATE 'RC002' USING MESSAGE = %L, HINT = %L;$$,
                   name || '() cannot be called through the proxy', route.refusal)
        WHEN result LIKE 'SETOF %' THEN format('RETURN QUERY %s;', query)
        WHEN result = 'void' THEN format('PERFORM * FROM (%s) done;', query)
        ELSE format('DECLARE reply %s; BEGIN %s INTO STRICT reply; RETURN reply; END;', row_type, query)
    END;

    EXECUTE format($sql$
        CREATE %s batchrecon.%I(%s) %s LANGUAGE plpgsql
            SET search_path = pg_catalog, batchrecon_proxy, pg_temp SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
        AS $$
#variable_conflict use_column
BEGIN
    %s
EXCEPTION WHEN internal_error THEN
    PERFORM raise_if_unreachable(SQLERRM);
    RAISE;
END $$ $sql$,
        CASE WHEN result IS NULL THEN 'PROCEDURE' ELSE 'FUNCTION' END,
        name, array_to_string(arguments, ', '), 'RETURNS ' || result, body);
END $generator$;

-- A condition on a view is applied only after its rows have come from every shard. So the function
-- behind a view takes a partner and a key, where it has such columns, and asks one shard for less.
CREATE PROCEDURE batchrecon_proxy.generate_view(name text) LANGUAGE plpgsql AS $generator$
DECLARE
    row_type text := format('batchrecon_proxy.%I', name || '_row');
    columns text;
    filters text[];
    conditions text;
    arguments text[];
BEGIN
    SELECT string_agg('v.' || quote_ident(attname), ', ' ORDER BY attnum),
           array_agg(attname ORDER BY attname <> 'partner') FILTER (WHERE attname IN ('partner', 'idempotency_key'))
      INTO columns, filters
      FROM pg_attribute WHERE attrelid = row_type::regclass;

    SELECT string_agg(format(' AND ($%s IS NULL OR v.%I = $%1$s)', position + 1, filter), '')
      INTO conditions FROM unnest(filters) WITH ORDINALITY f (filter, position);
    arguments := ARRAY(SELECT filter || ' text DEFAULT NULL' FROM unnest(filters) filter);

    CALL generate_function(name, arguments, 'SETOF ' || row_type,
                           format('(SELECT %s FROM batchrecon.%I v WHERE true%s)', columns, name, conditions));
    EXECUTE format('CREATE VIEW batchrecon.%I AS SELECT * FROM batchrecon.%1$I()', name);
END $generator$;


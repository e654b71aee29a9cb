-- Prints catalog.sql, in a database that has batchrecon. "make proxy-catalog" runs it.
--
-- It lists every function and view whose comment does not start with "Internal", and every table that a
-- reader may read.
\set QUIET on
\pset format unaligned
\pset tuples_only on
SET search_path = pg_catalog;

WITH routines AS (
    SELECT * FROM pg_proc
     WHERE pronamespace = 'batchrecon'::regnamespace
       AND coalesce(obj_description(oid, 'pg_proc'), '') NOT LIKE 'Internal%'
), arguments AS (
    SELECT r.oid, a.position, a.name, a.type, coalesce(a.mode, 'i') AS mode,
           ' DEFAULT ' || pg_get_function_arg_default(r.oid, a.position::integer) AS default_clause
      FROM routines r,
           unnest(r.proargnames, coalesce(r.proallargtypes, r.proargtypes::oid[]), r.proargmodes)
               WITH ORDINALITY a (name, type, mode, position)
), relations AS (
    SELECT * FROM pg_class c
     WHERE relnamespace = 'batchrecon'::regnamespace AND relkind IN ('r', 'v')
       AND coalesce(obj_description(oid, 'pg_class'), '') NOT LIKE 'Internal%'
       AND (relkind = 'v'
            OR ('reader', 'TABLE ' || oid::regclass) IN (SELECT level, object FROM batchrecon.access_levels))
), columns AS (
    SELECT attrelid, attnum, attname, atttypid, attcollation FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
),

-- PL/pgSQL lets no result column share a name with an argument, so each function's columns become a type.
fields (type_name, position, name, type, collation_id) AS (
    SELECT 'batchrecon.' || t.typname, attnum, attname, atttypid, attcollation
      FROM pg_type t JOIN columns ON attrelid = t.typrelid WHERE t.oid IN (SELECT prorettype FROM routines)
    UNION
    SELECT 'batchrecon_proxy.' || relname || '_row', attnum, attname, atttypid, attcollation
      FROM relations r JOIN columns ON attrelid = r.oid
    UNION
    SELECT 'batchrecon_proxy.' || proname || '_row', rank() OVER (PARTITION BY oid ORDER BY position), name, type, 0
      FROM routines JOIN arguments USING (oid) WHERE prorettype = 'record'::regtype AND mode <> 'i'
),

statements (part, statement) AS (
    SELECT 0, '-- What the proxy takes from batchrecon''s catalog. Do not edit it: "make proxy-catalog" writes it anew.'
    UNION ALL
    SELECT 1, format(E'CREATE TYPE %s AS (\n    %s);', type_name,
                     string_agg(format('%I %s', name, type::regtype)
                                || CASE WHEN collation_id = '"C"'::regcollation THEN ' COLLATE "C"' ELSE '' END,
                                ', ' ORDER BY position))
      FROM fields GROUP BY type_name
    UNION ALL
    SELECT 2, format(E'CALL generate_function(%L,\n    ARRAY[%s]::text[],\n    %L);', proname,
                     (SELECT string_agg(quote_literal(format('%I %s%s', name, type::regtype, default_clause)),
                                        ', ' ORDER BY position)
                        FROM arguments a WHERE a.oid = r.oid AND mode IN ('i', 'b')),
                     CASE WHEN prokind = 'f' THEN
                         CASE WHEN proretset THEN 'SETOF ' ELSE '' END
                         || CASE WHEN prorettype = 'record'::regtype THEN 'batchrecon_proxy.' || proname || '_row'
                                 ELSE prorettype::regtype::text END
                     END)
      FROM routines r
    UNION ALL
    SELECT 3, format('CALL generate_view(%L);', relname) FROM relations
    UNION ALL
    SELECT 4, format('CREATE VIEW batchrecon_proxy.public_names (name) AS SELECT unnest(%L::text[]);',
                     array_agg(DISTINCT name ORDER BY name))
      FROM (SELECT proname FROM routines WHERE has_function_privilege('public', oid, 'EXECUTE')
            UNION SELECT relname FROM relations WHERE has_table_privilege('public', oid, 'SELECT')) names (name)
)
SELECT statement FROM statements ORDER BY part, statement COLLATE "C";

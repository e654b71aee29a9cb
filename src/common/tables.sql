\echo Use "CREATE EXTENSION batchrecon" to load this file. \quit

-- CREATE EXTENSION adopts a schema of this name, whoever made it. Its owner
-- could swap our objects for others, and a function or type left in it could
-- be chosen in place of ours.
DO $$
DECLARE
    stranger name;
BEGIN
    SELECT rolname INTO stranger
      FROM (SELECT nspowner, oid FROM pg_namespace
            UNION ALL SELECT proowner, pronamespace FROM pg_proc
            UNION ALL SELECT oprowner, oprnamespace FROM pg_operator
            UNION ALL SELECT typowner, typnamespace FROM pg_type
            UNION ALL SELECT relowner, relnamespace FROM pg_class) objects (owner, schema)
      JOIN pg_roles ON pg_roles.oid = objects.owner
     WHERE objects.schema = 'batchrecon'::regnamespace::oid AND NOT rolsuper;

    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('schema batchrecon, or something in it, belongs to role %I', stranger),
            DETAIL = 'Only superusers may own what runs with the extension''s rights.',
            HINT = 'Rename or drop that schema. CREATE EXTENSION makes its own.';
    END IF;
END $$;


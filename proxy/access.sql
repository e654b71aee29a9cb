-- Access levels. A shard checks the role that the user mapping names. The proxy checks its own
-- caller too, so that levels hold even where several roles are mapped to one.

-- Grants the functions and the view of this name, with the function that calls the shards for them.
CREATE FUNCTION batchrecon_proxy.grant_by_name(name text, grantee text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    privilege text;
BEGIN
    FOR privilege IN
        SELECT 'EXECUTE ON ROUTINE ' || oid::regprocedure FROM pg_proc
         WHERE (pronamespace::regnamespace::text, proname::text)
               IN (('batchrecon', name), ('batchrecon_proxy', name || '_on_shards'))
        UNION ALL
        SELECT 'SELECT ON ' || oid::regclass FROM pg_class
         WHERE relnamespace = 'batchrecon'::regnamespace AND relname = name AND relkind = 'v'
    LOOP
        EXECUTE format('GRANT %s TO %s', privilege, grantee);
    END LOOP;
END $$;

-- The shards have refused an unknown level, and "public" as a role, before these two are called.
CREATE FUNCTION batchrecon_proxy.grant_on_proxy(role text, level text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('GRANT USAGE ON FOREIGN SERVER batchrecon TO %I', role);
    PERFORM grant_by_name(substring(a.object FROM 'batchrecon[.]([a-z0-9_]+)'), quote_ident(role))
       FROM batchrecon.access_levels a WHERE a.level = grant_on_proxy.level;
END $$;

CREATE FUNCTION batchrecon_proxy.revoke_on_proxy(role text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('REVOKE ALL ON ALL ROUTINES IN SCHEMA batchrecon, batchrecon_proxy FROM %I CASCADE', role);
    EXECUTE format('REVOKE ALL ON ALL TABLES IN SCHEMA batchrecon FROM %I CASCADE', role);
    IF EXISTS (SELECT FROM pg_foreign_server WHERE srvname = 'batchrecon') THEN
        EXECUTE format('REVOKE USAGE ON FOREIGN SERVER batchrecon FROM %I CASCADE', role);
    END IF;
END $$;


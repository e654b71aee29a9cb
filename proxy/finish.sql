
-- ALTER DEFAULT PRIVILEGES may have handed the new objects to any role.
DO $$
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT rolname FROM pg_default_acl, aclexplode(defaclacl) JOIN pg_roles ON pg_roles.oid = grantee
         WHERE NOT rolsuper
    LOOP
        PERFORM revoke_on_proxy(role);
        EXECUTE format('REVOKE ALL ON SCHEMA batchrecon, batchrecon_proxy FROM %I', role);
    END LOOP;
END $$;

REVOKE ALL ON SCHEMA batchrecon, batchrecon_proxy FROM PUBLIC;
REVOKE ALL ON ALL ROUTINES IN SCHEMA batchrecon, batchrecon_proxy FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA batchrecon FROM PUBLIC;

-- Anyone may find a shard. What may be done there is granted by name.
GRANT USAGE ON SCHEMA batchrecon, batchrecon_proxy TO PUBLIC;
GRANT EXECUTE ON FUNCTION
    batchrecon.shard_of, tenant, tenant_of_batch, tenant_or_all, ids_in_a_range, shard_count, id_ranges, checked,
    shard_of_id, shard_of_run, all_shards, any_shard, ping, raise_if_unreachable
    TO PUBLIC;
SELECT grant_by_name(name, 'PUBLIC') FROM public_names;

DROP ROUTINE generate_view, generate_function, generate_shard_call, generate_parameters;
DROP VIEW public_names;
DROP TABLE routes;

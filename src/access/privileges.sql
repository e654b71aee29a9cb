-- Last of all, since it must meet every object. ALTER DEFAULT PRIVILEGES may
-- have handed them to any role, and a schema that was there may be open to any.
DO $$
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT rolname
          FROM (SELECT nspacl FROM pg_namespace WHERE nspname = 'batchrecon'
                UNION ALL SELECT defaclacl FROM pg_default_acl) lists (list), aclexplode(list)
          JOIN pg_roles ON pg_roles.oid = grantee
         WHERE NOT rolsuper
    LOOP
        PERFORM batchrecon.revoke_access(role);
        EXECUTE format('REVOKE ALL ON SCHEMA batchrecon FROM %I CASCADE', role);
    END LOOP;
END $$;

REVOKE ALL ON SCHEMA batchrecon FROM PUBLIC;
REVOKE ALL ON ALL ROUTINES IN SCHEMA batchrecon FROM PUBLIC;
REVOKE ALL ON ALL TABLES IN SCHEMA batchrecon FROM PUBLIC;
REVOKE ALL ON ALL SEQUENCES IN SCHEMA batchrecon FROM PUBLIC;

GRANT USAGE ON SCHEMA batchrecon TO PUBLIC;
GRANT EXECUTE ON FUNCTION batchrecon.classify_sqlstate, batchrecon.classify_sqlstates, batchrecon.is_retryable,
    batchrecon.retry_delay TO PUBLIC;
GRANT SELECT ON batchrecon.sqlstate_actions TO PUBLIC;

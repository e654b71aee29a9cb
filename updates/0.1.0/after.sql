-- The view outbox called it until now.
DROP FUNCTION batchrecon.resend_at;

-- New functions are executable by PUBLIC, and ALTER DEFAULT PRIVILEGES may have handed out more.
-- What 0.1.0 had is left alone, with whatever users granted on it.
DO $$
DECLARE
    object text;
    grantees text;
BEGIN
    FOR object, grantees IN
        SELECT objects.name,
               concat_ws(', ', 'PUBLIC', (SELECT string_agg(DISTINCT grantee::regrole::text, ', ')
                                            FROM aclexplode(acl) WHERE grantee NOT IN (0, grantor)))
          FROM (SELECT tableoid, oid, pronamespace, 'ROUTINE ' || oid::regprocedure, proacl FROM pg_proc
                UNION ALL
                SELECT tableoid, oid, relnamespace, 'TABLE ' || oid::regclass, relacl FROM pg_class
                 WHERE relkind IN ('r', 'v', 'S')) objects (catalog, oid, schema, name, acl)
         WHERE schema = 'batchrecon'::regnamespace
           AND (catalog, oid) NOT IN (TABLE batchrecon.old_objects)
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', object, grantees);
    END LOOP;
END $$;
DROP TABLE batchrecon.old_objects;

CREATE FUNCTION batchrecon.finish_update() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'batchrecon_finish_update';
SELECT batchrecon.finish_update();
DROP FUNCTION batchrecon.finish_update;

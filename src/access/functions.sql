-- Plain grants to the role itself: a dump carries them, and the extension needs no roles of its own.
CREATE FUNCTION batchrecon.grant_access(role text, level text) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee regrole := batchrecon.role_named(role);
    given record;
BEGIN
    FOR given IN SELECT * FROM batchrecon.access_levels a WHERE a.level = grant_access.level LOOP
        EXECUTE format('GRANT %s ON %s TO %s', given.privilege, given.object, grantee);
    END LOOP;
    IF NOT FOUND THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('access level %s is not known', batchrecon.quoted(level)),
            HINT = 'Use app, sender, operator or reader.';
    END IF;
END $$;
COMMENT ON FUNCTION batchrecon.grant_access IS 'Gives a role the level app, sender, operator or reader. Levels add up.';

CREATE FUNCTION batchrecon.revoke_access(role text) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    objects text;
BEGIN
    FOREACH objects IN ARRAY '{ROUTINES, TABLES, SEQUENCES}'::text[] LOOP
        EXECUTE format('REVOKE ALL ON ALL %s IN SCHEMA batchrecon FROM %s CASCADE',
                       objects, batchrecon.role_named(role));
    END LOOP;
END $$;
COMMENT ON FUNCTION batchrecon.revoke_access IS 'Takes every level away from a role.';

CREATE FUNCTION batchrecon.role_named(role text) RETURNS regrole
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named regrole := (SELECT oid FROM pg_roles WHERE rolname = role);
BEGIN
    IF named IS NULL THEN
        RAISE undefined_object USING
            MESSAGE = format('role %s does not exist', batchrecon.quoted(role)),
            HINT = 'Create it first, and give its name as it stands in pg_roles.';
    END IF;
    RETURN named;
END $$;
COMMENT ON FUNCTION batchrecon.role_named IS 'Internal: an existing role, so that "public" never means PUBLIC.';

CREATE FUNCTION batchrecon.guard_drop() RETURNS event_trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_guard_drop';
COMMENT ON FUNCTION batchrecon.guard_drop IS 'Internal: the body of the event trigger batchrecon_guard_drop.';

CREATE EVENT TRIGGER batchrecon_guard_drop ON ddl_command_start WHEN TAG IN ('DROP EXTENSION', 'DROP OWNED')
    EXECUTE FUNCTION batchrecon.guard_drop();
ALTER EVENT TRIGGER batchrecon_guard_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER batchrecon_guard_drop IS
    'Refuses to drop batchrecon without CASCADE while it holds payments.';


-- STABLE so that views which read it are merged into the queries that use them.
CREATE FUNCTION batchrecon.clock() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_clock';
COMMENT ON FUNCTION batchrecon.clock IS 'The time by which leases lapse and items age.';

CREATE FUNCTION batchrecon.quoted(text) RETURNS text
    LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_quoted';
COMMENT ON FUNCTION batchrecon.quoted IS
    'Internal: users'' text for a message, cut short and with control characters escaped.';

CREATE FUNCTION batchrecon.acting_role() RETURNS text
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_acting_role';
COMMENT ON FUNCTION batchrecon.acting_role IS 'Internal: who an action is recorded as done by, also under SECURITY DEFINER.';


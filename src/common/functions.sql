-- STABLE so that views which read it are merged into the queries that use them.
CREATE FUNCTION batchrecon.clock() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_clock';
COMMENT ON FUNCTION batchrecon.clock IS 'The time by which leases lapse and items age.';


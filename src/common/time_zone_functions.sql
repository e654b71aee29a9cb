CREATE FUNCTION batchrecon.checked_time_zone(name text) RETURNS text
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_checked_time_zone';
COMMENT ON FUNCTION batchrecon.checked_time_zone IS
    'Internal: a zone''s name as pg_timezone_names spells it. Raises if it has no such name.';

CREATE FUNCTION batchrecon.recovery_hold() RETURNS text
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_recovery_hold';
COMMENT ON FUNCTION batchrecon.recovery_hold IS 'Why payments are on hold after a restore or a failover, or NULL.';

CREATE FUNCTION batchrecon.guard_write() RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_guard_write';
COMMENT ON FUNCTION batchrecon.guard_write IS 'Internal: refuses a write until a restored dump of 0.1.0 is converted.';


CREATE FUNCTION batchrecon.recovery_hold() RETURNS text
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_recovery_hold';
COMMENT ON FUNCTION batchrecon.recovery_hold IS 'Why payments are on hold after a restore or a failover, or NULL.';

CREATE FUNCTION batchrecon.guard_write() RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_guard_write';
COMMENT ON FUNCTION batchrecon.guard_write IS 'Internal: refuses a write until a restored dump of 0.1.0 is converted.';

CREATE FUNCTION batchrecon.guard_set_partner() RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_guard_set_partner';
COMMENT ON FUNCTION batchrecon.guard_set_partner IS 'Internal: guard_write(), and marks a new database''s data as its own.';

CREATE FUNCTION batchrecon.alert_guard() RETURNS trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_alert_guard';
COMMENT ON FUNCTION batchrecon.alert_guard IS 'Internal: makes every session look again whether payments are on hold.';

-- For each row, since logical replication fires no statement triggers.
CREATE TRIGGER alert_guard AFTER INSERT ON batchrecon.servers FOR EACH ROW EXECUTE FUNCTION batchrecon.alert_guard();
CREATE TRIGGER alert_guard AFTER INSERT ON batchrecon.data_version FOR EACH ROW EXECUTE FUNCTION batchrecon.alert_guard();
CREATE TRIGGER alert_guard AFTER INSERT ON batchrecon.partners FOR EACH ROW EXECUTE FUNCTION batchrecon.alert_guard();
ALTER TABLE batchrecon.servers ENABLE ALWAYS TRIGGER alert_guard;
ALTER TABLE batchrecon.data_version ENABLE ALWAYS TRIGGER alert_guard;
ALTER TABLE batchrecon.partners ENABLE ALWAYS TRIGGER alert_guard;


CREATE FUNCTION batchrecon.check_ledger_entry() RETURNS trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_check_ledger_entry';
COMMENT ON FUNCTION batchrecon.check_ledger_entry IS 'Internal: completes and checks a row written with plain SQL.';

CREATE TRIGGER check_ledger_entry BEFORE INSERT OR UPDATE ON batchrecon.ledger_entries
    FOR EACH ROW EXECUTE FUNCTION batchrecon.check_ledger_entry();
ALTER TABLE batchrecon.ledger_entries ENABLE ALWAYS TRIGGER check_ledger_entry;
COMMENT ON TRIGGER check_ledger_entry ON batchrecon.ledger_entries IS
    'Internal: completes and checks a row written with plain SQL.';

CREATE FUNCTION batchrecon.check_ledger_format(format jsonb) RETURNS void
    LANGUAGE c STABLE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'batchrecon_check_ledger_format';
COMMENT ON FUNCTION batchrecon.check_ledger_format IS 'Internal: raises if this is not a valid description of a ledger file.';

CREATE FUNCTION batchrecon.import_ledger(
    partner text, content bytea, name text DEFAULT NULL, format jsonb DEFAULT NULL, through date DEFAULT NULL,
    OUT import_id bigint, OUT rows_read bigint, OUT rows_added bigint, OUT rows_known bigint, OUT rows_skipped bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_import_ledger';
COMMENT ON FUNCTION batchrecon.import_ledger IS
    'Imports a partner''s file, whole or not at all. The same bytes again add nothing.';

CREATE FUNCTION batchrecon.import_ledger_lo(
    partner text, content oid, name text DEFAULT NULL, format jsonb DEFAULT NULL, through date DEFAULT NULL,
    OUT import_id bigint, OUT rows_read bigint, OUT rows_added bigint, OUT rows_known bigint, OUT rows_skipped bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_import_ledger_lo';
COMMENT ON FUNCTION batchrecon.import_ledger_lo IS 'As import_ledger(), from a large object that the caller may read.';

CREATE FUNCTION batchrecon.void_import(
    import_id bigint, note text DEFAULT NULL, OUT rows_removed bigint, OUT rows_restored bigint)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_void_import';
COMMENT ON FUNCTION batchrecon.void_import IS 'Leaves the ledger as if that file had never come.';


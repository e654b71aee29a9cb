CREATE FUNCTION batchrecon.check_ledger_entry() RETURNS trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_check_ledger_entry';
COMMENT ON FUNCTION batchrecon.check_ledger_entry IS 'Completes and checks a row written with plain SQL.';

CREATE TRIGGER check_ledger_entry BEFORE INSERT OR UPDATE ON batchrecon.ledger_entries
    FOR EACH ROW EXECUTE FUNCTION batchrecon.check_ledger_entry();
COMMENT ON TRIGGER check_ledger_entry ON batchrecon.ledger_entries IS
    'Completes and checks a row written with plain SQL.';

CREATE FUNCTION batchrecon.check_ledger_format(format jsonb) RETURNS void
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_check_ledger_format';
COMMENT ON FUNCTION batchrecon.check_ledger_format IS 'Raises if this is not a valid description of a ledger file.';


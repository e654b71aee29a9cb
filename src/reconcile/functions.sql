CREATE FUNCTION batchrecon.reconcile(partner text DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL)
RETURNS TABLE (partner text, item_id text, kind text, currency text,
               outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric,
               status text, entry_kind text, partner_reference text, booked_on date, due_on date, owner text)
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_reconcile';
COMMENT ON FUNCTION batchrecon.reconcile IS 'Each item on which our paid payments and the ledger differ.';

CREATE FUNCTION batchrecon.reconcile_totals(
    partner text DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL)
RETURNS SETOF batchrecon.total
    LANGUAGE c STABLE PARALLEL UNSAFE ROWS 10 AS 'MODULE_PATHNAME', 'batchrecon_reconcile_totals';
COMMENT ON FUNCTION batchrecon.reconcile_totals IS
    'Counts and sums of both sides, beside what failed, what still waits, and fees.';

CREATE FUNCTION batchrecon.run_reconciliation(partner text DEFAULT NULL)
RETURNS TABLE (run_id bigint, partner text, opened bigint, carried bigint, closed bigint, ok boolean)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 10 AS 'MODULE_PATHNAME', 'batchrecon_run_reconciliation';
COMMENT ON FUNCTION batchrecon.run_reconciliation IS
    'The daily job: opens, carries and closes discrepancies, and stores the totals.';

-- Without a baseline, one marker is enough. It voids any that is being built without these rows.
CREATE FUNCTION batchrecon.mark_entries() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    WITH followed AS MATERIALIZED (
        SELECT partner FROM batchrecon.baselines
    ), copied AS (
        INSERT INTO batchrecon.changed_entries
        SELECT partner, item_id, partner_reference, kind, amount, currency, booked_on, TG_ARGV[0]::integer, import_id
          FROM changed WHERE EXISTS (TABLE followed) AND partner = ANY (ARRAY(TABLE followed))
    )
    INSERT INTO batchrecon.changed_entries (partner, copies)
    SELECT partner, 0 FROM (SELECT DISTINCT partner FROM changed EXCEPT TABLE followed) others;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION batchrecon.mark_entries IS 'Internal: tells the next run what a statement did to the ledger.';

CREATE TRIGGER mark_inserted AFTER INSERT ON batchrecon.ledger_entries
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION batchrecon.mark_entries(1);
CREATE TRIGGER mark_deleted AFTER DELETE ON batchrecon.ledger_entries
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION batchrecon.mark_entries('-1');
CREATE TRIGGER mark_updated_to AFTER UPDATE ON batchrecon.ledger_entries
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION batchrecon.mark_entries(1);
CREATE TRIGGER mark_updated_from AFTER UPDATE ON batchrecon.ledger_entries
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION batchrecon.mark_entries('-1');
ALTER TABLE batchrecon.ledger_entries
    ENABLE ALWAYS TRIGGER mark_inserted, ENABLE ALWAYS TRIGGER mark_deleted,
    ENABLE ALWAYS TRIGGER mark_updated_to, ENABLE ALWAYS TRIGGER mark_updated_from;
COMMENT ON TRIGGER mark_inserted ON batchrecon.ledger_entries IS 'Tells the next run of new rows.';
COMMENT ON TRIGGER mark_deleted ON batchrecon.ledger_entries IS 'Tells the next run of rows that are gone.';
COMMENT ON TRIGGER mark_updated_to ON batchrecon.ledger_entries IS 'Tells the next run what rows became.';
COMMENT ON TRIGGER mark_updated_from ON batchrecon.ledger_entries IS 'Tells the next run what rows were.';


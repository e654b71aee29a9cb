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

-- A FULL JOIN can only be hashed or merged, so no stale estimate can make this quadratic.
CREATE FUNCTION batchrecon.record_run(run bigint, partners text[], reaches date[], now timestamptz)
RETURNS SETOF batchrecon.runs LANGUAGE sql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH found AS (
        SELECT f.*, named.identity || row_number() OVER (PARTITION BY partner, named.identity) AS identity
          FROM batchrecon.last_findings f,
               -- A row with no id is known only by all that it holds.
               LATERAL (SELECT (CASE WHEN item_id IS NOT NULL OR kind = 'ledger_overdue'
                                     THEN json_build_array(kind, entry_kind, currency, item_id)
                                     ELSE json_build_array(kind, entry_kind, currency, partner_reference,
                                                           trim_scale(ledger_amount), booked_on)
                                END)::text COLLATE "C") named (identity)
         WHERE partner = ANY (partners) AND kind <> 'in_transit'
    ), paired AS MATERIALIZED (
        SELECT coalesce(f.partner, d.partner) AS owning_partner, d.discrepancy_id, f.*,
               d.discrepancy_id IS NOT NULL AND d.closed_run IS NULL AS was_open,
               d.closed_at IS NOT NULL AS signed_off,
               (f.outbox_count, f.outbox_amount, f.ledger_count, f.ledger_amount, f.status, f.booked_on)
                   IS DISTINCT FROM
               (d.outbox_count, d.outbox_amount, d.ledger_count, d.ledger_amount, d.status, d.booked_on) AS changed,
               (f.due_on, f.partner_reference) IS DISTINCT FROM (d.due_on, d.partner_reference) AS redescribed
          FROM found f
          FULL JOIN (SELECT * FROM batchrecon.differences WHERE standing AND partner = ANY (partners)) d
            ON (f.partner, f.identity) = (d.partner, d.identity)
    ), judged AS MATERIALIZED (
        SELECT *, identity IS NOT NULL AND (discrepancy_id IS NULL OR signed_off AND changed) AS opens,
               identity IS NULL OR signed_off AND changed AS ends,
               was_open AND (identity IS NULL OR signed_off) AS closes
          FROM paired
    ), ended AS (
        UPDATE batchrecon.differences d
           SET standing = NOT j.ends, closed_at = coalesce(d.closed_at, now), closed_run = coalesce(d.closed_run, run)
          FROM judged j
         WHERE d.discrepancy_id = j.discrepancy_id AND (j.ends OR j.closes)
    ), revised AS (
        UPDATE batchrecon.differences d
           SET (outbox_count, outbox_amount, ledger_count, ledger_amount, status, booked_on,
                due_on, partner_reference) =
               (j.outbox_count, j.outbox_amount, j.ledger_count, j.ledger_amount, j.status, j.booked_on,
                j.due_on, j.partner_reference)
          FROM judged j
         WHERE d.discrepancy_id = j.discrepancy_id AND (j.changed OR j.redescribed) AND NOT (j.ends OR j.closes)
    ), opened AS (
        INSERT INTO batchrecon.differences
               (partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status,
                entry_kind, partner_reference, booked_on, due_on, identity, first_seen, opened_run)
        SELECT partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status,
               entry_kind, partner_reference, booked_on, due_on, identity, now, run
          FROM judged WHERE opens ORDER BY partner, identity
    ), counted AS (
        SELECT owning_partner AS partner, count(*) FILTER (WHERE opens) AS opened,
               count(*) FILTER (WHERE was_open AND NOT closes) AS carried, count(*) FILTER (WHERE closes) AS closed
          FROM judged GROUP BY 1
    )
    INSERT INTO batchrecon.runs
    SELECT partner, run, now, coalesce(opened, 0), coalesce(carried, 0), coalesce(closed, 0),
           coalesce(opened + carried, 0) = 0, nullif(reach, '-infinity')
      FROM unnest(partners, reaches) p (partner, reach) LEFT JOIN counted USING (partner)
    RETURNING *
$$;
COMMENT ON FUNCTION batchrecon.record_run IS 'Internal: brings the discrepancies in line with last_findings.';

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


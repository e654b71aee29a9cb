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


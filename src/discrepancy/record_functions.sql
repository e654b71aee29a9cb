CREATE FUNCTION batchrecon.run_findings() RETURNS SETOF batchrecon.finding
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_run_findings';
COMMENT ON FUNCTION batchrecon.run_findings IS 'Internal: the findings of the run that is being recorded.';

-- Stored discrepancies carry this text, so a kind's identity must stay the same in every release.
CREATE FUNCTION batchrecon.finding_identity(
    kind text, entry_kind text, currency text, item_id text, reference text, ledger_amount numeric, booked_on date)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN (CASE WHEN item_id IS NOT NULL OR kind = 'ledger_overdue'
                 THEN json_build_array(kind, entry_kind, currency, item_id)
             WHEN kind IN ('batch_mismatch', 'payout_missing', 'payout_mismatch') AND reference IS NOT NULL
                 THEN json_build_array(kind, entry_kind, currency, reference)
             -- A ledger row or a statement with no id is known only by all that it holds.
             ELSE json_build_array(kind, entry_kind, currency, reference, trim_scale(ledger_amount), booked_on)
        END)::text;
COMMENT ON FUNCTION batchrecon.finding_identity IS 'Internal: what makes a finding the same one from run to run.';

-- The planner cannot know how many findings there are, so no step may depend on its guess. A FULL JOIN can only be
-- hashed or merged, a subquery under IS TRUE is hashed, and stored discrepancies are reached through an index.
CREATE FUNCTION batchrecon.record_findings(run bigint, partners text[], reaches date[], now timestamptz)
RETURNS SETOF batchrecon.runs LANGUAGE sql VOLATILE
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
    WITH findings AS (
        SELECT *, NULL AS detail FROM batchrecon.run_findings()
        UNION ALL
        SELECT partner, NULL, kind, currency, NULL, outbox_amount, NULL, ledger_amount, NULL, NULL, partner_reference,
               booked_on, NULL, NULL, detail
          FROM batchrecon.statement_findings WHERE (partner IN (SELECT unnest(partners))) IS TRUE
    ), found AS (
        -- Findings that are alike in everything are told apart by a number.
        SELECT f.*, named.identity || row_number() OVER (PARTITION BY partner, named.identity
                                                         ORDER BY entry_ids, outbox_amount, detail) AS identity
          FROM findings f,
               LATERAL (SELECT batchrecon.finding_identity(kind, entry_kind, currency, item_id, partner_reference,
                                                           ledger_amount, booked_on) COLLATE "C") named (identity)
    ), stored AS (
        SELECT d.*
          FROM unnest(partners) p (name),
               LATERAL (SELECT * FROM batchrecon.differences WHERE standing AND partner = p.name OFFSET 0) d
    ), paired AS (
        SELECT coalesce(f.partner, d.partner) AS owning_partner, d.discrepancy_id, f.*,
               d.discrepancy_id IS NOT NULL AND d.closed_run IS NULL AS was_open,
               d.closed_at IS NOT NULL AS signed_off,
               -- A change of these facts ends a sign-off. The columns after them only describe.
               (f.outbox_count, f.outbox_amount, f.ledger_count, f.ledger_amount, f.status, f.booked_on)
                   IS DISTINCT FROM
               (d.outbox_count, d.outbox_amount, d.ledger_count, d.ledger_amount, d.status, d.booked_on) AS changed,
               (f.due_on, f.partner_reference, f.entry_ids, f.detail)
                   IS DISTINCT FROM (d.due_on, d.partner_reference, d.entry_ids, d.detail) AS redescribed
          FROM found f FULL JOIN stored d ON (f.partner, f.identity) = (d.partner, d.identity)
    ), judged AS MATERIALIZED (
        SELECT *, identity IS NOT NULL AND (discrepancy_id IS NULL OR signed_off AND changed) AS opens,
               identity IS NULL OR signed_off AND changed AS ends,
               was_open AND (identity IS NULL OR signed_off) AS closes
          FROM paired
    ), ended AS (
        UPDATE batchrecon.differences d
           SET standing = NOT j.ends, ended_run = CASE WHEN j.ends THEN run END,
               closed_at = coalesce(d.closed_at, now), closed_run = coalesce(d.closed_run, run)
          FROM judged j
         WHERE d.discrepancy_id = j.discrepancy_id AND (j.ends OR j.closes)
    ), revised AS (
        UPDATE batchrecon.differences d
           SET (outbox_count, outbox_amount, ledger_count, ledger_amount, status, booked_on,
                due_on, partner_reference, entry_ids, detail) =
               (j.outbox_count, j.outbox_amount, j.ledger_count, j.ledger_amount, j.status, j.booked_on,
                j.due_on, j.partner_reference, j.entry_ids, j.detail)
          FROM judged j
         WHERE d.discrepancy_id = j.discrepancy_id AND (j.changed OR j.redescribed) AND NOT (j.ends OR j.closes)
    ), opened AS (
        INSERT INTO batchrecon.differences
               (partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status,
                entry_kind, partner_reference, booked_on, due_on, entry_ids, detail, identity, first_seen, opened_run,
                open_since)
        SELECT partner, item_id, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status,
               entry_kind, partner_reference, booked_on, due_on, entry_ids, detail, identity, now, run,
               -- It takes over the age of whatever was open on the same item or payout before this run.
               CASE WHEN item_id IS NOT NULL THEN
                        (SELECT min(coalesce(d.open_since, d.first_seen)) FROM batchrecon.differences d
                          WHERE d.standing AND d.closed_at IS NULL AND (d.partner, d.item_id) = (j.partner, j.item_id))
                    WHEN kind IN ('batch_mismatch', 'payout_missing', 'payout_mismatch') THEN
                        (SELECT min(coalesce(d.open_since, d.first_seen)) FROM batchrecon.differences d
                          WHERE d.standing AND d.closed_at IS NULL AND d.item_id IS NULL
                            AND (d.partner, d.partner_reference) = (j.partner, j.partner_reference))
               END
          FROM judged j WHERE opens ORDER BY partner, identity
    ), counted AS (
        SELECT owning_partner AS partner, count(*) FILTER (WHERE opens) AS opened,
               count(*) FILTER (WHERE was_open AND NOT closes) AS carried, count(*) FILTER (WHERE closes) AS closed
          FROM judged GROUP BY 1
    ), contradicted AS (
        SELECT partner, count(*) AS contradictions
          FROM batchrecon.outbox WHERE NOT settled AND contradiction IS NOT NULL GROUP BY partner
    ), results AS MATERIALIZED (
        SELECT * FROM unnest(partners, reaches) WITH ORDINALITY p (partner, reach, position)
          FULL JOIN counted USING (partner) FULL JOIN contradicted USING (partner)
    )
    INSERT INTO batchrecon.runs (partner, run_id, ran_at, opened, carried, closed, ok, ledger_reaches, contradictions)
    SELECT partner, run, now, coalesce(opened, 0), coalesce(carried, 0), coalesce(closed, 0),
           coalesce(opened + carried, 0) = 0 AND contradictions IS NULL, nullif(reach, '-infinity'),
           coalesce(contradictions, 0)
      FROM results WHERE position IS NOT NULL
    RETURNING *
$$;
COMMENT ON FUNCTION batchrecon.record_findings IS
    'Internal: brings the discrepancies in line with run_findings(), and stores the run.';

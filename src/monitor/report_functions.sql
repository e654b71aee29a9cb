CREATE FUNCTION batchrecon.reconciliation_report(run_id bigint DEFAULT NULL) RETURNS text
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_reconciliation_report';
COMMENT ON FUNCTION batchrecon.reconciliation_report IS 'One self-contained HTML page on a run, by default the last.';

-- The functions below work out the values that report_template() names. Long lists are summed up in full, and
-- then shown only in part, so the page stays small however bad the day was.
--
-- They take the run's partners as a jsonb object, since a look into one is quick whatever the planner expects. A
-- partner's value is true if this run is still its last. "zeros" has a zero for each currency, such as 0.00:
-- adding it gives all of that currency's amounts the same decimals, and never rounds.

CREATE FUNCTION batchrecon.report_items(run bigint, partners jsonb)
RETURNS TABLE (source text, state text, change text, partner text, item text, kind text, detail text, currency text,
               ours numeric, theirs numeric, at_stake numeric, since timestamptz, next_step text, owner text,
               signed_off_by text, signed_off_at timestamptz, note text, discrepancy_id bigint)
LANGUAGE sql STABLE AS $$
    SELECT 'discrepancy',
           -- A sign-off counts in the report of the last run at once, but not in those of earlier runs.
           CASE WHEN closed_at IS NULL OR closed_run > run OR closed_run IS NULL AND partners -> partner = 'false'
                    THEN 'open'
                WHEN signed_off_by IS NOT NULL AND (standing OR ended_run > run) THEN 'signed_off'
           END,
           CASE WHEN opened_run = run THEN 'New' WHEN closed_run = run THEN 'Closed'
                WHEN closed_run IS NULL OR closed_run > run THEN 'Carried'
           END,
           partner, coalesce(item_id, partner_reference, 'entry ' || entry_ids[1]), kind,
           CASE WHEN kind IN ('ledger_overdue', 'statement_mismatch', 'statement_gap') THEN detail
                WHEN entry_kind IN ('refund', 'return', 'refund_return') THEN replace(entry_kind, '_', ' ')
                WHEN kind = 'missing_in_outbox' THEN 'booked on ' || batchrecon.report_day(booked_on)
           END,
           currency, outbox_amount, ledger_amount, abs(ledger_amount - outbox_amount), open_since, next_step, owner,
           signed_off_by, closed_at, note, discrepancy_id
      FROM batchrecon.discrepancies
     WHERE (standing OR NOT standing AND coalesce(ended_run, closed_run) >= run)
       AND opened_run <= run AND partners ? partner
    UNION ALL
    SELECT CASE kind WHEN 'partner_failing' THEN 'partner' ELSE 'payment' END, 'open', NULL, partner, item_id, kind,
           reason, currency, amount, NULL, abs(amount), since, next_step, owner, NULL, NULL, note, NULL
      FROM batchrecon.work_items
     WHERE discrepancy_id IS NULL AND partners ? partner
       AND (partners -> partner = 'true' OR since <= (SELECT ran_at FROM batchrecon.runs WHERE run_id = run LIMIT 1))
$$;
COMMENT ON FUNCTION batchrecon.report_items IS 'Internal: the discrepancies and work items in a run''s report.';

CREATE FUNCTION batchrecon.report_day(day date) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_char(day::timestamp, 'FMDD Mon YYYY');
COMMENT ON FUNCTION batchrecon.report_day IS 'Internal: a day as the report writes it.';

CREATE FUNCTION batchrecon.report_count(count numeric, one text, many text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_char(nullif(count, 0), 'FM999,999,999,999') || ' ' || CASE count WHEN 1 THEN one ELSE many END;
COMMENT ON FUNCTION batchrecon.report_count IS 'Internal: a count with its noun, or NULL for none.';

CREATE FUNCTION batchrecon.report_sums(run bigint, partners jsonb, zeros jsonb, most integer)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH groups AS MATERIALIZED (
        SELECT source, state, change, partner, replace(kind, '_', ' ') AS kind, currency, owner,
               date_part('day', batchrecon.clock() - since)::integer AS days, count(*) AS items,
               sum(at_stake) + coalesce((zeros -> currency)::numeric, 0) AS at_stake,
               sum(theirs - ours) + coalesce((zeros -> currency)::numeric, 0) AS gap
          FROM batchrecon.report_items(run, partners) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
    ), counts AS (
        SELECT coalesce(sum(items) FILTER (WHERE state = 'open' AND source = 'discrepancy'), 0) AS differences,
               coalesce(sum(items) FILTER (WHERE source = 'payment'), 0) AS payments,
               coalesce(sum(items) FILTER (WHERE source = 'partner'), 0) AS failing,
               coalesce(sum(items) FILTER (WHERE state = 'signed_off'), 0) AS signed_off
          FROM groups
    ), signed_off AS (
        SELECT currency, sum(at_stake) AS at_stake FROM groups
         WHERE state = 'signed_off' AND currency IS NOT NULL AND at_stake IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT most
    ), changes AS (
        SELECT change, partner, kind, currency, sum(items) AS items, sum(gap) AS gap FROM groups
         WHERE change IS NOT NULL GROUP BY 1, 2, 3, 4
         ORDER BY array_position('{New, Carried, Closed}', change), 2, 3, 4 LIMIT most
    ), ages AS (
        SELECT owner, partner, kind, currency, sum(items) AS items, sum(at_stake) AS at_stake, max(days) AS oldest,
               sum(items) FILTER (WHERE days < 8) AS week, sum(items) FILTER (WHERE days BETWEEN 8 AND 30) AS month,
               sum(items) FILTER (WHERE days > 30) AS older
          FROM groups WHERE state = 'open' GROUP BY 1, 2, 3, 4 ORDER BY oldest DESC, 1, 2, 3, 4 LIMIT most
    )
    SELECT jsonb_build_object(
               'differences', differences, 'payments', payments, 'failing', failing,
               'signed_off', coalesce(batchrecon.report_count(signed_off, 'difference is', 'differences are'),
                                      'Nothing is') || ' signed off',
               'open_unlisted', greatest(differences + payments + failing - most, 0),
               'signed_off_unlisted', greatest(signed_off - most, 0),
               'signed_off_sums', (SELECT jsonb_agg(s) FROM signed_off s),
               'changes', (SELECT jsonb_agg(c) FROM changes c),
               'ages', (SELECT jsonb_agg(a) FROM ages a))
      FROM counts
$$;
COMMENT ON FUNCTION batchrecon.report_sums IS 'Internal: the report''s counts and sums of what is open or signed off.';

-- Amounts compare only within a currency, so each gets its share of the list. What has no currency comes first:
-- a late ledger or a failing partner holds up everything else.
CREATE FUNCTION batchrecon.report_list(run bigint, partners jsonb, zeros jsonb, most integer, in_state text)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(listed ORDER BY currency NULLS FIRST, rank)
      FROM (SELECT rank, discrepancy_id::text, partner, item, replace(kind, '_', ' ') AS kind,
                   left(detail, 200) AS detail, currency,
                   ours + zero AS ours, theirs + zero AS theirs, theirs - ours + zero AS gap,
                   CASE WHEN age < '1 hour' THEN 'new'
                        WHEN age < '2 days' THEN floor(extract(epoch FROM age) / 3600) || ' h'
                        ELSE date_part('day', age) || ' days'
                   END AS age,
                   next_step, owner, left(note, 300) AS note, signed_off_by,
                   batchrecon.report_day((signed_off_at AT TIME ZONE 'UTC')::date) AS signed_off_on
              FROM (SELECT *, row_number() OVER (PARTITION BY currency
                                                 ORDER BY at_stake DESC, since, partner, item, discrepancy_id) AS rank
                      FROM batchrecon.report_items(run, partners) WHERE state = in_state
                     ORDER BY rank, currency LIMIT most) largest,
                   LATERAL (SELECT coalesce((zeros -> currency)::numeric, 0), batchrecon.clock() - since) v (zero, age)
           ) listed
$$;
COMMENT ON FUNCTION batchrecon.report_list IS 'Internal: the largest items that are open, or signed off.';

CREATE FUNCTION batchrecon.report_totals(run bigint, zeros jsonb, most integer)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(totals ORDER BY partner, currency)
      FROM (SELECT partner, currency, outbox_count, outbox_amount + zero AS ours, ledger_count,
                   ledger_amount + zero AS theirs, in_transit_amount + zero AS in_transit,
                   ledger_amount + in_transit_amount - outbox_amount + zero AS gap, differences,
                   failed_amount + zero AS failed, waiting_amount + zero AS waiting,
                   fee_amount + zero AS fees, payout_amount + zero AS payouts, other_amount + zero AS other,
                   (SELECT batchrecon.report_day(ledger_reaches) FROM batchrecon.runs r
                     WHERE (r.partner, r.run_id) = (t.partner, run)) AS booked_to
              FROM batchrecon.run_totals t, LATERAL (SELECT (zeros -> currency)::numeric) v (zero)
             WHERE run_id = run ORDER BY differences DESC, partner, currency LIMIT most) totals
$$;
COMMENT ON FUNCTION batchrecon.report_totals IS 'Internal: the report''s totals, of those that differ most if many.';

CREATE FUNCTION batchrecon.report_payouts(partners jsonb, only_partner text, zeros jsonb, most integer)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH ranked AS (
        SELECT *, row_number() OVER (PARTITION BY status ORDER BY booked_on DESC, partner, payout_id) AS rank
          FROM batchrecon.list_payouts(only_partner) WHERE partners ? partner
    )
    SELECT jsonb_agg(listed)
      FROM (SELECT partner, payout_id, currency, gross + zero AS gross, fees + zero AS fees, amount + zero AS amount,
                   batchrecon.report_day(booked_on) AS sent_on, batchrecon.report_day(arrived_on) AS arrived_on,
                   replace(status, '_', ' ') AS status, status IN ('missing', 'mismatch') AS alarm
              FROM ranked, LATERAL (SELECT coalesce((zeros -> currency)::numeric, 0)) v (zero)
             WHERE status <> 'arrived' OR rank <= 5
             ORDER BY array_position('{missing, mismatch, in_transit, arrived}', status::text), rank LIMIT most) listed
$$;
COMMENT ON FUNCTION batchrecon.report_payouts IS 'Internal: the payouts that have not arrived, and the last that have.';

-- Partners may be run one at a time, so each bar shows every partner as it last stood. The sizes are in the units
-- of the template's SVG: a bar starts at x = 64 + 30 * its place, and rises up to 120 above y = 148.
CREATE FUNCTION batchrecon.report_chart(run bigint, partners jsonb) RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH recent AS MATERIALIZED (
        SELECT DISTINCT r.run_id, r.ran_at
          FROM jsonb_object_keys(partners) p (name),
               LATERAL (SELECT * FROM batchrecon.runs WHERE partner = p.name AND run_id <= run
                         ORDER BY run_id DESC LIMIT 30) r
         ORDER BY 1 DESC LIMIT 30
    ), counts AS (
        SELECT to_char(recent.ran_at AT TIME ZONE 'UTC', 'FMDD Mon') AS day,
               row_number() OVER (ORDER BY recent.run_id) - 1 AS place, sum(r.opened + r.carried) AS open,
               coalesce(sum(r.opened) FILTER (WHERE r.run_id = recent.run_id), 0) AS opened
          FROM recent, jsonb_object_keys(partners) p (name),
               LATERAL (SELECT * FROM batchrecon.runs WHERE partner = p.name AND run_id <= recent.run_id
                         ORDER BY run_id DESC LIMIT 1) r
         GROUP BY recent.run_id, recent.ran_at
    ), extent AS (
        SELECT greatest(max(open), 1) AS tallest, max(place) AS last,
               coalesce(max(place) FILTER (WHERE open = 0) + 1, 0) AS drift_from
          FROM counts
    ), bars AS (
        -- However small beside the tallest, a difference shows.
        SELECT day, opened, open - opened AS carried, open = 0 AS none, (last - place) % 3 = 0 AS labelled,
               (64 + 30 * place)::text AS x, carried_height, carried_height + opened_height AS height
          FROM counts, extent,
               LATERAL (SELECT greatest(floor((open - opened) * 120 / tallest), 3 * sign(open - opened)),
                               greatest(floor(opened * 120 / tallest), 3 * sign(opened))
                       ) v (carried_height, opened_height)
         ORDER BY place
    ), drift AS (
        SELECT day, (60 + 30 * place)::text AS x, place > 15 AS on_the_right, place = 0 AND last = 29 AS or_before
          FROM counts, extent WHERE place = drift_from
    )
    SELECT jsonb_build_object('tallest', tallest, 'bars', (SELECT jsonb_agg(b) FROM bars b),
                              'drift', (SELECT jsonb_agg(d) FROM drift d))
      FROM extent
$$;
COMMENT ON FUNCTION batchrecon.report_chart IS 'Internal: the open differences at each of the last 30 runs.';

-- A contradiction is a payment that needs a person, and is named only where the books would otherwise agree.
CREATE FUNCTION batchrecon.report_verdict(
    differences numeric, contradictions numeric, payments numeric, failing numeric, only_partner text)
RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN concat(
    coalesce(batchrecon.report_count(differences, 'difference is open', 'differences are open'),
             batchrecon.report_count(contradictions, 'contradiction is open', 'contradictions are open'),
             'The books agree'),
    ' at ' || only_partner,
    CASE WHEN differences + contradictions = 0 THEN ', but ' ELSE ', and ' END || nullif(concat_ws(' and ',
        CASE WHEN differences > 0 OR payments > contradictions
             THEN batchrecon.report_count(payments, 'payment needs a person', 'payments need a person') END,
        batchrecon.report_count(failing, 'partner is failing', 'partners are failing')), ''));
COMMENT ON FUNCTION batchrecon.report_verdict IS 'Internal: the report''s headline.';

CREATE FUNCTION batchrecon.report_values(run bigint) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    most CONSTANT integer := 200;
    this record;
    zeros jsonb;
    totals bigint;
    has_payouts boolean;
    contradictions bigint;
    others bigint;
    sums jsonb;
BEGIN
    SELECT jsonb_object_agg(partner, is_last) AS partners, count(*) AS count,
           CASE count(*) WHEN 1 THEN min(partner) END AS only_partner,
           bool_and(is_last) AS is_last, max(ran_at) AS ran_at,
           sum(opened) AS opened, sum(carried) AS carried, sum(closed) AS closed,
           sum(r.contradictions) FILTER (WHERE NOT is_last) AS past_contradictions
      INTO this
      FROM batchrecon.runs r,
           LATERAL (SELECT max(run_id) = run FROM batchrecon.runs WHERE partner = r.partner) l (is_last)
     WHERE run_id = run;
    IF this.count = 0 THEN
        RETURN NULL;
    END IF;

    SELECT coalesce(jsonb_object_agg(currency, zero), '{}'), sum(count), bool_or(paid_out)
      INTO zeros, totals, has_payouts
      FROM (SELECT currency, 0 * sum(outbox_amount + ledger_amount + other_amount + coalesce(fee_amount, 0)) AS zero,
                   count(*), bool_or(other_count > 0) AS paid_out
              FROM batchrecon.run_totals WHERE run_id = run GROUP BY currency) t;
    contradictions := greatest(this.past_contradictions,
                               (SELECT count(*) FROM batchrecon.outbox
                                 WHERE NOT settled AND contradiction IS NOT NULL AND this.partners ? partner));
    others := (SELECT count(*) FROM batchrecon.partners WHERE NOT this.partners ? name);
    sums := batchrecon.report_sums(run, this.partners, zeros, most);

    RETURN sums
        || batchrecon.report_chart(run, this.partners)
        || jsonb_build_object(
               'run_id', run::text, 'ran_at', to_char(this.ran_at AT TIME ZONE 'UTC', 'FMDD Mon YYYY, HH24:MI "UTC"'),
               'is_last', this.is_last, 'opened', this.opened, 'carried', this.carried, 'closed', this.closed,
               'verdict', batchrecon.report_verdict(
                   (sums -> 'differences')::numeric, contradictions, (sums -> 'payments')::numeric,
                   (sums -> 'failing')::numeric, CASE WHEN others > 0 THEN this.only_partner END),
               'needs_action', contradictions > 0 OR sums -> 'ages' <> 'null',
               'others', batchrecon.report_count(others, 'other partner is', 'other partners are'),
               'totals', batchrecon.report_totals(run, zeros, most), 'totals_unlisted', greatest(totals - most, 0),
               'open', batchrecon.report_list(run, this.partners, zeros, most, 'open'),
               'signed_off_items', batchrecon.report_list(run, this.partners, zeros, most, 'signed_off'),
               -- Reading payouts takes a reconciliation, so a ledger that can have none is spared it.
               'payouts', CASE WHEN has_payouts
                               THEN batchrecon.report_payouts(this.partners, this.only_partner, zeros, most) END);
END $$;
COMMENT ON FUNCTION batchrecon.report_values IS 'Internal: all that the report says of a run, or NULL for no such run.';


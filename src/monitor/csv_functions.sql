CREATE FUNCTION batchrecon.leftovers_csv(partner text DEFAULT NULL) RETURNS text
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_leftovers_csv';
COMMENT ON FUNCTION batchrecon.leftovers_csv IS
    'work_items, and then what is signed off, as CSV in which no cell can become a formula.';

CREATE FUNCTION batchrecon.csv_time(at timestamptz) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS"Z"');
COMMENT ON FUNCTION batchrecon.csv_time IS 'Internal: a time as leftovers_csv() writes it.';

CREATE FUNCTION batchrecon.leftover_rows(of_partner text)
RETURNS TABLE (partner text, item_id text, discrepancy_id text, kind text, reason text, batch_id text, amount text,
               currency text, since text, due text, note text, next_step text, owner text,
               outbox_amount text, ledger_amount text, fee text, age_days text,
               partner_reference text, payout_id text, signed_off_by text, signed_off_at text)
LANGUAGE sql STABLE AS $$
    WITH standing AS NOT MATERIALIZED (
        SELECT * FROM batchrecon.discrepancies WHERE standing AND (of_partner IS NULL OR partner = of_partner)
    ), leftovers AS (
        SELECT partner, item_id, discrepancy_id, kind, reason, batch_id, amount, currency, since, due, note, next_step,
               owner, outbox_amount, ledger_amount, partner_reference,
               NULL AS signed_off_by, NULL::timestamptz AS signed_off_at
          FROM batchrecon.work_items WHERE of_partner IS NULL OR partner = of_partner
        UNION ALL
        SELECT partner, item_id, discrepancy_id, kind, detail, NULL, ledger_amount - outbox_amount, currency,
               open_since, NULL, note, NULL, owner, outbox_amount, ledger_amount, partner_reference,
               signed_off_by, closed_at
          FROM standing WHERE closed_at IS NOT NULL
    ), entries AS (
        SELECT discrepancy_id, unnest(entry_ids) AS entry_id
          FROM standing WHERE kind NOT IN ('payout_missing', 'payout_mismatch')
    ), charges AS (
        -- The open part of the ledger has no index, and the cleared part is too large to scan.
        SELECT discrepancy_id, l.fee, l.payout_id
          FROM entries JOIN ONLY batchrecon.ledger_entries l USING (entry_id)
         WHERE l.fee IS NOT NULL OR l.payout_id IS NOT NULL
        UNION ALL
        SELECT discrepancy_id, l.fee, l.payout_id
          FROM entries e,
               LATERAL (SELECT * FROM batchrecon.cleared_entries WHERE entry_id = e.entry_id OFFSET 0) l
        UNION ALL
        -- Reading payouts takes a reconciliation, so it is done once, and only if one of them is listed.
        SELECT d.discrepancy_id, p.fees, d.partner_reference
          FROM (SELECT * FROM standing WHERE kind IN ('payout_missing', 'payout_mismatch')) d
          FULL JOIN (SELECT * FROM batchrecon.list_payouts(of_partner)
                      WHERE EXISTS (SELECT FROM standing WHERE kind IN ('payout_missing', 'payout_mismatch'))) p
            ON (p.partner, p.payout_id, p.currency) = (d.partner, d.partner_reference, d.currency)
    )
    -- A FULL JOIN can only be hashed or merged, so no stale estimate can make it quadratic.
    SELECT partner, item_id, discrepancy_id::text, kind, reason, batch_id::text, amount::text, currency,
           batchrecon.csv_time(since), batchrecon.csv_time(due), note, next_step, owner,
           outbox_amount::text, ledger_amount::text, fee::text, date_part('day', batchrecon.clock() - since)::text,
           partner_reference, payout_id, signed_off_by, batchrecon.csv_time(signed_off_at)
      FROM (SELECT * FROM leftovers
              FULL JOIN (SELECT discrepancy_id, sum(fee) AS fee, min(payout_id) AS payout_id
                           FROM charges WHERE discrepancy_id IS NOT NULL GROUP BY 1) c USING (discrepancy_id)
             ORDER BY signed_off_at IS NOT NULL, partner, since, item_id, discrepancy_id) sorted
$$;
COMMENT ON FUNCTION batchrecon.leftover_rows IS 'Internal: the rows of leftovers_csv(), in their order.';


CREATE FUNCTION batchrecon.reconcile(partner text DEFAULT NULL, since date DEFAULT NULL, until date DEFAULT NULL)
RETURNS TABLE (partner text, item_id text, kind text, currency text,
               outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric,
               status text, entry_kind text, partner_reference text, booked_on date, due_on date, owner text,
               entry_ids bigint[])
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

CREATE FUNCTION batchrecon.suggest_matches(partner text) RETURNS TABLE (item_id text, entry_id bigint, why text)
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_suggest_matches';
COMMENT ON FUNCTION batchrecon.suggest_matches IS
    'Likely pairs among the items and ledger rows that found no counterpart. It applies none.';

CREATE FUNCTION batchrecon.list_payouts(partner_name text DEFAULT NULL)
RETURNS TABLE (partner text, payout_id text, currency text, gross numeric, fees numeric, amount numeric,
               arrived_on date, status text, booked_on date, due_on date)
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_list_payouts';
COMMENT ON FUNCTION batchrecon.list_payouts IS 'Internal: the rows of the view payouts, for one gateway or for all.';

-- Planned for the arrays' values, this is one hashed scan of the open ledger, and index scans of the cleared part.
CREATE FUNCTION batchrecon.item_ledger_rows(partner text, item_ids text[]) RETURNS SETOF batchrecon.ledger_entries
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    refs text[];
    originals text[];
    batch_names text[];
    by_hand bigint[];
BEGIN
    SELECT array_agg(p.partner_reference), array_agg(p.refund_of) INTO refs, originals
      FROM batchrecon.payment_requests p WHERE p.idempotency_key = ANY (item_ids) AND p.partner = partner;
    batch_names := ARRAY(
        SELECT DISTINCT unnest(ARRAY[name, upper(name), replace(name, '-', ''), upper(replace(name, '-', ''))])
          FROM batchrecon.attempts a, CAST(a.batch_id AS text) name
         WHERE a.idempotency_key = ANY (item_ids) AND a.partner = partner);
    by_hand := ARRAY(SELECT unnest(m.entry_ids) FROM batchrecon.hand_matches m
                      WHERE m.partner = partner AND m.undone_at IS NULL AND m.item_ids && item_ids COLLATE "C");
    refs := array_remove(refs, NULL) || batch_names;
    originals := array_remove(originals, NULL);

    RETURN QUERY
    SELECT e.* FROM batchrecon.ledger_entries e
     WHERE e.partner = partner
       AND (e.item_id = ANY (item_ids || batch_names || originals) OR e.partner_reference = ANY (refs)
            OR e.entry_id = ANY (by_hand))
       AND (e.item_id = ANY (item_ids) OR e.entry_id = ANY (by_hand)
            -- A row under another key of ours is that payment's, unless it has the amount of one of these refunds.
            OR NOT EXISTS (SELECT FROM batchrecon.payment_requests p
                            WHERE p.idempotency_key = e.item_id AND p.partner = partner)
            OR e.kind IN ('refund', 'refund_return') AND EXISTS (
                   SELECT FROM batchrecon.payment_requests r
                    WHERE r.refund_of = e.item_id AND r.idempotency_key = ANY (item_ids)
                      AND (abs(r.amount) = abs(e.amount) OR r.partner_reference = e.partner_reference)));
END $$;
COMMENT ON FUNCTION batchrecon.item_ledger_rows IS
    'Internal: the ledger rows that name these items, by id, reference, original, batch or hand match.';

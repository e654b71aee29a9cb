CREATE FUNCTION batchrecon.erase_payments(idempotency_keys text[], note text) RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_erase_payments';
COMMENT ON FUNCTION batchrecon.erase_payments IS
    'Removes the payloads, results, notes, descriptions and raw answers of finished payments. Replays still work.';

-- Custom plans: a scan can hash the array of keys only if the planner has its value.
CREATE FUNCTION batchrecon.erase_details(of_partner text, keys text[]) RETURNS void LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    entries bigint[];
    marks text[];
BEGIN
    UPDATE batchrecon.payment_requests
       SET payload = NULL, payload_digest = coalesce(batchrecon.payload_digest(payload), payload_digest), result = NULL
     WHERE idempotency_key = ANY (keys) AND (payload IS NOT NULL OR result IS NOT NULL);
    UPDATE batchrecon.messages SET result = NULL WHERE item_id = ANY (keys) AND result IS NOT NULL;

    -- An answer cannot be cut up, so the other items of its batch lose it too. They keep what it said of them.
    DELETE FROM batchrecon.responses
     WHERE batch_id = ANY (ARRAY(SELECT DISTINCT batch_id FROM batchrecon.attempts WHERE idempotency_key = ANY (keys)));

    UPDATE batchrecon.actions SET note = NULL
     WHERE item_id = ANY (keys) AND partner = of_partner AND note IS NOT NULL AND action <> 'erase';
    UPDATE batchrecon.assignments SET note = NULL WHERE partner = of_partner AND item_id = ANY (keys);
    UPDATE batchrecon.differences SET note = NULL
     WHERE standing AND partner = of_partner AND item_id = ANY (keys) AND note IS NOT NULL;
    UPDATE batchrecon.differences SET note = NULL
     WHERE NOT standing AND partner = of_partner AND item_id = ANY (keys) AND note IS NOT NULL;

    SELECT array_agg(entry_id) FILTER (WHERE description IS NOT NULL),
           array_agg(coalesce(item_id, partner_reference, description))
      INTO entries, marks FROM batchrecon.item_ledger_rows(of_partner, keys);
    UPDATE batchrecon.ledger_entries SET description = NULL WHERE entry_id = ANY (entries);

    -- Overlapping files keep copies of those rows, which a void would bring into the ledger.
    UPDATE batchrecon.ledger_overlaps SET description = NULL
     WHERE partner = of_partner AND description IS NOT NULL
       AND coalesce(item_id, partner_reference, description) = ANY (marks);
END $$;
COMMENT ON FUNCTION batchrecon.erase_details IS 'Internal: the work of erase_payments(), which holds the locks.';


CREATE FUNCTION batchrecon.match_entries(partner text, item_ids text[], entry_ids bigint[], note text)
RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_match_entries';
COMMENT ON FUNCTION batchrecon.match_entries IS 'Ties ledger rows to payments by hand, and returns the match_id.';

CREATE FUNCTION batchrecon.unmatch(match_id bigint, note text) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_unmatch';
COMMENT ON FUNCTION batchrecon.unmatch IS 'Undoes a hand match.';

-- The open ledger has no index on entry_id. Planned for the array's values, the search is one hashed scan.
CREATE FUNCTION batchrecon.entry_kinds(partner text, entry_ids bigint[]) RETURNS TABLE (entry_id bigint, kind text)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.id, found.kind
      FROM unnest(entry_ids) wanted (id)
      LEFT JOIN (SELECT e.entry_id, e.kind FROM batchrecon.ledger_entries e
                  WHERE e.entry_id = ANY (entry_ids) AND e.partner = coalesce(entry_kinds.partner, e.partner)) found
             ON found.entry_id = wanted.id;
END $$;
COMMENT ON FUNCTION batchrecon.entry_kinds IS 'Internal: the kind of each of these ledger rows, or NULL if it is not there.';

CREATE FUNCTION batchrecon.undo_broken_matches() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    matched bigint[] := ARRAY(SELECT unnest(entry_ids) FROM batchrecon.hand_matches WHERE undone_at IS NULL);
    gone bigint[];
BEGIN
    IF matched <> '{}' THEN
        gone := ARRAY(SELECT entry_id FROM batchrecon.entry_kinds(NULL, matched) WHERE kind IS NULL);
        PERFORM batchrecon.unmatch(match_id, 'One of its ledger rows was removed.')
           FROM batchrecon.hand_matches WHERE undone_at IS NULL AND entry_ids && gone;
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION batchrecon.undo_broken_matches IS 'Internal: undoes each hand match that has lost a ledger row.';

CREATE TRIGGER undo_broken_matches AFTER DELETE OR TRUNCATE ON batchrecon.ledger_entries
    EXECUTE FUNCTION batchrecon.undo_broken_matches();
COMMENT ON TRIGGER undo_broken_matches ON batchrecon.ledger_entries IS 'Voiding a row of a hand match undoes it.';

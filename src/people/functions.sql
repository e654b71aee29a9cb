CREATE FUNCTION batchrecon.assign(
    partner text, item_id text, owner text, note text DEFAULT NULL, due timestamptz DEFAULT NULL,
    discrepancy_id bigint DEFAULT NULL)
RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_assign';
COMMENT ON FUNCTION batchrecon.assign IS
    'Hands an item to another person. Name one that has no item_id by its discrepancy_id.';

CREATE FUNCTION batchrecon.sign_off(partner text, item_id text, note text, discrepancy_id bigint DEFAULT NULL)
RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_sign_off';
COMMENT ON FUNCTION batchrecon.sign_off IS
    'Accepts one discrepancy until its facts change, and returns its id. By item, also clears a contradiction.';

CREATE FUNCTION batchrecon.reopen(discrepancy_id bigint, note text) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_reopen';
COMMENT ON FUNCTION batchrecon.reopen IS 'Undoes a sign-off.';

-- Each part fits only one index, so that no plan reads all of a partner's discrepancies for every call.
CREATE FUNCTION batchrecon.open_discrepancies(of_partner text, item text, id bigint)
RETURNS SETOF batchrecon.differences LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM batchrecon.differences
     WHERE discrepancy_id = id AND closed_at IS NULL AND partner = of_partner AND (item_id = item) IS NOT FALSE
    UNION ALL
    SELECT * FROM batchrecon.differences
     WHERE id IS NULL AND standing AND closed_at IS NULL AND partner = of_partner AND item_id = item
    UNION ALL
    SELECT * FROM batchrecon.differences
     WHERE id IS NULL AND standing AND closed_at IS NULL AND partner = of_partner
       AND item_id IS NULL AND partner_reference = item
$$;
COMMENT ON FUNCTION batchrecon.open_discrepancies IS
    'Internal: the open discrepancy with this id, or else those of an item or of a reference with no item.';


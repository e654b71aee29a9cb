CREATE FUNCTION batchrecon.assign(
    partner text, item_id text, owner text, note text DEFAULT NULL, due timestamptz DEFAULT NULL,
    discrepancy_id bigint DEFAULT NULL)
RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_assign';
COMMENT ON FUNCTION batchrecon.assign IS
    'Hands an item to another person. Name one that has no item_id by its discrepancy_id.';

CREATE FUNCTION batchrecon.sign_off(partner text, item_id text, note text, discrepancy_id bigint DEFAULT NULL)
RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_sign_off';
COMMENT ON FUNCTION batchrecon.sign_off IS
    'Accepts an item''s differences until their facts change, and any contradiction on a finished payment.';


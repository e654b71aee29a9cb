CREATE FUNCTION batchrecon.record_response(
    batch_id uuid, http_status integer, body text DEFAULT NULL, headers jsonb DEFAULT NULL,
    only_listed boolean DEFAULT false)
RETURNS SETOF batchrecon.item_result
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'batchrecon_record_text_response';
COMMENT ON FUNCTION batchrecon.record_response(uuid, integer, text, jsonb, boolean) IS
    'Keeps a partner''s answer, and gives each item its own result. A NULL http_status means that none came.';

CREATE FUNCTION batchrecon.record_response(
    batch_id uuid, http_status integer, body bytea, headers jsonb DEFAULT NULL, only_listed boolean DEFAULT false)
RETURNS SETOF batchrecon.item_result
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'batchrecon_record_binary_response';
COMMENT ON FUNCTION batchrecon.record_response(uuid, integer, bytea, jsonb, boolean) IS
    'The same, for the bytes as they came, which need not be valid text.';

CREATE FUNCTION batchrecon.record_result(
    batch_id uuid, item_id text, outcome text, reason text DEFAULT NULL, partner_reference text DEFAULT NULL,
    result jsonb DEFAULT NULL, retry_after interval DEFAULT NULL, amount numeric DEFAULT NULL)
RETURNS SETOF batchrecon.item_result
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 1 AS 'MODULE_PATHNAME', 'batchrecon_record_result';
COMMENT ON FUNCTION batchrecon.record_result IS
    'Records an answer that the caller has read itself. A NULL item_id means every item.';

CREATE FUNCTION batchrecon.check_response_format(response_format jsonb, outcomes jsonb) RETURNS void
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_check_response_format';
COMMENT ON FUNCTION batchrecon.check_response_format IS 'Internal: refuses a bad description, naming the key.';

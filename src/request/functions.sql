CREATE FUNCTION batchrecon.request_payment(
    idempotency_key text, partner text, order_id text, amount numeric, currency text,
    payload jsonb DEFAULT NULL, claim boolean DEFAULT false)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_request_payment';
COMMENT ON FUNCTION batchrecon.request_payment(text, text, text, numeric, text, jsonb, boolean) IS
    'Creates the payment for a key, or returns the one that it already has.';

CREATE FUNCTION batchrecon.request_payment(
    idempotency_key text, partner text, order_id bigint, amount numeric, currency text,
    payload jsonb DEFAULT NULL, claim boolean DEFAULT false)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_request_payment_for_number';
COMMENT ON FUNCTION batchrecon.request_payment(text, text, bigint, numeric, text, jsonb, boolean) IS
    'The same, for an order that has a number.';

CREATE FUNCTION batchrecon.request_payments(
    partner text, idempotency_keys text[], order_ids text[], amounts numeric[], currencies text[],
    payloads jsonb[] DEFAULT NULL)
RETURNS SETOF batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_request_payments';
COMMENT ON FUNCTION batchrecon.request_payments IS 'Requests many payments: a row each, in input order.';

CREATE FUNCTION batchrecon.adopt_payments(
    partner text, idempotency_keys text[], order_ids text[], amounts numeric[], currencies text[],
    accepted_at timestamptz[] DEFAULT NULL, partner_reference text[] DEFAULT NULL, refund_of text[] DEFAULT NULL)
RETURNS SETOF batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_adopt_payments';
COMMENT ON FUNCTION batchrecon.adopt_payments IS 'Loads payments that were already made. They are never sent.';

CREATE FUNCTION batchrecon.refund_payment(
    idempotency_key text, refund_of text, amount numeric DEFAULT NULL,
    payload jsonb DEFAULT NULL, claim boolean DEFAULT false)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_refund_payment';
COMMENT ON FUNCTION batchrecon.refund_payment IS
    'Requests a refund of an accepted payment: this much, or all that is left.';

CREATE FUNCTION batchrecon.replace_payment(
    idempotency_key text, new_key text, amount numeric DEFAULT NULL, payload jsonb DEFAULT NULL,
    note text DEFAULT NULL, confirmed_not_paid boolean DEFAULT false, checked_at timestamptz DEFAULT NULL)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_replace_payment';
COMMENT ON FUNCTION batchrecon.replace_payment IS
    'Returns a linked payment with corrected data, for one that is surely not paid or has bounced.';

CREATE FUNCTION batchrecon.begin_request(
    idempotency_key text, parameters jsonb DEFAULT NULL, OUT replayed boolean, OUT result jsonb)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_begin_request';
COMMENT ON FUNCTION batchrecon.begin_request IS
    'Takes a key for the work of this transaction, or returns the result of the one that did it.';

CREATE FUNCTION batchrecon.finish_request(idempotency_key text, result jsonb DEFAULT NULL) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_finish_request';
COMMENT ON FUNCTION batchrecon.finish_request IS 'Stores what replays of begin_request() will return.';

CREATE FUNCTION batchrecon.payload_digest(payload jsonb) RETURNS bytea
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_payload_digest';
COMMENT ON FUNCTION batchrecon.payload_digest IS 'Internal: what replays are compared with once a payload is purged.';


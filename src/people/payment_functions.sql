CREATE FUNCTION batchrecon.resolve_payment(
    idempotency_key text, outcome text, note text, confirmed_not_paid boolean DEFAULT false,
    checked_at timestamptz DEFAULT NULL, partner_reference text DEFAULT NULL, result jsonb DEFAULT NULL,
    amount numeric DEFAULT NULL)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_resolve_payment';
COMMENT ON FUNCTION batchrecon.resolve_payment IS 'Records what a person or an inquiry established.';

CREATE FUNCTION batchrecon.cancel_payment(idempotency_key text, note text) RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_cancel_payment';
COMMENT ON FUNCTION batchrecon.cancel_payment IS 'Withdraws a payment that is surely not paid.';

CREATE FUNCTION batchrecon.record_inquiry(
    idempotency_key text, outcome text, checked_at timestamptz, partner_reference text DEFAULT NULL,
    result jsonb DEFAULT NULL, amount numeric DEFAULT NULL)
RETURNS text
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_record_inquiry';
COMMENT ON FUNCTION batchrecon.record_inquiry IS
    'Records what an application found on asking about its checkout at checked_at, and returns the status.';


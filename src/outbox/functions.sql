CREATE FUNCTION batchrecon.claim_batch(partner text, max_items integer DEFAULT 100)
RETURNS TABLE (batch_id uuid, send_by timestamptz, item_id text, attempt integer, order_id text, amount numeric,
               currency text, payload jsonb, refund_of text, refund_of_reference text)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'batchrecon_claim_batch';
COMMENT ON FUNCTION batchrecon.claim_batch IS
    'Leases the payments that are due. Commit, then send them once, not after send_by.';

CREATE FUNCTION batchrecon.record_webhook(
    item_id text, outcome text, reason text DEFAULT NULL, partner_reference text DEFAULT NULL,
    result jsonb DEFAULT NULL, OUT status text, OUT changed boolean)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_record_webhook';
COMMENT ON FUNCTION batchrecon.record_webhook IS 'Records news of an item that names no send.';

CREATE FUNCTION batchrecon.extend_lease(batch_id uuid, duration interval) RETURNS timestamptz
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_extend_lease';
COMMENT ON FUNCTION batchrecon.extend_lease IS 'Gives a sender at least this long from now to report.';

CREATE FUNCTION batchrecon.replace_payment(
    idempotency_key text, new_key text, amount numeric DEFAULT NULL, payload jsonb DEFAULT NULL,
    note text DEFAULT NULL)
RETURNS batchrecon.payment
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_replace_payment';
COMMENT ON FUNCTION batchrecon.replace_payment IS
    'Cancels a payment that is surely not paid, and returns a linked one with corrected data.';

CREATE FUNCTION batchrecon.paused_until(partner text) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_paused_until';
COMMENT ON FUNCTION batchrecon.paused_until IS 'Until when the partner''s answers, or their lack, hold back claims.';

CREATE FUNCTION batchrecon.resend_at(payment batchrecon.payment_requests) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_resend_at';
COMMENT ON FUNCTION batchrecon.resend_at IS 'Internal: when an unknown payment may be sent again, if ever.';


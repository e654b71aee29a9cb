CREATE FUNCTION batchrecon.claim_batch(partner text, max_items integer DEFAULT 100)
RETURNS TABLE (batch_id uuid, send_by timestamptz, item_id text, attempt integer, order_id text, amount numeric,
               currency text, payload jsonb, refund_of text, refund_of_reference text)
    LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 100 AS 'MODULE_PATHNAME', 'batchrecon_claim_batch';
COMMENT ON FUNCTION batchrecon.claim_batch IS
    'Leases the payments that are due. Commit, then send them once, not after send_by.';

CREATE FUNCTION batchrecon.record_webhook(
    item_id text, outcome text, reason text DEFAULT NULL, partner_reference text DEFAULT NULL,
    result jsonb DEFAULT NULL, amount numeric DEFAULT NULL, partner text DEFAULT NULL,
    OUT status text, OUT changed boolean)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_record_webhook';
COMMENT ON FUNCTION batchrecon.record_webhook IS 'Records a result for an item that names no send.';

CREATE FUNCTION batchrecon.record_return(
    item_id text, return_id text, amount numeric DEFAULT NULL, reversed boolean DEFAULT false,
    reason text DEFAULT NULL, partner text DEFAULT NULL, OUT status text, OUT changed boolean)
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_record_return';
COMMENT ON FUNCTION batchrecon.record_return IS
    'Records a chargeback, a bounced transfer or a failed refund, or that one was undone.';

CREATE FUNCTION batchrecon.extend_lease(batch_id uuid, duration interval) RETURNS timestamptz
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_extend_lease';
COMMENT ON FUNCTION batchrecon.extend_lease IS 'Gives a sender at least this long from now to report.';

CREATE FUNCTION batchrecon.paused_until(partner text) RETURNS timestamptz
    LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_paused_until';
COMMENT ON FUNCTION batchrecon.paused_until IS 'Until when the partner''s answers, or their lack, hold back claims.';

CREATE FUNCTION batchrecon.lift_pause(partner text) RETURNS void
LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
    UPDATE batchrecon.batches b SET paused_until = batchrecon.clock()
     WHERE b.partner = lift_pause.partner AND b.paused_until > batchrecon.clock();

    UPDATE batchrecon.batches SET pause_lifted = true
     WHERE batchrecon.paused_until(lift_pause.partner) IS NOT NULL
       AND batch_id = (SELECT batch_id FROM batchrecon.batches b
                        WHERE b.partner = lift_pause.partner AND NOT checkout AND claimed_at <= batchrecon.clock()
                        ORDER BY claimed_at DESC LIMIT 1);
$$;
COMMENT ON FUNCTION batchrecon.lift_pause IS 'Internal: ends a pause that answers, or their lack, have set.';

CREATE FUNCTION batchrecon.next_send_at(idempotency_key text) RETURNS timestamptz
    LANGUAGE c STABLE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_next_send_at';
COMMENT ON FUNCTION batchrecon.next_send_at IS 'Internal: when an unknown payment may be sent again, if ever.';


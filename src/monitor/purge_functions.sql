CREATE FUNCTION batchrecon.purge_history(
    older_than interval, OUT payloads bigint, OUT responses bigint, OUT retries bigint)
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cutoff timestamptz := batchrecon.clock() - older_than;
BEGIN
    IF older_than IS NULL OR older_than < '0' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'older_than must be an interval that is not negative';
    END IF;

    PERFORM batchrecon.guard_write();

    -- Lock out runs before locking any payment, as sign_off() does, so that the two cannot deadlock.
    LOCK batchrecon.runs IN SHARE ROW EXCLUSIVE MODE;

    -- A payment that another transaction has locked is left for the next purge.
    UPDATE batchrecon.payment_requests
       SET payload = NULL, payload_digest = batchrecon.payload_digest(payload)
     WHERE idempotency_key IN (
           SELECT idempotency_key FROM batchrecon.payment_requests
            WHERE queued_at IS NULL AND payload IS NOT NULL
              AND greatest(created_at, answered_at, accepted_at, returned_at) <= cutoff
              FOR NO KEY UPDATE SKIP LOCKED);
    GET DIAGNOSTICS payloads = ROW_COUNT;

    DELETE FROM batchrecon.responses r
     WHERE received_at <= cutoff
       AND NOT EXISTS (SELECT FROM batchrecon.attempts a JOIN batchrecon.payment_requests p USING (idempotency_key)
                        WHERE p.queued_at IS NOT NULL AND a.batch_id = r.batch_id);
    GET DIAGNOSTICS responses = ROW_COUNT;

    DELETE FROM batchrecon.retry_log l
     WHERE logged_at <= cutoff
       AND NOT EXISTS (SELECT FROM batchrecon.payment_requests p
                        WHERE p.queued_at IS NOT NULL AND p.idempotency_key = l.idempotency_key);
    GET DIAGNOSTICS retries = ROW_COUNT;
END $$;
COMMENT ON FUNCTION batchrecon.purge_history IS
    'Drops the payloads, raw answers and retry log of finished payments. Replays are still recognised and checked.';


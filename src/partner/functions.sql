CREATE FUNCTION batchrecon.list_orders(partner text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
BEGIN
    -- Requests read their partner's settings after they lock this table, so
    -- each is either seen here or lists its own order.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'one_per_order can be turned on only under READ COMMITTED';
    END IF;
    LOCK batchrecon.payment_requests IN SHARE MODE;

    INSERT INTO batchrecon.orders
    SELECT partner, order_id, array_agg(idempotency_key)
      FROM batchrecon.payment_requests
     WHERE partner = list_orders.partner AND refund_of IS NULL
     GROUP BY partner, order_id
        ON CONFLICT (partner, order_id) DO UPDATE SET keys = excluded.keys;
END $$;
COMMENT ON FUNCTION batchrecon.list_orders IS 'Internal: puts a partner''s earlier payments under one_per_order.';

-- NULL clears the four settings that may be empty, so their defaults are
-- values that nobody means, and stand for "not named".
CREATE FUNCTION batchrecon.set_partner(
    name            text,
    owner           text DEFAULT NULL,
    max_attempts    integer DEFAULT NULL,
    backoff         interval DEFAULT NULL,
    max_backoff     interval DEFAULT NULL,
    lease           interval DEFAULT NULL,
    dedupe_window   interval DEFAULT '-1000 years',
    stale_after     interval DEFAULT NULL,
    paused          boolean DEFAULT NULL,
    max_id_length   integer DEFAULT NULL,
    one_per_order   boolean DEFAULT NULL,
    outcomes        jsonb DEFAULT NULL,
    response_format jsonb DEFAULT '"unchanged"',
    ledger_format   jsonb DEFAULT '"unchanged"',
    settlement_days integer DEFAULT NULL,
    timezone        text DEFAULT NULL,
    reconcile_from  date DEFAULT 'infinity')
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    zone text;
    guarded boolean;
BEGIN
    PERFORM batchrecon.check_response_format(nullif(response_format, '"unchanged"'), outcomes);
    IF ledger_format <> '"unchanged"' THEN
        PERFORM batchrecon.check_ledger_format(ledger_format);
    END IF;

    IF timezone IS NOT NULL THEN
        -- Only names: PostgreSQL would read an offset such as '+09' as west of Greenwich.
        SELECT z.name INTO zone FROM pg_timezone_names z WHERE lower(z.name) = lower(timezone);
        IF NOT FOUND THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('timezone %L is not known', timezone),
                HINT = 'Use a name from pg_timezone_names, such as Asia/Seoul.';
        END IF;
    END IF;

    SELECT p.one_per_order INTO guarded FROM batchrecon.partners p WHERE p.name = name FOR UPDATE;
    IF NOT FOUND THEN
        IF owner IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('new partner %L needs an owner', name),
                HINT = 'Name the person who gets its leftovers: owner => ''...''.';
        END IF;
        INSERT INTO batchrecon.partners VALUES (name, owner) ON CONFLICT DO NOTHING;
    ELSIF one_per_order AND NOT guarded THEN
        PERFORM batchrecon.list_orders(name);
    END IF;

    UPDATE batchrecon.partners p SET
        owner           = coalesce(owner, p.owner),
        max_attempts    = coalesce(max_attempts, p.max_attempts),
        backoff         = coalesce(backoff, p.backoff),
        max_backoff     = coalesce(max_backoff, p.max_backoff),
        lease           = coalesce(lease, p.lease),
        stale_after     = coalesce(stale_after, p.stale_after),
        paused          = coalesce(paused, p.paused),
        max_id_length   = coalesce(max_id_length, p.max_id_length),
        one_per_order   = coalesce(one_per_order, p.one_per_order),
        outcomes        = coalesce(outcomes, p.outcomes),
        settlement_days = coalesce(settlement_days, p.settlement_days),
        timezone        = coalesce(zone, p.timezone),
        dedupe_window   = CASE dedupe_window WHEN '-1000 years' THEN p.dedupe_window ELSE dedupe_window END,
        response_format = CASE response_format WHEN '"unchanged"' THEN p.response_format ELSE response_format END,
        ledger_format   = CASE ledger_format WHEN '"unchanged"' THEN p.ledger_format ELSE ledger_format END,
        reconcile_from  = CASE reconcile_from WHEN 'infinity' THEN p.reconcile_from ELSE reconcile_from END
    WHERE p.name = name;
END $$;
COMMENT ON FUNCTION batchrecon.set_partner IS 'Creates a partner, or changes the settings that are named.';


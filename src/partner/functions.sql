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
       AND status NOT IN ('declined', 'cancelled', 'returned')
     GROUP BY partner, order_id
        ON CONFLICT (partner, order_id) DO UPDATE SET keys = excluded.keys;
END $$;
COMMENT ON FUNCTION batchrecon.list_orders IS 'Internal: puts a partner''s earlier payments under one_per_order.';

-- An interval's months, days and time each have a sign, and are added to a timestamp one after
-- another. So '-5000000 years 1800000001 days' is one day long, and yet overflows on the way.
CREATE FUNCTION batchrecon.one_signed(span interval) RETURNS interval
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN date_trunc('month', span) < '0' OR extract(day FROM span) < 0 OR span < date_trunc('day', span)
            THEN justify_interval(span) ELSE span END;
COMMENT ON FUNCTION batchrecon.one_signed IS 'Internal: the same length of time, with no parts that cancel each other.';

CREATE FUNCTION batchrecon.check_pays_into(gateway text, bank text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF bank = gateway THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('partner %s cannot pay into itself', batchrecon.quoted(gateway)),
            HINT = 'Name the partner whose ledger holds your bank statements.';
    END IF;
    IF NOT EXISTS (SELECT FROM batchrecon.partners WHERE name = bank) THEN
        RAISE undefined_object USING
            MESSAGE = format('partner %s does not exist', batchrecon.quoted(bank)),
            HINT = 'Create the bank with batchrecon.set_partner() before you name it in pays_into.';
    END IF;
END $$;
COMMENT ON FUNCTION batchrecon.check_pays_into IS 'Internal: refuses a pays_into that is not another partner.';

-- NULL clears the settings that may be empty, so their defaults are values
-- that nobody means, and stand for "not named".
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
    reconcile_from  date DEFAULT 'infinity',
    holidays        date[] DEFAULT '{infinity}',
    pays_into       text DEFAULT '',
    payout_days     integer DEFAULT NULL,
    notify          boolean DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET intervalstyle = postgres AS $$
#variable_conflict use_variable
DECLARE
    before batchrecon.partners;
    after batchrecon.partners;
    rule text;
BEGIN
    PERFORM batchrecon.guard_set_partner();
    IF name IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'name must not be null';
    END IF;
    PERFORM batchrecon.check_response_format(nullif(response_format, '"unchanged"'), outcomes);
    IF ledger_format <> '"unchanged"' THEN
        PERFORM batchrecon.check_ledger_format(ledger_format);
    END IF;
    IF pays_into <> '' THEN
        PERFORM batchrecon.check_pays_into(name, pays_into);
    END IF;

    SELECT * INTO before FROM batchrecon.partners p WHERE p.name = name FOR UPDATE;
    IF NOT FOUND THEN
        IF owner IS NULL THEN
            RAISE null_value_not_allowed USING
                MESSAGE = format('new partner %s needs an owner', batchrecon.quoted(name)),
                HINT = 'Name the person who gets its work items: owner => ''...''.';
        END IF;
        INSERT INTO batchrecon.partners VALUES (name, owner) ON CONFLICT DO NOTHING;
    ELSIF one_per_order AND NOT before.one_per_order THEN
        PERFORM batchrecon.list_orders(name);
    END IF;

    UPDATE batchrecon.partners p SET
        owner           = coalesce(owner, p.owner),
        max_attempts    = coalesce(max_attempts, p.max_attempts),
        backoff         = coalesce(backoff, p.backoff),
        max_backoff     = coalesce(max_backoff, p.max_backoff),
        lease           = coalesce(lease, p.lease),
        stale_after     = coalesce(batchrecon.one_signed(stale_after), p.stale_after),
        paused          = coalesce(paused, p.paused),
        max_id_length   = coalesce(max_id_length, p.max_id_length),
        one_per_order   = coalesce(one_per_order, p.one_per_order),
        outcomes        = coalesce(outcomes, p.outcomes),
        settlement_days = coalesce(settlement_days, p.settlement_days),
        timezone        = coalesce(batchrecon.checked_time_zone(timezone), p.timezone),
        payout_days     = coalesce(payout_days, p.payout_days),
        notify          = coalesce(notify, p.notify),
        dedupe_window   = CASE dedupe_window WHEN '-1000 years' THEN p.dedupe_window ELSE dedupe_window END,
        response_format = CASE response_format WHEN '"unchanged"' THEN p.response_format ELSE response_format END,
        ledger_format   = CASE ledger_format WHEN '"unchanged"' THEN p.ledger_format ELSE ledger_format END,
        reconcile_from  = CASE reconcile_from WHEN 'infinity' THEN p.reconcile_from ELSE reconcile_from END,
        pays_into       = CASE pays_into WHEN '' THEN p.pays_into ELSE pays_into END,
        holidays        = CASE holidays WHEN '{infinity}' THEN p.holidays
                                        ELSE ARRAY(SELECT DISTINCT unnest(holidays) ORDER BY 1) END
    WHERE p.name = name
    RETURNING * INTO after;

    IF NOT paused THEN
        PERFORM batchrecon.lift_pause(name);
    END IF;

    INSERT INTO batchrecon.partner_changes
    SELECT batchrecon.clock(), batchrecon.acting_role(), name, setting.key,
           nullif(to_jsonb(before) -> setting.key, 'null'), nullif(setting.value, 'null')
      FROM jsonb_each(to_jsonb(after) - 'name') setting
     WHERE setting.value <> coalesce(to_jsonb(before) -> setting.key, 'null');
EXCEPTION WHEN check_violation THEN
    -- PostgreSQL's own message would print the whole row, with its name unescaped.
    GET STACKED DIAGNOSTICS rule = CONSTRAINT_NAME;
    RAISE check_violation USING
        MESSAGE = format('a setting of partner %s violates check constraint "%s"', batchrecon.quoted(name), rule),
        CONSTRAINT = rule, SCHEMA = 'batchrecon', TABLE = 'partners';
END $$;
COMMENT ON FUNCTION batchrecon.set_partner IS 'Creates a partner, or changes the settings that are named.';


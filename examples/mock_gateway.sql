-- A card gateway inside the database, for docs/cards.md. Its answers and its report are shaped like Stripe's. It knows
-- nothing of batchrecon's tables. It keeps its balance in euros, at 0.90 for a dollar, and takes 2% of each charge.
CREATE SCHEMA mock_gateway;

CREATE TABLE mock_gateway.intents (
    id       text PRIMARY KEY,
    item_id  text,
    amount   numeric,
    received numeric DEFAULT 0,
    currency text,
    status   text
);

CREATE TABLE mock_gateway.balance_transactions (
    number         integer GENERATED ALWAYS AS IDENTITY,
    created        timestamptz DEFAULT batchrecon.clock(),
    category       text,
    source_id      text,
    intent_id      text,
    refund_item_id text,
    amount         numeric,  -- in the customer's currency
    gross          numeric,  -- in euros, as is the fee
    fee            numeric,
    payout_id      text
);

CREATE PROCEDURE mock_gateway.book(category text, source_id text, intent_id text, amount numeric,
                                   fee_rate numeric DEFAULT 0, refund_item_id text DEFAULT NULL) LANGUAGE sql AS $$
    INSERT INTO mock_gateway.balance_transactions (category, source_id, intent_id, refund_item_id, amount, gross, fee)
    SELECT category, source_id, intent_id, refund_item_id, round(book.amount, 2), gross, round(gross * fee_rate, 2)
      FROM mock_gateway.intents, round(book.amount * CASE currency WHEN 'usd' THEN 0.90 ELSE 1 END, 2) gross
     WHERE id = intent_id
$$;

-- The PaymentIntent, as the API and the webhooks give it. Amounts are in cents.
CREATE FUNCTION mock_gateway.intent(id text) RETURNS text LANGUAGE sql AS $$
    SELECT json_build_object('id', id, 'object', 'payment_intent', 'status', status, 'currency', currency,
                             'amount', (amount * 100)::bigint, 'amount_received', (received * 100)::bigint,
                             'metadata', json_build_object('item_id', item_id))::text
      FROM mock_gateway.intents i WHERE i.id = intent.id
$$;

-- Takes the money: all of it, or a part. A part is booked as the whole, less a reversal.
CREATE FUNCTION mock_gateway.capture(id text, amount numeric DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    intent mock_gateway.intents;
BEGIN
    UPDATE mock_gateway.intents i SET status = 'succeeded', received = coalesce(capture.amount, i.amount)
     WHERE i.id = capture.id RETURNING * INTO STRICT intent;
    CALL mock_gateway.book('charge', replace(id, 'pi_', 'ch_'), id, intent.amount,
                           0.02 * intent.received / intent.amount);
    IF intent.received < intent.amount THEN
        CALL mock_gateway.book('partial_capture_reversal', replace(id, 'pi_', 're_rest_'), id,
                               intent.received - intent.amount);
    END IF;
    RETURN mock_gateway.intent(id);
END $$;

-- A payment is captured at once, unless its card needs authentication or it asks for a hold.
CREATE FUNCTION mock_gateway.pay(item_id text, amount numeric, currency text,
                                 authenticate boolean DEFAULT false, hold boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    id text := 'pi_' || (SELECT count(*) + 1 FROM mock_gateway.intents);
BEGIN
    INSERT INTO mock_gateway.intents (id, item_id, amount, currency, status)
    VALUES (id, item_id, amount, lower(currency), CASE WHEN hold THEN 'requires_capture' ELSE 'requires_action' END);
    RETURN CASE WHEN authenticate OR hold THEN mock_gateway.intent(id) ELSE mock_gateway.capture(id) END;
END $$;

-- The customer passes 3-D Secure.
CREATE FUNCTION mock_gateway.authenticate(id text) RETURNS text LANGUAGE sql AS $$ SELECT mock_gateway.capture(id) $$;

CREATE FUNCTION mock_gateway.refund(item_id text, intent_id text, amount numeric) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    id text := 're_' || (SELECT count(*) + 1 FROM mock_gateway.balance_transactions WHERE category = 'refund');
BEGIN
    CALL mock_gateway.book('refund', id, intent_id, -amount, refund_item_id => item_id);
    RETURN json_build_object('id', id, 'object', 'refund', 'status', 'succeeded', 'payment_intent', intent_id,
                             'amount', (amount * 100)::bigint,
                             'currency', mock_gateway.intent(intent_id)::json -> 'currency',
                             'metadata', json_build_object('item_id', item_id));
END $$;

-- The card's bank sends a refund back.
CREATE PROCEDURE mock_gateway.fail_refund(id text) LANGUAGE plpgsql AS $$
DECLARE
    refund mock_gateway.balance_transactions;
BEGIN
    SELECT * INTO STRICT refund FROM mock_gateway.balance_transactions WHERE source_id = id;
    CALL mock_gateway.book('refund_failure', id, refund.intent_id, -refund.amount, 0, refund.refund_item_id);
END $$;

-- The amount is withheld, and the dispute costs 15 euros whatever becomes of it.
CREATE PROCEDURE mock_gateway.dispute(id text, intent_id text, amount numeric) LANGUAGE plpgsql AS $$
BEGIN
    CALL mock_gateway.book('dispute', id, intent_id, -amount);
    UPDATE mock_gateway.balance_transactions SET fee = 15.00 WHERE source_id = id;
END $$;

CREATE PROCEDURE mock_gateway.win_dispute(id text) LANGUAGE plpgsql AS $$
DECLARE
    dispute mock_gateway.balance_transactions;
BEGIN
    SELECT * INTO STRICT dispute FROM mock_gateway.balance_transactions WHERE source_id = id;
    CALL mock_gateway.book('dispute_reversal', id, dispute.intent_id, -dispute.amount);
END $$;

-- Takes its monthly fee of 10 euros, and transfers the rest of the balance to the bank of mock_bank.sql.
CREATE PROCEDURE mock_gateway.pay_out(id text) LANGUAGE plpgsql AS $$
DECLARE
    balance numeric;
BEGIN
    INSERT INTO mock_gateway.balance_transactions (category, gross, fee) VALUES ('fee', -10.00, 0.00);
    SELECT sum(gross - fee) INTO balance FROM mock_gateway.balance_transactions;
    INSERT INTO mock_gateway.balance_transactions (category, source_id, gross, fee)
    VALUES ('payout', id, -balance, 0.00);
    UPDATE mock_gateway.balance_transactions SET payout_id = id WHERE payout_id IS NULL;
    CALL mock_bank.receive(balance, 'EUR', 'GATEWAY PAYOUT ' || id);
END $$;

-- The itemized report of everything that it has booked.
CREATE FUNCTION mock_gateway.report() RETURNS bytea LANGUAGE sql AS $$
    SELECT convert_to(
        'balance_transaction_id,created_utc,currency,gross,fee,net,reporting_category,source_id,payment_intent_id,'
        'customer_facing_amount,customer_facing_currency,automatic_payout_id,'
        'payment_metadata[item_id],refund_metadata[item_id]' || E'\n' ||
        string_agg(format(E'txn_%s,%s,eur,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s\n',
                          number, to_char(created AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), gross, fee, gross - fee,
                          category, source_id, intent_id, t.amount, currency, payout_id, item_id, refund_item_id),
                   '' ORDER BY number), 'UTF8')
      FROM mock_gateway.balance_transactions t LEFT JOIN mock_gateway.intents ON id = intent_id
$$;

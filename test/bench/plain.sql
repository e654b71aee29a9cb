-- The peer to beat: what a careful engineer writes in SQL and PL/pgSQL for the same job.
-- Benchmarks may make it faster, never slower.

CREATE SCHEMA plain;

CREATE TABLE plain.payments (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    idempotency_key text COLLATE "C" NOT NULL UNIQUE,
    order_id        text NOT NULL,
    amount          numeric NOT NULL CHECK (amount > 0),
    currency        text NOT NULL,
    partner         text NOT NULL,
    payload         jsonb,
    status          text NOT NULL DEFAULT 'pending',
    attempts        integer NOT NULL DEFAULT 0,
    reason          text,
    due_at          timestamptz DEFAULT now(),
    created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON plain.payments (partner, due_at) WHERE status = 'pending';

CREATE TABLE plain.attempts (
    payment_id  bigint NOT NULL,
    attempt     integer NOT NULL,
    status      text NOT NULL,
    reason      text,
    recorded_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (payment_id, attempt)
);

-- Fastest for new keys.
CREATE FUNCTION plain.request_insert_first(k text, o text, a numeric, c text, p text)
RETURNS plain.payments LANGUAGE plpgsql AS $$
DECLARE
    r plain.payments;
BEGIN
    INSERT INTO plain.payments (idempotency_key, order_id, amount, currency, partner)
    VALUES (k, o, a, c, p)
    ON CONFLICT (idempotency_key) DO NOTHING
    RETURNING * INTO r;
    IF NOT FOUND THEN
        SELECT * INTO STRICT r FROM plain.payments WHERE idempotency_key = k;
        IF (r.order_id, r.amount, r.currency, r.partner) IS DISTINCT FROM (o, a, c, p) THEN
            RAISE 'key % was used for another request', k;
        END IF;
    END IF;
    RETURN r;
END $$;

-- Fastest for replays.
CREATE FUNCTION plain.request_lookup_first(k text, o text, a numeric, c text, p text)
RETURNS plain.payments LANGUAGE plpgsql AS $$
DECLARE
    r plain.payments;
BEGIN
    SELECT * INTO r FROM plain.payments WHERE idempotency_key = k;
    IF NOT FOUND THEN
        RETURN plain.request_insert_first(k, o, a, c, p);
    END IF;
    IF (r.order_id, r.amount, r.currency, r.partner) IS DISTINCT FROM (o, a, c, p) THEN
        RAISE 'key % was used for another request', k;
    END IF;
    RETURN r;
END $$;

-- Returns only the new rows, so it does less than request_payments().
CREATE FUNCTION plain.request_many(k text[], o text[], a numeric[], c text[], p text)
RETURNS SETOF plain.payments LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    INSERT INTO plain.payments (idempotency_key, order_id, amount, currency, partner)
    SELECT u.*, p FROM unnest(k, o, a, c) AS u
    ON CONFLICT (idempotency_key) DO NOTHING
    RETURNING *;
END $$;

CREATE FUNCTION plain.claim(p text, n integer)
RETURNS SETOF plain.payments LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN QUERY
    UPDATE plain.payments
       SET status = 'in_flight', attempts = attempts + 1, due_at = now() + interval '5 minutes'
     WHERE ctid = ANY (ARRAY(
               SELECT ctid FROM plain.payments
                WHERE partner = p AND status = 'pending' AND due_at <= now()
                ORDER BY due_at LIMIT n FOR UPDATE SKIP LOCKED))
    RETURNING *;
END $$;

CREATE FUNCTION plain.record(body jsonb)
RETURNS SETOF plain.payments LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    WITH updated AS (
        UPDATE plain.payments p
           SET status = CASE WHEN r.status = 'accepted' OR r.reason = 'duplicate' THEN 'accepted'
                             WHEN r.reason = 'rate_limited' AND p.attempts < 5 THEN 'pending'
                             ELSE 'needs_fix' END,
               reason = r.reason,
               due_at = CASE WHEN r.reason = 'rate_limited' THEN now() + interval '1 second' END
          FROM jsonb_to_recordset(body -> 'results') AS r(item_id text, status text, reason text)
         WHERE p.idempotency_key = r.item_id AND p.status = 'in_flight'
        RETURNING p.*
    ), logged AS (
        INSERT INTO plain.attempts (payment_id, attempt, status, reason)
        SELECT id, attempts, status, reason FROM updated
    )
    SELECT * FROM updated;
END $$;

-- A checkout: the caller that gets a row back may send it.
CREATE FUNCTION plain.checkout(k text, o text, a numeric, c text, p text)
RETURNS plain.payments LANGUAGE plpgsql AS $$
DECLARE
    r plain.payments;
BEGIN
    INSERT INTO plain.payments (idempotency_key, order_id, amount, currency, partner, status, attempts, due_at)
    VALUES (k, o, a, c, p, 'in_flight', 1, now() + interval '5 minutes')
    ON CONFLICT (idempotency_key) DO NOTHING
    RETURNING * INTO r;
    IF NOT FOUND THEN
        RETURN plain.request_lookup_first(k, o, a, c, p);
    END IF;
    RETURN r;
END $$;

CREATE FUNCTION plain.finish_checkout(k text, outcome text, why text)
RETURNS plain.payments LANGUAGE plpgsql AS $$
DECLARE
    r plain.payments;
BEGIN
    UPDATE plain.payments SET status = outcome, reason = why, due_at = NULL
     WHERE idempotency_key = k AND status = 'in_flight'
    RETURNING * INTO STRICT r;
    INSERT INTO plain.attempts (payment_id, attempt, status, reason) VALUES (r.id, r.attempts, outcome, why);
    RETURN r;
END $$;

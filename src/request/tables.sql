CREATE TYPE batchrecon.payment AS (
    idempotency_key   text,
    partner           text,
    order_id          text,
    amount            numeric,
    currency          text,
    status            text,
    attempts          integer,
    reason            text,
    partner_reference text,
    result            jsonb,
    created_at        timestamptz,
    replayed          boolean,
    batch_id          uuid,
    send_by           timestamptz
);
COMMENT ON TYPE batchrecon.payment IS
    'The reply to a request. Only a caller that may send the payment now gets a batch_id.';

CREATE TABLE batchrecon.work_requests (
    idempotency_key text COLLATE "C" PRIMARY KEY,
    parameters      jsonb,
    created_at      timestamptz NOT NULL,
    finished        boolean NOT NULL DEFAULT false,
    result          jsonb
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.work_requests', '');
COMMENT ON TABLE batchrecon.work_requests IS 'The keys of begin_request(), kept for good.';


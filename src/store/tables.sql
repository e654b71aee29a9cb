CREATE TYPE batchrecon.send AS (
    batch_id    uuid,
    attempt     integer,
    claimed_at  timestamptz,
    lease_until timestamptz,
    answered_at timestamptz,
    outcome     text,
    reason      text,
    in_doubt    boolean
);
COMMENT ON TYPE batchrecon.send IS
    'One send of a payment. Without a batch_id, it stands for whatever a recovery may have lost.';

-- One row holds a payment's whole state, so that one row lock guards it.
--
-- A claim changes no indexed column, and the fillfactor leaves it room on the
-- page, so it writes no index entry. What reconciliation reads comes first.
CREATE TABLE batchrecon.payment_requests (
    idempotency_key   text COLLATE "C" PRIMARY KEY,
    partner           text COLLATE "C" NOT NULL,
    amount            numeric NOT NULL,
    currency          text COLLATE "C" NOT NULL,
    status            text COLLATE "C" NOT NULL,
    partner_reference text COLLATE "C",
    refund_of         text COLLATE "C",
    reason            text,
    accepted_at       timestamptz,
    returned_at       timestamptz,
    created_at        timestamptz NOT NULL,
    queued_at         timestamptz,
    next_attempt_at   timestamptz,

    -- The latest send, laid out flat because most payments have no other.
    claimed_at        timestamptz,
    lease_until       timestamptz,
    answered_at       timestamptz,
    batch_id          uuid,
    attempt           integer,
    in_doubt          boolean,
    outcome           text,
    send_reason       text,

    order_id          text COLLATE "C" NOT NULL,
    origin            "char" NOT NULL,
    attempts          integer NOT NULL,
    attempts_before   integer,
    inferred          boolean,
    takes_rest        boolean,
    contradiction     text,
    replaces          text COLLATE "C",
    replaced_by       text COLLATE "C",
    refunds           text[] COLLATE "C",
    earlier_sends     batchrecon.send[],
    payload           jsonb,
    payload_digest    bytea,
    result            jsonb
) WITH (fillfactor = 37);
CREATE INDEX payment_requests_queue ON batchrecon.payment_requests (partner, queued_at)
    WHERE queued_at IS NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.payment_requests', '');
COMMENT ON TABLE batchrecon.payment_requests IS
    'One row a payment or refund, kept for good. Read it through outbox and attempts.';
COMMENT ON COLUMN batchrecon.payment_requests.amount IS 'Negative for a refund.';
COMMENT ON COLUMN batchrecon.payment_requests.status IS
    'As last written: in_flight past lease_until means unknown.';
COMMENT ON COLUMN batchrecon.payment_requests.accepted_at IS 'Set if, and only if, accepted or returned.';
COMMENT ON COLUMN batchrecon.payment_requests.queued_at IS
    'Its place in the queue; infinity while claim_batch() has no use for it; NULL once finished and uncontradicted.';
COMMENT ON COLUMN batchrecon.payment_requests.next_attempt_at IS 'Set while it waits out a backoff.';
COMMENT ON COLUMN batchrecon.payment_requests.origin IS 'q queued, c checkout, a adopted.';
COMMENT ON COLUMN batchrecon.payment_requests.attempts_before IS 'Attempts made before a person last granted more.';
COMMENT ON COLUMN batchrecon.payment_requests.inferred IS 'Accepted only because the partner called it a duplicate.';
COMMENT ON COLUMN batchrecon.payment_requests.takes_rest IS 'A refund that was requested without an amount.';
COMMENT ON COLUMN batchrecon.payment_requests.contradiction IS 'Why a person must look, whatever the status.';
COMMENT ON COLUMN batchrecon.payment_requests.payload_digest IS 'Stands in for a purged payload.';

-- Kept only for partners with one_per_order. The row is also the order's lock.
CREATE TABLE batchrecon.orders (
    partner  text COLLATE "C",
    order_id text COLLATE "C",
    keys     text[] COLLATE "C" NOT NULL,
    CONSTRAINT one_per_order PRIMARY KEY (partner, order_id)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.orders', '');
COMMENT ON TABLE batchrecon.orders IS 'Every payment that was requested for an order.';

CREATE TABLE batchrecon.batches (
    batch_id         uuid PRIMARY KEY,
    claimed_at       timestamptz NOT NULL,
    send_by          timestamptz NOT NULL,
    lease_until      timestamptz NOT NULL,
    answered_at      timestamptz,
    paused_until     timestamptz,
    bookmark         timestamptz,
    bookmark_expires timestamptz,
    checkout         boolean NOT NULL,
    heard            boolean NOT NULL DEFAULT false,
    partner          text COLLATE "C" NOT NULL,
    item_ids         text[] COLLATE "C" NOT NULL
) WITH (fillfactor = 70);
ALTER TABLE batchrecon.batches ALTER item_ids SET STORAGE EXTERNAL;
CREATE INDEX batches_claims ON batchrecon.batches (partner, claimed_at) WHERE NOT checkout;
CREATE INDEX batches_pauses ON batchrecon.batches (partner, paused_until) WHERE paused_until IS NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.batches', '');
COMMENT ON TABLE batchrecon.batches IS 'One row a send, with its items in the order in which they were handed out.';
COMMENT ON COLUMN batchrecon.batches.answered_at IS 'When the sender first reported, even if only a timeout.';
COMMENT ON COLUMN batchrecon.batches.heard IS 'Some report said more than unknown.';
COMMENT ON COLUMN batchrecon.batches.paused_until IS 'Its answer holds back all of the partner''s claims until then.';
COMMENT ON COLUMN batchrecon.batches.bookmark IS 'Where in the queue the next claim may start.';

CREATE TABLE batchrecon.actions (
    done_at    timestamptz NOT NULL,
    done_by    text NOT NULL,
    action     text NOT NULL,
    partner    text COLLATE "C" NOT NULL,
    item_id    text COLLATE "C",
    outcome    text,
    note       text,
    checked_at timestamptz,
    discrepancy_id bigint
);
CREATE INDEX actions_item ON batchrecon.actions (item_id);
ALTER TABLE batchrecon.actions REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.actions', '');
COMMENT ON TABLE batchrecon.actions IS 'What people did to items: who, when and why.';

-- Unlogged and not dumped: without it, the next run of the reconciliation is a full one.
CREATE UNLOGGED TABLE batchrecon.changed_payments (
    partner        text COLLATE "C" NOT NULL,
    keys           text[] COLLATE "C" NOT NULL,
    moves          bytea NOT NULL,
    old_references text[] COLLATE "C"
);
ALTER TABLE batchrecon.changed_payments ALTER keys SET STORAGE EXTERNAL, ALTER moves SET STORAGE EXTERNAL;
COMMENT ON COLUMN batchrecon.changed_payments.moves IS 'Two bytes for each key: its status before, and after.';
COMMENT ON TABLE batchrecon.changed_payments IS
    'Rebuildable: payments that reached or left a final status, or got a reference, since the last run.';


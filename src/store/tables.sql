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
    'Only for loading a dump of version 0.1.0, which kept a payment''s earlier sends in an array.';

-- A payment's row lock also guards its rows in earlier_sends and messages.
--
-- A claim changes no indexed column, and the fillfactor leaves it room on the
-- page, so it writes no index entry. Zero and false are stored as NULL.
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
    result            jsonb,

    stated_amount     numeric,
    resolved_amount   numeric,
    return_sum        numeric,
    returned_in_full  boolean,
    returned_amount   numeric,
    disproved_through bigint,
    refund_count      integer,
    first_claimed_at  timestamptz,
    sends_before      integer,
    closed_sends      integer,
    for_whole_batch   boolean,
    also_refused      boolean,
    overruled         boolean
) WITH (fillfactor = 37);
CREATE INDEX payment_requests_queue ON batchrecon.payment_requests (partner, queued_at)
    WHERE queued_at IS NOT NULL;
CREATE INDEX payment_requests_refunds ON batchrecon.payment_requests (refund_of) WHERE refund_of IS NOT NULL;
CREATE INDEX payment_requests_accepted ON batchrecon.payment_requests (partner, accepted_at)
    WHERE accepted_at IS NOT NULL;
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
COMMENT ON COLUMN batchrecon.payment_requests.refunds IS 'Only for loading a dump of version 0.1.0.';
COMMENT ON COLUMN batchrecon.payment_requests.earlier_sends IS 'Only for loading a dump of version 0.1.0.';
COMMENT ON COLUMN batchrecon.payment_requests.stated_amount IS 'The most that the partner has said it captured.';
COMMENT ON COLUMN batchrecon.payment_requests.resolved_amount IS 'What a person says was captured.';
COMMENT ON COLUMN batchrecon.payment_requests.return_sum IS
    'The stated amounts of the returns that stand. NULL until record_return() is called.';
COMMENT ON COLUMN batchrecon.payment_requests.returned_in_full IS 'A return without an amount stands.';
COMMENT ON COLUMN batchrecon.payment_requests.disproved_through IS
    'A person called it not paid, so no ledger row with an entry_id up to this proves it.';
COMMENT ON COLUMN batchrecon.payment_requests.first_claimed_at IS 'NULL while it is claimed_at.';
COMMENT ON COLUMN batchrecon.payment_requests.sends_before IS 'How many rows it has in earlier_sends.';
COMMENT ON COLUMN batchrecon.payment_requests.closed_sends IS
    'So many of its first sends were each refused before the next, and are read only for a late answer to one.';

CREATE TABLE batchrecon.earlier_sends (
    item_id         text COLLATE "C",
    number          integer,
    attempt         integer,
    batch_id        uuid,
    claimed_at      timestamptz NOT NULL,
    lease_until     timestamptz NOT NULL,
    answered_at     timestamptz,
    outcome         text,
    reason          text,
    in_doubt        boolean,
    for_whole_batch boolean,
    also_refused    boolean,
    overruled       boolean,
    PRIMARY KEY (item_id, number)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.earlier_sends', '');
COMMENT ON TABLE batchrecon.earlier_sends IS 'Every send of a payment but its latest. Read it through attempts.';
COMMENT ON COLUMN batchrecon.earlier_sends.batch_id IS
    'NULL in a row that stands for whatever a recovery may have lost.';
COMMENT ON COLUMN batchrecon.earlier_sends.for_whole_batch IS
    'The outcome was said of the batch, not of this item alone.';
COMMENT ON COLUMN batchrecon.earlier_sends.also_refused IS 'The partner gave both a success and a refusal.';
COMMENT ON COLUMN batchrecon.earlier_sends.overruled IS 'A person has since established that it did not pay.';

CREATE TABLE batchrecon.messages (
    received_at       timestamptz NOT NULL,
    item_id           text COLLATE "C" NOT NULL,
    source            text NOT NULL,
    batch_id          uuid,
    return_id         text COLLATE "C",
    outcome           text,
    reason            text,
    partner_reference text COLLATE "C",
    amount            numeric,
    result            jsonb
);
CREATE INDEX messages_item ON batchrecon.messages (item_id);
ALTER TABLE batchrecon.messages REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.messages', '');
COMMENT ON TABLE batchrecon.messages IS
    'Each different thing that a partner has said of an item, except an answer that its send still shows.';
COMMENT ON COLUMN batchrecon.messages.source IS 'answer, webhook, return or reversal.';
COMMENT ON COLUMN batchrecon.messages.amount IS 'As stated, so positive: the total captured, or what was returned.';

-- Kept only for partners with one_per_order. The row is also the order's lock.
CREATE TABLE batchrecon.orders (
    partner  text COLLATE "C",
    order_id text COLLATE "C",
    keys     text[] COLLATE "C" NOT NULL,
    CONSTRAINT one_per_order PRIMARY KEY (partner, order_id)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.orders', '');
COMMENT ON TABLE batchrecon.orders IS 'The payments of an order that were live when it was last locked.';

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
    item_ids         text[] COLLATE "C" NOT NULL,
    skipped          boolean,
    pause_lifted     boolean,
    reason           text,
    bookmark_gaps    timestamptz[]
) WITH (fillfactor = 70);
ALTER TABLE batchrecon.batches ALTER item_ids SET STORAGE EXTERNAL;
CREATE INDEX batches_claims ON batchrecon.batches (partner, checkout, claimed_at);
CREATE INDEX batches_pauses ON batchrecon.batches (partner, paused_until) WHERE paused_until IS NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.batches', '');
COMMENT ON TABLE batchrecon.batches IS 'One row a send, with its items in the order in which they were handed out.';
COMMENT ON COLUMN batchrecon.batches.answered_at IS 'When the sender first reported, even if only a timeout.';
COMMENT ON COLUMN batchrecon.batches.heard IS 'Some report said more than unknown.';
COMMENT ON COLUMN batchrecon.batches.paused_until IS 'Its answer holds back all of the partner''s claims until then.';
COMMENT ON COLUMN batchrecon.batches.bookmark IS 'Where in the queue the next claim may start.';
COMMENT ON COLUMN batchrecon.batches.bookmark_gaps IS
    'When to look again at what other transactions held before the bookmark, then the two ends of each such gap.';
COMMENT ON COLUMN batchrecon.batches.skipped IS 'It was heard, but no report said more than skipped.';
COMMENT ON COLUMN batchrecon.batches.pause_lifted IS
    'An operator ended the pause, so earlier silence no longer counts.';
COMMENT ON COLUMN batchrecon.batches.reason IS 'Why it was skipped or unanswered.';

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
COMMENT ON COLUMN batchrecon.actions.checked_at IS
    'When the inquiry began. For hold_after_recovery, the latest time that it found on a request or a resolution.';


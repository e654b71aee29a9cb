CREATE SEQUENCE batchrecon.run_ids;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.run_ids', '');
COMMENT ON SEQUENCE batchrecon.run_ids IS 'One number for each call of run_reconciliation().';

CREATE TABLE batchrecon.runs (
    partner        text COLLATE "C",
    run_id         bigint,
    ran_at         timestamptz NOT NULL,
    opened         bigint NOT NULL,
    carried        bigint NOT NULL,
    closed         bigint NOT NULL,
    ok             boolean NOT NULL,
    ledger_reaches date,
    contradictions bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (partner, run_id)
);
CREATE INDEX runs_by_id ON batchrecon.runs (run_id);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.runs', '');
COMMENT ON TABLE batchrecon.runs IS 'Each run''s result for each partner. Read it through reconciliation_runs.';

CREATE TYPE batchrecon.finding AS (
    partner           text COLLATE "C",
    item_id           text COLLATE "C",
    kind              text COLLATE "C",
    currency          text COLLATE "C",
    outbox_count      bigint,
    outbox_amount     numeric,
    ledger_count      bigint,
    ledger_amount     numeric,
    status            text COLLATE "C",
    entry_kind        text COLLATE "C",
    partner_reference text COLLATE "C",
    booked_on         date,
    due_on            date,
    entry_ids         bigint[]
);
COMMENT ON TYPE batchrecon.finding IS 'Internal: a row of reconcile(), as a run hands it over.';

CREATE TABLE batchrecon.differences (
    discrepancy_id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    partner           text COLLATE "C" NOT NULL,
    item_id           text COLLATE "C",
    kind              text COLLATE "C" NOT NULL,
    currency          text COLLATE "C",
    outbox_count      bigint,
    outbox_amount     numeric,
    ledger_count      bigint,
    ledger_amount     numeric,
    status            text COLLATE "C",
    entry_kind        text COLLATE "C",
    partner_reference text COLLATE "C",
    booked_on         date,
    due_on            date,
    identity          text COLLATE "C" NOT NULL,
    standing          boolean NOT NULL DEFAULT true,
    first_seen        timestamptz NOT NULL,
    opened_run        bigint NOT NULL,
    closed_at         timestamptz,
    closed_run        bigint,
    signed_off_by     text,
    note              text,
    owner             text,
    due               timestamptz,
    entry_ids         bigint[],
    detail            text,
    open_since        timestamptz,
    ended_run         bigint
);
CREATE INDEX differences_standing ON batchrecon.differences (partner, item_id, partner_reference) WHERE standing;
CREATE INDEX differences_ended_by_run ON batchrecon.differences (coalesce(ended_run, closed_run)) WHERE NOT standing;
CREATE INDEX differences_ended_by_item ON batchrecon.differences (item_id) WHERE NOT standing AND item_id IS NOT NULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.differences', '');
SELECT pg_catalog.pg_extension_config_dump('batchrecon.differences_discrepancy_id_seq', '');
COMMENT ON TABLE batchrecon.differences IS 'Every discrepancy there has been. Read it through discrepancies.';
COMMENT ON COLUMN batchrecon.differences.identity IS 'What makes it the same one from run to run.';
COMMENT ON COLUMN batchrecon.differences.standing IS 'The last run found it, open or signed off.';
COMMENT ON COLUMN batchrecon.differences.owner IS 'Set by assign() where there is no item_id to assign.';
COMMENT ON COLUMN batchrecon.differences.open_since IS
    'Set if its item already had an open discrepancy: the time from which that one aged.';
COMMENT ON COLUMN batchrecon.differences.ended_run IS 'The run after which it was no longer standing.';


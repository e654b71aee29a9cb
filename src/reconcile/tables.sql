CREATE TYPE batchrecon.total AS (
    partner           text,
    currency          text,
    outbox_count      bigint,
    outbox_amount     numeric,
    ledger_count      bigint,
    ledger_amount     numeric,
    balanced          boolean,
    differences       bigint,
    in_transit_count  bigint,
    in_transit_amount numeric,
    failed_count      bigint,
    failed_amount     numeric,
    waiting_count     bigint,
    waiting_amount    numeric,
    other_count       bigint,
    other_amount      numeric
);
COMMENT ON TYPE batchrecon.total IS 'Both sides'' counts and sums for one partner and currency.';

CREATE TABLE batchrecon.run_totals (
    run_id bigint,
    LIKE batchrecon.total,
    PRIMARY KEY (run_id, partner, currency)
);
ALTER TABLE batchrecon.run_totals ALTER partner TYPE text COLLATE "C";
SELECT pg_catalog.pg_extension_config_dump('batchrecon.run_totals', '');
COMMENT ON TABLE batchrecon.run_totals IS 'reconcile_totals() at each run. Read it through reconciliation_runs.';

-- The baseline, which baseline.c explains. Without it, the next run is a full one.

CREATE UNLOGGED TABLE batchrecon.baselines (
    partner        text COLLATE "C" PRIMARY KEY,
    timezone       text NOT NULL,
    reconcile_from date,
    files          oid[] NOT NULL,
    imports        bigint[] NOT NULL
);
COMMENT ON TABLE batchrecon.baselines IS 'Rebuildable: what each partner''s baseline was built with, and has taken in.';

CREATE UNLOGGED TABLE batchrecon.changed_entries (
    partner           text COLLATE "C" NOT NULL,
    item_id           text COLLATE "C",
    partner_reference text COLLATE "C",
    kind              text COLLATE "C",
    amount            numeric,
    currency          text COLLATE "C",
    booked_on         date,
    copies            integer NOT NULL,
    import_id         bigint
);
COMMENT ON TABLE batchrecon.changed_entries IS
    'Rebuildable: rows that entered (1) or left (-1) the ledger since the last run; 0 voids the baseline.';

CREATE UNLOGGED TABLE batchrecon.baseline_entries (
    id_hash        bigint,
    reference_hash bigint,
    LIKE batchrecon.changed_entries
);
ALTER TABLE batchrecon.baseline_entries DROP import_id;
CREATE INDEX baseline_entries_id ON batchrecon.baseline_entries (id_hash) WHERE id_hash IS NOT NULL;
CREATE INDEX baseline_entries_reference ON batchrecon.baseline_entries (reference_hash)
    WHERE reference_hash IS NOT NULL;
COMMENT ON TABLE batchrecon.baseline_entries IS 'Rebuildable: the ledger as of the last run, by id and by reference.';

CREATE UNLOGGED TABLE batchrecon.baseline_references (
    reference_hash  bigint NOT NULL,
    partner         text COLLATE "C" NOT NULL,
    idempotency_key text COLLATE "C" NOT NULL
);
CREATE INDEX baseline_references_hash ON batchrecon.baseline_references (reference_hash);
COMMENT ON TABLE batchrecon.baseline_references IS 'Rebuildable: payments by every reference that they have had.';

CREATE UNLOGGED TABLE batchrecon.baseline_days (
    partner   text COLLATE "C" NOT NULL,
    booked_on date NOT NULL,
    entries   bigint NOT NULL
);
COMMENT ON TABLE batchrecon.baseline_days IS 'Rebuildable: the days that the ledger has, to tell how far it reaches.';

CREATE UNLOGGED TABLE batchrecon.baseline_totals (
    partner  text COLLATE "C" NOT NULL,
    currency text COLLATE "C" NOT NULL,
    bucket   integer NOT NULL,
    count    bigint NOT NULL,
    amount   numeric NOT NULL
);
COMMENT ON TABLE batchrecon.baseline_totals IS 'Rebuildable: the totals that a run carries forward.';


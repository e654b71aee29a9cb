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
    other_amount      numeric,
    fee_amount        numeric,
    payout_amount     numeric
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

CREATE TABLE batchrecon.hand_matches (
    match_id   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    partner    text COLLATE "C" NOT NULL,
    item_ids   text[] COLLATE "C" NOT NULL,
    entry_ids  bigint[] NOT NULL,
    matched_by text NOT NULL,
    matched_at timestamptz NOT NULL,
    undone_by  text,
    undone_at  timestamptz
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.hand_matches', '');
SELECT pg_catalog.pg_extension_config_dump('batchrecon.hand_matches_match_id_seq', '');
COMMENT ON TABLE batchrecon.hand_matches IS
    'Ledger rows that people have tied to payments. Those that stand have no undone_at. The notes are in actions.';

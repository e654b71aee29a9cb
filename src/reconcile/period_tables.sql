CREATE TABLE batchrecon.closes (
    partner   text COLLATE "C",
    through   date,
    closed_by text NOT NULL,
    closed_at timestamptz NOT NULL,
    note      text,
    PRIMARY KEY (partner, through)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.closes', '');
COMMENT ON TABLE batchrecon.closes IS 'One row for each call of close_period(). Read it through periods.';

CREATE TABLE batchrecon.close_amounts (
    partner       text COLLATE "C",
    through       date,
    currency      text COLLATE "C",
    opening_gap   numeric NOT NULL,
    outbox_amount numeric NOT NULL,
    ledger_amount numeric NOT NULL,
    PRIMARY KEY (partner, through, currency)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.close_amounts', '');
COMMENT ON TABLE batchrecon.close_amounts IS 'What each period holds of both sides. Read it through periods.';

CREATE TABLE batchrecon.close_items (
    partner           text COLLATE "C" NOT NULL,
    through           date NOT NULL,
    item_id           text COLLATE "C",
    kind              text COLLATE "C" NOT NULL,
    currency          text COLLATE "C" NOT NULL,
    gap               numeric NOT NULL,
    owner             text NOT NULL,
    entry_kind        text COLLATE "C",
    partner_reference text COLLATE "C"
);
CREATE INDEX close_items_by_period ON batchrecon.close_items (partner, through);
ALTER TABLE batchrecon.close_items REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.close_items', '');
COMMENT ON TABLE batchrecon.close_items IS 'What made up each closing gap. Read it through period_items.';

-- The cleared part of the two journals. A run reads it only by these indexes.

CREATE TABLE batchrecon.cleared_movements (
    LIKE batchrecon.open_movements,
    cleared_through date NOT NULL
);
CREATE INDEX cleared_movements_by_id ON batchrecon.cleared_movements (item_id, partner);
CREATE INDEX cleared_movements_by_reference ON batchrecon.cleared_movements (partner_reference, partner)
    WHERE partner_reference IS NOT NULL;
CREATE INDEX cleared_movements_by_original ON batchrecon.cleared_movements (refund_of, partner)
    WHERE refund_of IS NOT NULL;
ALTER TABLE batchrecon.cleared_movements REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.cleared_movements', '');
COMMENT ON TABLE batchrecon.cleared_movements IS 'Movements that a close has cleared. Read it through movements.';

-- As a child table, it is part of ledger_entries for every query that does not say ONLY.
CREATE TABLE batchrecon.cleared_entries (
    cleared_through date NOT NULL
) INHERITS (batchrecon.ledger_entries);
CREATE INDEX cleared_entries_by_id ON batchrecon.cleared_entries (item_id, partner) WHERE item_id IS NOT NULL;
CREATE INDEX cleared_entries_by_reference ON batchrecon.cleared_entries (partner_reference, partner)
    WHERE partner_reference IS NOT NULL;
CREATE INDEX cleared_entries_by_entry_id ON batchrecon.cleared_entries (entry_id);
CREATE INDEX cleared_entries_by_import ON batchrecon.cleared_entries (import_id) WHERE import_id IS NOT NULL;
ALTER TABLE batchrecon.cleared_entries REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.cleared_entries', '');
COMMENT ON TABLE batchrecon.cleared_entries IS 'Ledger rows that a close has cleared. Read it through ledger_entries.';

CREATE TABLE batchrecon.clearings (
    partner        text COLLATE "C",
    through        date,
    last_booked_on date,
    PRIMARY KEY (partner, through)
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.clearings', '');
COMMENT ON TABLE batchrecon.clearings IS 'The closes that have rows in the cleared tables, and how far those reach.';

CREATE TABLE batchrecon.cleared_totals (
    partner   text COLLATE "C" NOT NULL,
    through   date NOT NULL,
    currency  text COLLATE "C" NOT NULL,
    payout_id text COLLATE "C",
    bucket    text COLLATE "C" NOT NULL,
    count     bigint NOT NULL,
    amount    numeric NOT NULL
);
CREATE INDEX cleared_totals_by_close ON batchrecon.cleared_totals (partner, through);
ALTER TABLE batchrecon.cleared_totals REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.cleared_totals', '');
COMMENT ON TABLE batchrecon.cleared_totals IS
    'The sums of the rows that each close has cleared. They come and go in one transaction with those rows.';

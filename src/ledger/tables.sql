CREATE TABLE batchrecon.ledger_entries (
    partner           text COLLATE "C" NOT NULL,
    item_id           text COLLATE "C",
    partner_reference text COLLATE "C",
    kind              text COLLATE "C" NOT NULL,
    amount            numeric NOT NULL,
    currency          text COLLATE "C" NOT NULL,
    booked_on         date NOT NULL,
    line              integer,
    import_id         bigint
);
ALTER TABLE batchrecon.ledger_entries REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_entries', '');
COMMENT ON TABLE batchrecon.ledger_entries IS 'What partners say they booked. Takes plain INSERT and COPY.';
COMMENT ON COLUMN batchrecon.ledger_entries.kind IS
    'payment, refund, return or other. Left out, it is payment, or refund if the amount is negative.';
COMMENT ON COLUMN batchrecon.ledger_entries.line IS 'Where the row starts in its file; 0 if it came from none.';
COMMENT ON COLUMN batchrecon.ledger_entries.import_id IS 'NULL for a row from plain INSERT or COPY.';

-- Each import summarizes the pages that it wrote.  Until the table is first analyzed, the planner
-- picks a BRIN index only under enable_seqscan = off.
CREATE INDEX ledger_entries_by_import ON batchrecon.ledger_entries USING brin (import_id)
    WITH (pages_per_range = 64);
COMMENT ON INDEX batchrecon.ledger_entries_by_import IS 'Finds the rows of one import.';

CREATE TABLE batchrecon.ledger_imports (
    import_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    partner   text COLLATE "C" NOT NULL,
    name      text,
    through   date,
    voided_at timestamptz
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_imports', '');
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_imports_import_id_seq', '');
COMMENT ON TABLE batchrecon.ledger_imports IS 'One row for each file that was imported.';


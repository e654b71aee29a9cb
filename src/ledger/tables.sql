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

-- Each import summarizes the pages that are new.  Until the table is first analyzed, the planner
-- picks a BRIN index only under enable_seqscan = off.
CREATE INDEX ledger_entries_by_import ON batchrecon.ledger_entries USING brin (import_id)
    WITH (pages_per_range = 64);
COMMENT ON INDEX batchrecon.ledger_entries_by_import IS 'Finds the rows of one import.';

CREATE TABLE batchrecon.ledger_imports (
    import_id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    partner      text COLLATE "C" NOT NULL,
    name         text,
    through      date,
    voided_at    timestamptz,
    voided_by    text,
    void_note    text,
    imported_at  timestamptz NOT NULL,
    imported_by  text NOT NULL,
    rows_added   bigint NOT NULL,
    rows_known   bigint NOT NULL,
    rows_skipped bigint NOT NULL,
    first_day    date,
    last_day     date,
    differences  text[],
    format       jsonb,
    sha256       bytea NOT NULL
);
CREATE INDEX ledger_imports_by_content ON batchrecon.ledger_imports (partner, sha256);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_imports', '');
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_imports_import_id_seq', '');
COMMENT ON TABLE batchrecon.ledger_imports IS 'One row for each file that was imported.';
COMMENT ON COLUMN batchrecon.ledger_imports.through IS 'The last day that the partner says the file covers.';
COMMENT ON COLUMN batchrecon.ledger_imports.rows_known IS 'Rows that an earlier file, not voided, also has.';
COMMENT ON COLUMN batchrecon.ledger_imports.differences IS 'Where the file''s own totals disagree with its rows.';
COMMENT ON INDEX batchrecon.ledger_imports_by_content IS 'Finds a file that has come before.';

CREATE TABLE batchrecon.ledger_overlaps (
    LIKE batchrecon.ledger_entries,
    fingerprint uuid NOT NULL
);
ALTER TABLE batchrecon.ledger_overlaps REPLICA IDENTITY FULL;
CREATE INDEX ledger_overlaps_by_import ON batchrecon.ledger_overlaps USING brin (import_id)
    WITH (pages_per_range = 64);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_overlaps', '');
COMMENT ON TABLE batchrecon.ledger_overlaps IS
    'Rows that a merge found in an earlier file. They enter the ledger if that file is voided.';
COMMENT ON INDEX batchrecon.ledger_overlaps_by_import IS 'Finds the known rows of one import.';

CREATE TABLE batchrecon.ledger_fingerprints (
    partner      text COLLATE "C" NOT NULL,
    booked_on    date NOT NULL,
    import_id    bigint NOT NULL,
    lowest       uuid NOT NULL,
    highest      uuid NOT NULL,
    fingerprints uuid[] NOT NULL
);
ALTER TABLE batchrecon.ledger_fingerprints REPLICA IDENTITY FULL, ALTER fingerprints SET STORAGE EXTERNAL;
CREATE INDEX ledger_fingerprints_by_day ON batchrecon.ledger_fingerprints (partner, booked_on);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_fingerprints', '');
COMMENT ON TABLE batchrecon.ledger_fingerprints IS
    'A hash of all the cells of each imported row in the ledger, in sorted chunks, to find overlaps by.';
COMMENT ON INDEX batchrecon.ledger_fingerprints_by_day IS 'Finds the chunks that a file can overlap.';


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
SELECT pg_catalog.pg_extension_config_dump('batchrecon.ledger_entries', '');
COMMENT ON TABLE batchrecon.ledger_entries IS 'What partners say they booked.';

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


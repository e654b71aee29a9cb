-- Our side of the books. Rows are only appended, in the transaction that changes their payment,
-- and every run reads them all, so there is no index. A close moves them to cleared_movements.
CREATE TABLE batchrecon.open_movements (
    moved_at          timestamptz NOT NULL,
    items             smallint NOT NULL,
    kind              "char" NOT NULL,
    partner           text COLLATE "C" NOT NULL,
    item_id           text COLLATE "C" NOT NULL,
    amount            numeric NOT NULL,
    currency          text COLLATE "C" NOT NULL,
    partner_reference text COLLATE "C",
    refund_of         text COLLATE "C",
    batch_id          uuid,
    proved            boolean
);
ALTER TABLE batchrecon.open_movements REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.open_movements', '');
COMMENT ON TABLE batchrecon.open_movements IS
    'Changes in what we hold as paid, returned or failed, that no close has cleared. Read it through movements.';
COMMENT ON COLUMN batchrecon.open_movements.kind IS
    'p: the payment or refund itself. r: its returns. f: it was declined or cancelled.';
COMMENT ON COLUMN batchrecon.open_movements.items IS
    '1 when the payment comes to count under this kind, -1 when it ceases to, and 0 for any other change.';
COMMENT ON COLUMN batchrecon.open_movements.amount IS
    'The change, signed as the ledger signs it. Zero in a row that only brings a new reference.';
COMMENT ON COLUMN batchrecon.open_movements.moved_at IS 'When we heard of it. For kind f, when it was requested.';
COMMENT ON COLUMN batchrecon.open_movements.batch_id IS 'The last batch that sent it, unless it is a checkout.';
COMMENT ON COLUMN batchrecon.open_movements.proved IS 'Only the ledger said that it was paid. NULL for false.';

CREATE FUNCTION batchrecon.reconcile_tables(
    outbox regclass, ledger regclass, key text DEFAULT 'item_id', amount text DEFAULT 'amount',
    currency text DEFAULT NULL, ledger_key text DEFAULT NULL, ledger_amount text DEFAULT NULL,
    ledger_currency text DEFAULT NULL)
RETURNS TABLE (item_id text, kind text, currency text,
               outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric)
    LANGUAGE c STABLE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_reconcile_tables';
COMMENT ON FUNCTION batchrecon.reconcile_tables IS
    'The keys on which two relations of your own differ. The last six arguments name columns.';


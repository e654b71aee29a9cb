-- All that a reader may do.
SELECT batchrecon.reconcile(), batchrecon.reconcile_totals();
SELECT batchrecon.reconcile_tables('batchrecon.outbox', 'batchrecon.ledger_entries', 'idempotency_key', 'amount',
                                   ledger_key => 'item_id');
SELECT batchrecon.history('paid'), batchrecon.suggest_matches('acme'), batchrecon.recovery_hold();
SELECT batchrecon.reconciliation_report(), batchrecon.leftovers_csv();
SELECT pg_catalog.format('TABLE %s', oid::regclass) FROM pg_class
 WHERE relnamespace = 'batchrecon'::regnamespace AND relkind = 'v' \gexec

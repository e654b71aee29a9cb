-- The daily job inside the database, with pg_cron, whose times are UTC.
-- Import the ledgers before it, and have an alert watch batchrecon.health.
SELECT cron.schedule('batchrecon run', '15 7 * * *', 'SELECT * FROM batchrecon.run_reconciliation()');
SELECT cron.schedule('batchrecon purge', '0 3 * * 0', $$SELECT * FROM batchrecon.purge_history('400 days')$$);

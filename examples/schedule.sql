-- The daily job inside the database, with pg_cron, whose times are UTC.
-- Import the ledgers before it, and have an alert watch batchrecon.health.
SELECT cron.schedule('batchrecon run', '15 7 * * *', 'SELECT * FROM batchrecon.run_reconciliation()');

-- Every hour, since a month waits for its ledger, and so that a missed night is caught up. Each close holds a lock
-- until the job ends, so thousands of partners take several hours.
SELECT cron.schedule('batchrecon close', '45 * * * *', $$
    SELECT count(*)
      FROM (SELECT * FROM batchrecon.months_to_close ORDER BY partner, through LIMIT 1000) month,
           batchrecon.close_period(month.partner, month.through, 'pg_cron')
$$);

SELECT cron.schedule('batchrecon purge', '0 3 * * 0', $$SELECT * FROM batchrecon.purge_history('400 days')$$);

CREATE VIEW batchrecon.sqlstate_actions AS
SELECT * FROM batchrecon.classify_sqlstates();
COMMENT ON VIEW batchrecon.sqlstate_actions IS
    'What classify_sqlstate() says of every known code, for clients to load at start-up.';

CREATE VIEW batchrecon.retry_stats AS
SELECT date_trunc('hour', logged_at, 'UTC') AS hour,
       cause,
       count(*)                             AS retries,
       count(DISTINCT idempotency_key)      AS keys,
       count(*) FILTER (WHERE gave_up)      AS gave_up
FROM batchrecon.retry_log
GROUP BY 1, 2;
COMMENT ON VIEW batchrecon.retry_stats IS 'retry_log, counted by hour and cause.';


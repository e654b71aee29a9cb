REVOKE ALL ON ALL ROUTINES IN SCHEMA batchrecon FROM PUBLIC;
GRANT USAGE ON SCHEMA batchrecon TO PUBLIC;
GRANT EXECUTE ON FUNCTION batchrecon.classify_sqlstate, batchrecon.classify_sqlstates, batchrecon.is_retryable,
    batchrecon.retry_delay TO PUBLIC;
GRANT SELECT ON batchrecon.sqlstate_actions TO PUBLIC;

CREATE FUNCTION batchrecon.classify_sqlstate(
    sqlstate               text,
    constraint_name        text DEFAULT NULL,
    OUT action             text,
    OUT may_have_committed boolean)
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_classify_sqlstate';
COMMENT ON FUNCTION batchrecon.classify_sqlstate IS
    'What to do after an error: retry, reconnect, reread or fail. NULL stands for a lost connection.';

CREATE FUNCTION batchrecon.classify_sqlstates()
RETURNS TABLE (sqlstate text, constraint_name text, action text, may_have_committed boolean, cause text)
    LANGUAGE c STABLE PARALLEL SAFE ROWS 300 AS 'MODULE_PATHNAME', 'batchrecon_classify_sqlstates';
COMMENT ON FUNCTION batchrecon.classify_sqlstates IS 'The rows of sqlstate_actions.';

CREATE FUNCTION batchrecon.is_retryable(sqlstate text, idempotent boolean DEFAULT false) RETURNS boolean
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_is_retryable';
COMMENT ON FUNCTION batchrecon.is_retryable IS
    'Whether running the transaction again is safe and may help.';

CREATE FUNCTION batchrecon.retry_delay(
    attempt integer,
    base    interval DEFAULT '10 milliseconds',
    cap     interval DEFAULT '1 second')
RETURNS interval LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'batchrecon_retry_delay';
COMMENT ON FUNCTION batchrecon.retry_delay IS
    'The wait after an attempt: base, doubled each time up to cap, less up to half at random.';

-- A procedure that ends transactions can have no SET clause and cannot be SECURITY DEFINER.
CREATE PROCEDURE batchrecon.retry_transaction(
    statement       text,
    args            text[] DEFAULT NULL,
    idempotency_key text DEFAULT NULL,
    max_attempts    integer DEFAULT 20,
    isolation       text DEFAULT NULL,
    backoff         interval DEFAULT '10 milliseconds',
    max_backoff     interval DEFAULT '1 second')
    LANGUAGE c AS 'MODULE_PATHNAME', 'batchrecon_retry_transaction';
COMMENT ON PROCEDURE batchrecon.retry_transaction IS
    'Runs statements as one transaction with the caller''s rights, and again after a transient error.';

CREATE FUNCTION batchrecon.log_retry(
    idempotency_key text,
    attempt         integer,
    sqlstate        text,
    cause           text DEFAULT NULL,
    gave_up         boolean DEFAULT false)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_log_retry';
COMMENT ON FUNCTION batchrecon.log_retry IS
    'Adds a client loop''s failed attempt to retry_log. Call it after the rollback, and commit.';

CREATE FUNCTION batchrecon.override_sqlstate(sqlstate text, action text, may_have_committed boolean DEFAULT NULL)
RETURNS void LANGUAGE sql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM batchrecon.sqlstate_overrides o WHERE o.sqlstate = upper($1 COLLATE "C") AND $2 IS NULL;
    INSERT INTO batchrecon.sqlstate_overrides SELECT upper($1 COLLATE "C"), $2, $3 WHERE $2 IS NOT NULL
    ON CONFLICT (sqlstate) DO UPDATE SET action = $2, may_have_committed = $3;
$$;
COMMENT ON FUNCTION batchrecon.override_sqlstate IS
    'Changes what the classifier says of a code. A NULL action restores the default.';

CREATE FUNCTION batchrecon.register_idempotency_constraint(constraint_name text, registered boolean DEFAULT true)
RETURNS void LANGUAGE sql VOLATILE PARALLEL UNSAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM batchrecon.idempotency_constraints c WHERE c.constraint_name = $1 AND NOT $2;
    INSERT INTO batchrecon.idempotency_constraints SELECT $1 WHERE $2 ON CONFLICT DO NOTHING;
$$;
COMMENT ON FUNCTION batchrecon.register_idempotency_constraint IS
    'Says that a violation of this unique constraint or index means "already done", so its action is reread.';


-- The defaults are in classify.c. These two tables hold only the user's changes,
-- so that a dump carries those and an upgrade can improve the rest.
CREATE TABLE batchrecon.sqlstate_overrides (
    sqlstate           text COLLATE "C" PRIMARY KEY
                       CONSTRAINT sqlstate_is_five_letters_or_digits CHECK (sqlstate ~ '^[0-9A-Z]{5}$'),
    action             text NOT NULL
                       CONSTRAINT action_is_retry_reconnect_or_fail CHECK (action IN ('retry', 'reconnect', 'fail')),
    may_have_committed boolean
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.sqlstate_overrides', '');
COMMENT ON TABLE batchrecon.sqlstate_overrides IS
    'Codes whose action differs from the default. Written by override_sqlstate().';
COMMENT ON COLUMN batchrecon.sqlstate_overrides.may_have_committed IS 'NULL keeps the default.';

CREATE TABLE batchrecon.idempotency_constraints (
    constraint_name text COLLATE "C" PRIMARY KEY
);
SELECT pg_catalog.pg_extension_config_dump('batchrecon.idempotency_constraints', '');
COMMENT ON TABLE batchrecon.idempotency_constraints IS
    'Unique constraints of your own that are idempotency keys. Written by register_idempotency_constraint().';

CREATE TABLE batchrecon.retry_log (
    idempotency_key text COLLATE "C",
    attempt         integer NOT NULL,
    sqlstate        text COLLATE "C",
    cause           text COLLATE "C" NOT NULL,
    gave_up         boolean NOT NULL,
    logged_at       timestamptz NOT NULL
);
ALTER TABLE batchrecon.retry_log REPLICA IDENTITY FULL;
SELECT pg_catalog.pg_extension_config_dump('batchrecon.retry_log', '');
COMMENT ON TABLE batchrecon.retry_log IS
    'One row for each attempt that met a transient error. Written by retry_transaction() and log_retry().';
COMMENT ON COLUMN batchrecon.retry_log.attempt IS 'The attempt that failed, counted from 1.';
COMMENT ON COLUMN batchrecon.retry_log.sqlstate IS 'NULL for a lost connection.';
COMMENT ON COLUMN batchrecon.retry_log.gave_up IS 'No attempt followed this one.';


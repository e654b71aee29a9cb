CREATE FUNCTION batchrecon.hold_after_recovery() RETURNS bigint
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_hold_after_recovery';
COMMENT ON FUNCTION batchrecon.hold_after_recovery IS
    'After data was lost: pauses every partner, makes each unfinished payment unknown, and counts them.';

CREATE FUNCTION batchrecon.resume_sending(note text) RETURNS void
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_resume_sending';
COMMENT ON FUNCTION batchrecon.resume_sending IS
    'After a restore or a failover that is known to have lost nothing: lets payments be sent again.';


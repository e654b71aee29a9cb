-- What 0.1.0 stored reaches today's form by these functions, whether it came by
-- ALTER EXTENSION UPDATE or in a dump.

-- No payment changes its meaning, so users' triggers do not hear of it.
CREATE FUNCTION batchrecon.convert_rows() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET session_replication_role = replica AS $$
BEGIN
    UPDATE batchrecon.partners SET stale_after = batchrecon.one_signed(stale_after);

    -- Movements without data_version come from a partial copy of a later release, and must not be doubled.
    IF NOT EXISTS (SELECT FROM batchrecon.open_movements) AND NOT EXISTS (SELECT FROM batchrecon.cleared_movements) THEN
        PERFORM batchrecon.convert_payments();
    END IF;
END $$;
COMMENT ON FUNCTION batchrecon.convert_rows IS 'Internal: converts the rows of 0.1.0.';

-- A level is only its grants. So a role has a level if it was granted all of the functions that
-- the level had in 0.1.0, and a role that was granted fewer gains nothing.
CREATE FUNCTION batchrecon.convert_grants() RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT batchrecon.grant_access(granted.role, old.level)
      FROM (SELECT rolname::text, array_agg(proname)
              FROM pg_proc, aclexplode(proacl) acl JOIN pg_roles ON pg_roles.oid = acl.grantee
             WHERE pronamespace = 'batchrecon'::regnamespace AND acl.grantee <> proowner
             GROUP BY rolname) granted (role, functions)
      JOIN (VALUES
           ('app', '{request_payment, request_payments, refund_payment, begin_request, finish_request, record_inquiry,
                     retry_transaction, log_retry, record_response, record_result, extend_lease}'::name[]),
           ('sender', '{claim_batch, record_webhook, retry_transaction, log_retry, record_response, record_result,
                        extend_lease}'),
           ('reader', '{reconcile, reconcile_totals, reconcile_tables, reconciliation_report, leftovers_csv, clock,
                        paused_until}'),
           ('operator', '{set_partner, adopt_payments, resolve_payment, cancel_payment, replace_payment,
                          hold_after_recovery, override_sqlstate, register_idempotency_constraint, import_ledger,
                          import_ledger_lo, void_import, run_reconciliation, assign, sign_off, purge_history,
                          retry_transaction, log_retry, reconcile, reconcile_totals, reconcile_tables,
                          reconciliation_report, leftovers_csv, clock, paused_until}')
           ) old (level, functions) ON granted.functions @> old.functions;
$$;
COMMENT ON FUNCTION batchrecon.convert_grants IS
    'Internal: gives each role the new objects of the levels that it had in 0.1.0.';

CREATE FUNCTION batchrecon.redirect_old_grants() RETURNS event_trigger
    LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'batchrecon_redirect_old_grants';
COMMENT ON FUNCTION batchrecon.redirect_old_grants IS 'Internal: the body of the event trigger batchrecon_old_grants.';

CREATE EVENT TRIGGER batchrecon_old_grants ON ddl_command_start WHEN TAG IN ('GRANT', 'REVOKE')
    EXECUTE FUNCTION batchrecon.redirect_old_grants();
ALTER EVENT TRIGGER batchrecon_old_grants ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER batchrecon_old_grants IS 'Lets the grants in a dump of batchrecon 0.1.0 load.';


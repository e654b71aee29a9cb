CREATE VIEW batchrecon.access_levels AS
WITH routines (levels, names) AS (VALUES
    ('{app}'::text[],
     '{request_payment, request_payments, refund_payment, begin_request, finish_request, record_inquiry}'::name[]),
    ('{app, sender, operator}',
     '{retry_transaction, log_retry}'),
    ('{app, sender}',
     '{record_response, record_result, extend_lease}'),
    ('{sender}',
     '{claim_batch, record_webhook, record_return}'),
    ('{reader, operator}',
     '{reconcile, reconcile_totals, reconcile_tables, reconciliation_report, leftovers_csv,
       history, suggest_matches, clock, paused_until, recovery_hold}'),
    ('{operator}',
     '{set_partner, adopt_payments, resolve_payment, cancel_payment, replace_payment, hold_after_recovery,
       override_sqlstate, register_idempotency_constraint, import_ledger, import_ledger_lo, void_import,
       run_reconciliation, assign, sign_off, purge_history, resume_sending, close_period, match_entries, unmatch,
       reopen, erase_payments}')
)
SELECT unnest(r.levels) AS level, 'EXECUTE' AS privilege, 'ROUTINE ' || p.oid::regprocedure AS object
  FROM routines r
  JOIN pg_proc p ON p.proname = ANY (r.names) AND p.pronamespace = 'batchrecon'::regnamespace
UNION
-- A view calls functions with its reader's rights, so whoever reads the views needs those too.
SELECT unnest('{reader, operator}'::text[]), 'EXECUTE', 'ROUTINE ' || d.refobjid::regprocedure
  FROM (SELECT DISTINCT refobjid
          FROM pg_class c
          JOIN pg_rewrite r ON r.ev_class = c.oid
          JOIN pg_depend ON (classid, objid, refclassid) = (r.tableoid, r.oid, 'pg_proc'::regclass)
         WHERE c.relnamespace = 'batchrecon'::regnamespace AND c.relname <> 'sqlstate_actions') d
UNION ALL
-- An operator reads everything, which is also enough for pg_dump. A reader sees no payloads or raw answers.
SELECT unnest(CASE WHEN c.relkind = 'v' OR c.relname = ANY (
                  '{partners, partner_changes, actions, assignments, retry_log, ledger_entries, ledger_imports,
                    ledger_statements, hand_matches, run_ids}')
              THEN '{reader, operator}' ELSE '{operator}'::text[] END),
       'SELECT', 'TABLE ' || c.oid::regclass
  FROM pg_class c
 WHERE c.relnamespace = 'batchrecon'::regnamespace AND c.relkind IN ('r', 'v', 'S')
UNION ALL
-- Not import_id or line, with which a row could pass for part of a file, nor who inserted it.
SELECT 'operator',
       'INSERT (partner, item_id, partner_reference, kind, amount, currency, booked_on, '
       'fee, net, net_currency, payout_id, description)',
       'TABLE batchrecon.ledger_entries';
COMMENT ON VIEW batchrecon.access_levels IS 'What grant_access() grants for each level.';


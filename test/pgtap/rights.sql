-- Every routine and relation against every level and PUBLIC. A new one fails here until it is listed,
-- unless it is an internal function that no level may call.
BEGIN;
SELECT no_plan();

CREATE TEMP TABLE wanted AS
SELECT unnest(names) AS name, privilege, levels FROM (VALUES
    ('EXECUTE', '{public, app, sender, operator, reader}'::text[],
     '{classify_sqlstate, classify_sqlstates, is_retryable, retry_delay}'::text[]),
    ('EXECUTE', '{app}',
     '{request_payment, request_payments, refund_payment, begin_request, finish_request, record_inquiry}'),
    ('EXECUTE', '{app, sender, operator}', '{retry_transaction, log_retry}'),
    ('EXECUTE', '{app, sender}', '{record_response, record_result, extend_lease}'),
    ('EXECUTE', '{sender}', '{claim_batch, record_webhook, record_return}'),
    ('EXECUTE', '{operator, reader}',
     '{reconcile, reconcile_totals, reconcile_tables, reconciliation_report, leftovers_csv,
       history, suggest_matches, clock, paused_until, recovery_hold, next_send_at, list_payouts}'),
    ('EXECUTE', '{operator}',
     '{set_partner, adopt_payments, resolve_payment, cancel_payment, replace_payment, hold_after_recovery,
       override_sqlstate, register_idempotency_constraint, import_ledger, import_ledger_lo, void_import,
       run_reconciliation, assign, sign_off, purge_history, resume_sending, close_period, match_entries, unmatch,
       reopen, erase_payments}'),
    ('EXECUTE', '{}', '{grant_access, revoke_access}'),

    ('SELECT', '{public, app, sender, operator, reader}', '{sqlstate_actions}'),
    ('SELECT', '{operator, reader}',
     '{outbox, attempts, returns, partners, partner_changes, partner_failures, actions, assignments, retry_log,
       retry_stats, response_presets, ledger_entries, ledger_imports, ledger_statements, ledger_presets,
       statement_findings, movements, payouts, hand_matches, periods, period_items, months_to_close,
       reconciliation_runs, run_ids, discrepancies, work_items, health, access_levels}'),
    ('SELECT', '{operator}',
     '{payment_requests, earlier_sends, messages, orders, batches, responses, work_requests, sqlstate_overrides,
       idempotency_constraints, entry_ids, ledger_imports_import_id_seq, ledger_overlaps, ledger_fingerprints,
       ledger_bank_entries, open_movements, cleared_movements, cleared_entries, cleared_totals, clearings, closes,
       close_amounts, close_items, hand_matches_match_id_seq, runs, run_totals, differences,
       differences_discrepancy_id_seq, data_version, servers}'),
    ('INSERT', '{operator}', '{ledger_entries}')
) rights (privilege, levels, names);

INSERT INTO wanted
SELECT proname, 'EXECUTE', '{}' FROM pg_proc
 WHERE pronamespace = 'batchrecon'::regnamespace AND obj_description(oid, 'pg_proc') LIKE 'Internal%';

CREATE ROLE tap_app;
CREATE ROLE tap_sender;
CREATE ROLE tap_operator;
CREATE ROLE tap_reader;
CREATE TEMP TABLE roles AS
SELECT level, 'tap_' || level AS role FROM unnest('{app, sender, operator, reader}'::text[]) level;
SELECT batchrecon.grant_access(role, level) FROM roles;
INSERT INTO roles VALUES ('public', 'public');

CREATE TEMP VIEW held AS
SELECT proname::text COLLATE "default" AS name, p.oid::regprocedure::text AS object, 'EXECUTE' AS privilege, level,
       has_function_privilege(role, p.oid, 'EXECUTE') AS held
  FROM pg_proc p, roles
 WHERE pronamespace = 'batchrecon'::regnamespace
UNION ALL
SELECT relname, c.oid::regclass::text, privilege, level,
       CASE WHEN relkind = 'S' THEN has_sequence_privilege(role, c.oid, privilege)
            WHEN privilege IN ('SELECT', 'INSERT', 'UPDATE', 'REFERENCES')
                THEN has_any_column_privilege(role, c.oid, privilege)
            ELSE has_table_privilege(role, c.oid, privilege) END
  FROM pg_class c, roles,
       LATERAL (SELECT privilege_type FROM aclexplode(acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char",
                                                                 relowner))) every (privilege)
 WHERE relnamespace = 'batchrecon'::regnamespace AND relkind NOT IN ('i', 'I', 'c');

SELECT set_eq('SELECT name FROM held', 'SELECT name FROM wanted', 'every routine and relation is classified');

SELECT set_eq(format('SELECT object, privilege FROM held WHERE held AND level = %L', level),
              format('SELECT object, privilege FROM held JOIN wanted USING (name, privilege) WHERE %L = ANY (levels)',
                     level),
              level || ' has its rights and no others')
  FROM roles;

SELECT schema_privs_are('batchrecon', role, '{USAGE}') FROM roles WHERE level <> 'public';
SELECT column_privs_are('batchrecon', 'ledger_entries', name, 'tap_operator', ARRAY['SELECT'])
  FROM unnest('{import_id, line, entry_id, inserted_at, inserted_by}'::name[]) name;

SELECT is_empty($$
    SELECT attrelid::regclass, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
     WHERE relnamespace = 'batchrecon'::regnamespace AND attname IN ('payload', 'parameters', 'body', 'headers')
       AND has_column_privilege('tap_reader', attrelid, attnum, 'SELECT')
$$, 'a reader sees no payloads or raw answers');

SELECT is_empty($$
    SELECT ev_class::regclass, refobjid::regprocedure, level
      FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid) AND refclassid = 'pg_proc'::regclass,
           roles
     WHERE ev_class::regclass::text LIKE 'batchrecon.%' AND has_table_privilege(role, ev_class, 'SELECT')
       AND NOT has_function_privilege(role, refobjid, 'EXECUTE')
$$, 'whoever may read a view may call its functions');

SELECT throws_ok($$SELECT batchrecon.grant_access('tap_app', 'admin')$$, '22023');
SELECT throws_ok($$SELECT batchrecon.grant_access('tap_app', NULL)$$, '22023');
SELECT throws_ok($$SELECT batchrecon.grant_access('public', 'app')$$, '42704');
SELECT throws_ok($$SELECT batchrecon.grant_access(NULL, 'app')$$, '42704');
SELECT throws_ok($$SELECT batchrecon.revoke_access('nobody_at_all')$$, '42704');

CREATE ROLE "Tap; ""odd""";
INSERT INTO roles VALUES ('all', 'Tap; "odd"');
SELECT batchrecon.grant_access('Tap; "odd"', level) FROM unnest('{app, sender, operator, reader, app}'::text[]) level;
SELECT set_eq($$SELECT object, privilege FROM held WHERE held AND level = 'all'$$,
              $$SELECT object, privilege FROM held WHERE held AND level <> 'all'$$, 'levels add up');
SELECT batchrecon.revoke_access('Tap; "odd"');
SELECT lives_ok('DROP ROLE "Tap; ""odd"""', 'revoke_access() leaves no grant behind');

SELECT * FROM finish();
ROLLBACK;

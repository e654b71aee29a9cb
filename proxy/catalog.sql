-- What the proxy takes from batchrecon's catalog. Do not edit it: "make proxy-catalog" writes it anew.
CREATE TYPE batchrecon.item_result AS (
    item_id text, outcome text, status text, reason text, next_attempt_at timestamp with time zone);
CREATE TYPE batchrecon.payment AS (
    idempotency_key text, partner text, order_id text, amount numeric, currency text, status text, attempts integer, reason text, partner_reference text, result jsonb, created_at timestamp with time zone, replayed boolean, batch_id uuid, send_by timestamp with time zone);
CREATE TYPE batchrecon.total AS (
    partner text, currency text, outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric, balanced boolean, differences bigint, in_transit_count bigint, in_transit_amount numeric, failed_count bigint, failed_amount numeric, waiting_count bigint, waiting_amount numeric, other_count bigint, other_amount numeric, fee_amount numeric, payout_amount numeric);
CREATE TYPE batchrecon_proxy.access_levels_row AS (
    level text, privilege text, object text);
CREATE TYPE batchrecon_proxy.actions_row AS (
    done_at timestamp with time zone, done_by text, action text, partner text COLLATE "C", item_id text COLLATE "C", outcome text, note text, checked_at timestamp with time zone, discrepancy_id bigint);
CREATE TYPE batchrecon_proxy.assignments_row AS (
    partner text COLLATE "C", item_id text COLLATE "C", owner text, note text, due timestamp with time zone);
CREATE TYPE batchrecon_proxy.attempts_row AS (
    idempotency_key text COLLATE "C", attempt integer, batch_id uuid, outcome text, reason text, claimed_at timestamp with time zone, lease_until timestamp with time zone, answered_at timestamp with time zone, in_doubt boolean, partner text COLLATE "C");
CREATE TYPE batchrecon_proxy.begin_request_row AS (
    replayed boolean, result jsonb);
CREATE TYPE batchrecon_proxy.claim_batch_row AS (
    batch_id uuid, send_by timestamp with time zone, item_id text, attempt integer, order_id text, amount numeric, currency text, payload jsonb, refund_of text, refund_of_reference text);
CREATE TYPE batchrecon_proxy.classify_sqlstate_row AS (
    action text, may_have_committed boolean);
CREATE TYPE batchrecon_proxy.classify_sqlstates_row AS (
    sqlstate text, constraint_name text, action text, may_have_committed boolean, cause text);
CREATE TYPE batchrecon_proxy.close_period_row AS (
    partner text, through date, currency text, opening_gap numeric, outbox_amount numeric, ledger_amount numeric, closing_gap numeric, closed_by text, closed_at timestamp with time zone, note text);
CREATE TYPE batchrecon_proxy.discrepancies_row AS (
    discrepancy_id bigint, partner text COLLATE "C", item_id text COLLATE "C", kind text COLLATE "C", currency text COLLATE "C", outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric, status text COLLATE "C", entry_kind text COLLATE "C", partner_reference text COLLATE "C", booked_on date, due_on date, first_seen timestamp with time zone, opened_run bigint, closed_at timestamp with time zone, closed_run bigint, signed_off_by text, note text, due timestamp with time zone, next_step text, standing boolean, owner text, entry_ids bigint[], open_since timestamp with time zone, ended_run bigint, detail text COLLATE "C");
CREATE TYPE batchrecon_proxy.hand_matches_row AS (
    match_id bigint, partner text COLLATE "C", item_ids text[] COLLATE "C", entry_ids bigint[], matched_by text, matched_at timestamp with time zone, undone_by text, undone_at timestamp with time zone);
CREATE TYPE batchrecon_proxy.health_row AS (
    partner text COLLATE "C", paused boolean, paused_until timestamp with time zone, pending bigint, in_flight bigint, submitted bigint, unknown bigint, needs_fix bigint, oldest_due_at timestamp with time zone, work_items bigint, discrepancies bigint, last_run_id bigint, last_run_at timestamp with time zone, last_run_ok boolean, ledger_reaches date, owner text, failing_since timestamp with time zone, last_accepted_at timestamp with time zone, contradictions bigint, oldest_work_at timestamp with time zone, recovery_hold text);
CREATE TYPE batchrecon_proxy.history_row AS (
    at timestamp with time zone, event text, detail text, done_by text);
CREATE TYPE batchrecon_proxy.import_ledger_lo_row AS (
    import_id bigint, rows_read bigint, rows_added bigint, rows_known bigint, rows_skipped bigint);
CREATE TYPE batchrecon_proxy.import_ledger_row AS (
    import_id bigint, rows_read bigint, rows_added bigint, rows_known bigint, rows_skipped bigint);
CREATE TYPE batchrecon_proxy.ledger_entries_row AS (
    partner text COLLATE "C", item_id text COLLATE "C", partner_reference text COLLATE "C", kind text COLLATE "C", amount numeric, currency text COLLATE "C", booked_on date, line integer, import_id bigint, entry_id bigint, fee numeric, net numeric, net_currency text COLLATE "C", payout_id text COLLATE "C", description text, inserted_at timestamp with time zone, inserted_by text);
CREATE TYPE batchrecon_proxy.ledger_imports_row AS (
    import_id bigint, partner text COLLATE "C", name text, through date, voided_at timestamp with time zone, voided_by text, void_note text, imported_at timestamp with time zone, imported_by text, rows_added bigint, rows_known bigint, rows_skipped bigint, first_day date, last_day date, differences text[], format jsonb, sha256 bytea, has_provisional_entries boolean, mismatch_account text COLLATE "C", mismatch_currency text COLLATE "C", mismatch_stated numeric, mismatch_found numeric);
CREATE TYPE batchrecon_proxy.ledger_presets_row AS (
    name text, format jsonb);
CREATE TYPE batchrecon_proxy.ledger_statements_row AS (
    import_id bigint, "position" integer, line integer, partner text COLLATE "C", account text COLLATE "C", currency text COLLATE "C", starts_on date, ends_on date, sequence bigint, opening_balance numeric, closing_balance numeric, previous_closing numeric);
CREATE TYPE batchrecon_proxy.months_to_close_row AS (
    partner text COLLATE "C", through date);
CREATE TYPE batchrecon_proxy.movements_row AS (
    partner text COLLATE "C", item_id text COLLATE "C", kind text, amount numeric, currency text COLLATE "C", day date, moved_at timestamp with time zone);
CREATE TYPE batchrecon_proxy.outbox_row AS (
    idempotency_key text COLLATE "C", partner text COLLATE "C", order_id text COLLATE "C", amount numeric, currency text COLLATE "C", status text COLLATE "C", attempts integer, reason text, partner_reference text COLLATE "C", result jsonb, created_at timestamp with time zone, next_attempt_at timestamp with time zone, accepted_at timestamp with time zone, batch_id uuid, lease_until timestamp with time zone, refund_of text COLLATE "C", replaces text COLLATE "C", replaced_by text COLLATE "C", checkout boolean, contradiction text, settled boolean, owner text, paid_amount numeric, returned_amount numeric);
CREATE TYPE batchrecon_proxy.partner_changes_row AS (
    changed_at timestamp with time zone, changed_by text, partner text COLLATE "C", setting text COLLATE "C", old_value jsonb, new_value jsonb);
CREATE TYPE batchrecon_proxy.partner_failures_row AS (
    partner text COLLATE "C", failing_since timestamp with time zone, failures bigint, reason text);
CREATE TYPE batchrecon_proxy.partners_row AS (
    name text COLLATE "C", owner text, max_attempts integer, backoff interval, max_backoff interval, lease interval, dedupe_window interval, stale_after interval, paused boolean, max_id_length integer, one_per_order boolean, outcomes jsonb, response_format jsonb, ledger_format jsonb, settlement_days integer, timezone text, reconcile_from date, holidays date[], pays_into text COLLATE "C", payout_days integer, notify boolean);
CREATE TYPE batchrecon_proxy.payouts_row AS (
    partner text, payout_id text, currency text, gross numeric, fees numeric, amount numeric, arrived_on date, status text, booked_on date, due_on date);
CREATE TYPE batchrecon_proxy.period_items_row AS (
    partner text COLLATE "C", through date, item_id text COLLATE "C", kind text COLLATE "C", currency text COLLATE "C", gap numeric, owner text, entry_kind text COLLATE "C", partner_reference text COLLATE "C");
CREATE TYPE batchrecon_proxy.periods_row AS (
    partner text COLLATE "C", through date, currency text COLLATE "C", opening_gap numeric, outbox_amount numeric, ledger_amount numeric, closing_gap numeric, closed_by text, closed_at timestamp with time zone, note text);
CREATE TYPE batchrecon_proxy.purge_history_row AS (
    payloads bigint, responses bigint, retries bigint);
CREATE TYPE batchrecon_proxy.reconcile_row AS (
    partner text, item_id text, kind text, currency text, outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric, status text, entry_kind text, partner_reference text, booked_on date, due_on date, owner text, entry_ids bigint[]);
CREATE TYPE batchrecon_proxy.reconcile_tables_row AS (
    item_id text, kind text, currency text, outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric);
CREATE TYPE batchrecon_proxy.reconciliation_runs_row AS (
    run_id bigint, partner text COLLATE "C", ran_at timestamp with time zone, opened bigint, carried bigint, closed bigint, ok boolean, ledger_reaches date, currency text, outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric, balanced boolean, differences bigint, in_transit_count bigint, in_transit_amount numeric, failed_count bigint, failed_amount numeric, waiting_count bigint, waiting_amount numeric, other_count bigint, other_amount numeric, fee_amount numeric, payout_amount numeric, contradictions bigint);
CREATE TYPE batchrecon_proxy.record_return_row AS (
    status text, changed boolean);
CREATE TYPE batchrecon_proxy.record_webhook_row AS (
    status text, changed boolean);
CREATE TYPE batchrecon_proxy.response_presets_row AS (
    name text, format jsonb, outcomes jsonb);
CREATE TYPE batchrecon_proxy.retry_log_row AS (
    idempotency_key text COLLATE "C", attempt integer, sqlstate text COLLATE "C", cause text COLLATE "C", gave_up boolean, logged_at timestamp with time zone);
CREATE TYPE batchrecon_proxy.retry_stats_row AS (
    hour timestamp with time zone, cause text COLLATE "C", retries bigint, keys bigint, gave_up bigint);
CREATE TYPE batchrecon_proxy.returns_row AS (
    item_id text COLLATE "C", return_id text COLLATE "C", amount numeric, reversed boolean, reason text, recorded_at timestamp with time zone, partner text COLLATE "C");
CREATE TYPE batchrecon_proxy.run_reconciliation_row AS (
    run_id bigint, partner text, opened bigint, carried bigint, closed bigint, ok boolean);
CREATE TYPE batchrecon_proxy.sqlstate_actions_row AS (
    sqlstate text, constraint_name text, action text, may_have_committed boolean, cause text);
CREATE TYPE batchrecon_proxy.statement_findings_row AS (
    partner text COLLATE "C", kind text, currency text COLLATE "C", partner_reference text COLLATE "C", booked_on date, outbox_amount numeric, ledger_amount numeric, detail text, import_id bigint);
CREATE TYPE batchrecon_proxy.suggest_matches_row AS (
    item_id text, entry_id bigint, why text);
CREATE TYPE batchrecon_proxy.void_import_row AS (
    rows_removed bigint, rows_restored bigint);
CREATE TYPE batchrecon_proxy.work_items_row AS (
    partner text COLLATE "C", item_id text COLLATE "C", kind text COLLATE "C", reason text COLLATE "C", batch_id uuid, discrepancy_id bigint, amount numeric, currency text COLLATE "C", since timestamp with time zone, age interval, due timestamp with time zone, note text, next_step text, owner text, partner_reference text COLLATE "C", outbox_amount numeric, ledger_amount numeric);
CALL generate_function('adopt_payments',
    ARRAY['partner text', 'idempotency_keys text[]', 'order_ids text[]', 'amounts numeric[]', 'currencies text[]', 'accepted_at timestamp with time zone[] DEFAULT NULL::timestamp with time zone[]', 'partner_reference text[] DEFAULT NULL::text[]', 'refund_of text[] DEFAULT NULL::text[]']::text[],
    'SETOF batchrecon.payment');
CALL generate_function('assign',
    ARRAY['partner text', 'item_id text', 'owner text', 'note text DEFAULT NULL::text', 'due timestamp with time zone DEFAULT NULL::timestamp with time zone', 'discrepancy_id bigint DEFAULT NULL::bigint']::text[],
    'void');
CALL generate_function('begin_request',
    ARRAY['idempotency_key text', 'parameters jsonb DEFAULT NULL::jsonb']::text[],
    'batchrecon_proxy.begin_request_row');
CALL generate_function('cancel_payment',
    ARRAY['idempotency_key text', 'note text']::text[],
    'batchrecon.payment');
CALL generate_function('claim_batch',
    ARRAY['partner text', 'max_items integer DEFAULT 100']::text[],
    'SETOF batchrecon_proxy.claim_batch_row');
CALL generate_function('classify_sqlstate',
    ARRAY['sqlstate text', 'constraint_name text DEFAULT NULL::text']::text[],
    'batchrecon_proxy.classify_sqlstate_row');
CALL generate_function('classify_sqlstates',
    ARRAY[]::text[],
    'SETOF batchrecon_proxy.classify_sqlstates_row');
CALL generate_function('clock',
    ARRAY[]::text[],
    'timestamp with time zone');
CALL generate_function('close_period',
    ARRAY['partner text', 'through date', 'note text DEFAULT NULL::text']::text[],
    'SETOF batchrecon_proxy.close_period_row');
CALL generate_function('erase_payments',
    ARRAY['idempotency_keys text[]', 'note text']::text[],
    'bigint');
CALL generate_function('extend_lease',
    ARRAY['batch_id uuid', 'duration interval']::text[],
    'timestamp with time zone');
CALL generate_function('finish_request',
    ARRAY['idempotency_key text', 'result jsonb DEFAULT NULL::jsonb']::text[],
    'void');
CALL generate_function('grant_access',
    ARRAY['role text', 'level text']::text[],
    'void');
CALL generate_function('history',
    ARRAY['item_id text']::text[],
    'SETOF batchrecon_proxy.history_row');
CALL generate_function('hold_after_recovery',
    ARRAY[]::text[],
    'bigint');
CALL generate_function('import_ledger',
    ARRAY['partner text', 'content bytea', 'name text DEFAULT NULL::text', 'format jsonb DEFAULT NULL::jsonb', 'through date DEFAULT NULL::date']::text[],
    'batchrecon_proxy.import_ledger_row');
CALL generate_function('import_ledger_lo',
    ARRAY['partner text', 'content oid', 'name text DEFAULT NULL::text', 'format jsonb DEFAULT NULL::jsonb', 'through date DEFAULT NULL::date']::text[],
    'batchrecon_proxy.import_ledger_lo_row');
CALL generate_function('is_retryable',
    ARRAY['sqlstate text', 'idempotent boolean DEFAULT false']::text[],
    'boolean');
CALL generate_function('leftovers_csv',
    ARRAY['partner text DEFAULT NULL::text']::text[],
    'text');
CALL generate_function('log_retry',
    ARRAY['idempotency_key text', 'attempt integer', 'sqlstate text', 'cause text DEFAULT NULL::text', 'gave_up boolean DEFAULT false']::text[],
    'void');
CALL generate_function('match_entries',
    ARRAY['partner text', 'item_ids text[]', 'entry_ids bigint[]', 'note text']::text[],
    'bigint');
CALL generate_function('override_sqlstate',
    ARRAY['sqlstate text', 'action text', 'may_have_committed boolean DEFAULT NULL::boolean']::text[],
    'void');
CALL generate_function('paused_until',
    ARRAY['partner text']::text[],
    'timestamp with time zone');
CALL generate_function('purge_history',
    ARRAY['older_than interval']::text[],
    'batchrecon_proxy.purge_history_row');
CALL generate_function('reconcile',
    ARRAY['partner text DEFAULT NULL::text', 'since date DEFAULT NULL::date', 'until date DEFAULT NULL::date']::text[],
    'SETOF batchrecon_proxy.reconcile_row');
CALL generate_function('reconcile_tables',
    ARRAY['outbox regclass', 'ledger regclass', 'key text DEFAULT ''item_id''::text', 'amount text DEFAULT ''amount''::text', 'currency text DEFAULT NULL::text', 'ledger_key text DEFAULT NULL::text', 'ledger_amount text DEFAULT NULL::text', 'ledger_currency text DEFAULT NULL::text']::text[],
    'SETOF batchrecon_proxy.reconcile_tables_row');
CALL generate_function('reconcile_totals',
    ARRAY['partner text DEFAULT NULL::text', 'since date DEFAULT NULL::date', 'until date DEFAULT NULL::date']::text[],
    'SETOF batchrecon.total');
CALL generate_function('reconciliation_report',
    ARRAY['run_id bigint DEFAULT NULL::bigint']::text[],
    'text');
CALL generate_function('record_inquiry',
    ARRAY['idempotency_key text', 'outcome text', 'checked_at timestamp with time zone', 'partner_reference text DEFAULT NULL::text', 'result jsonb DEFAULT NULL::jsonb', 'amount numeric DEFAULT NULL::numeric']::text[],
    'text');
CALL generate_function('record_response',
    ARRAY['batch_id uuid', 'http_status integer', 'body bytea', 'headers jsonb DEFAULT NULL::jsonb', 'only_listed boolean DEFAULT false']::text[],
    'SETOF batchrecon.item_result');
CALL generate_function('record_response',
    ARRAY['batch_id uuid', 'http_status integer', 'body text DEFAULT NULL::text', 'headers jsonb DEFAULT NULL::jsonb', 'only_listed boolean DEFAULT false']::text[],
    'SETOF batchrecon.item_result');
CALL generate_function('record_result',
    ARRAY['batch_id uuid', 'item_id text', 'outcome text', 'reason text DEFAULT NULL::text', 'partner_reference text DEFAULT NULL::text', 'result jsonb DEFAULT NULL::jsonb', 'retry_after interval DEFAULT NULL::interval', 'amount numeric DEFAULT NULL::numeric']::text[],
    'SETOF batchrecon.item_result');
CALL generate_function('record_return',
    ARRAY['item_id text', 'return_id text', 'amount numeric DEFAULT NULL::numeric', 'reversed boolean DEFAULT false', 'reason text DEFAULT NULL::text', 'partner text DEFAULT NULL::text']::text[],
    'batchrecon_proxy.record_return_row');
CALL generate_function('record_webhook',
    ARRAY['item_id text', 'outcome text', 'reason text DEFAULT NULL::text', 'partner_reference text DEFAULT NULL::text', 'result jsonb DEFAULT NULL::jsonb', 'amount numeric DEFAULT NULL::numeric', 'partner text DEFAULT NULL::text']::text[],
    'batchrecon_proxy.record_webhook_row');
CALL generate_function('recovery_hold',
    ARRAY[]::text[],
    'text');
CALL generate_function('refund_payment',
    ARRAY['idempotency_key text', 'refund_of text', 'amount numeric DEFAULT NULL::numeric', 'payload jsonb DEFAULT NULL::jsonb', 'claim boolean DEFAULT false']::text[],
    'batchrecon.payment');
CALL generate_function('register_idempotency_constraint',
    ARRAY['constraint_name text', 'registered boolean DEFAULT true']::text[],
    'void');
CALL generate_function('reopen',
    ARRAY['discrepancy_id bigint', 'note text']::text[],
    'void');
CALL generate_function('replace_payment',
    ARRAY['idempotency_key text', 'new_key text', 'amount numeric DEFAULT NULL::numeric', 'payload jsonb DEFAULT NULL::jsonb', 'note text DEFAULT NULL::text', 'confirmed_not_paid boolean DEFAULT false', 'checked_at timestamp with time zone DEFAULT NULL::timestamp with time zone']::text[],
    'batchrecon.payment');
CALL generate_function('request_payment',
    ARRAY['idempotency_key text', 'partner text', 'order_id bigint', 'amount numeric', 'currency text', 'payload jsonb DEFAULT NULL::jsonb', 'claim boolean DEFAULT false']::text[],
    'batchrecon.payment');
CALL generate_function('request_payment',
    ARRAY['idempotency_key text', 'partner text', 'order_id text', 'amount numeric', 'currency text', 'payload jsonb DEFAULT NULL::jsonb', 'claim boolean DEFAULT false']::text[],
    'batchrecon.payment');
CALL generate_function('request_payments',
    ARRAY['partner text', 'idempotency_keys text[]', 'order_ids text[]', 'amounts numeric[]', 'currencies text[]', 'payloads jsonb[] DEFAULT NULL::jsonb[]']::text[],
    'SETOF batchrecon.payment');
CALL generate_function('resolve_payment',
    ARRAY['idempotency_key text', 'outcome text', 'note text', 'confirmed_not_paid boolean DEFAULT false', 'checked_at timestamp with time zone DEFAULT NULL::timestamp with time zone', 'partner_reference text DEFAULT NULL::text', 'result jsonb DEFAULT NULL::jsonb', 'amount numeric DEFAULT NULL::numeric']::text[],
    'batchrecon.payment');
CALL generate_function('resume_sending',
    ARRAY['note text']::text[],
    'void');
CALL generate_function('retry_delay',
    ARRAY['attempt integer', 'base interval DEFAULT ''00:00:00.01''::interval', 'cap interval DEFAULT ''00:00:01''::interval']::text[],
    'interval');
CALL generate_function('retry_transaction',
    ARRAY['statement text', 'args text[] DEFAULT NULL::text[]', 'idempotency_key text DEFAULT NULL::text', 'max_attempts integer DEFAULT 20', 'isolation text DEFAULT NULL::text', 'backoff interval DEFAULT ''00:00:00.01''::interval', 'max_backoff interval DEFAULT ''00:00:01''::interval']::text[],
    NULL);
CALL generate_function('revoke_access',
    ARRAY['role text']::text[],
    'void');
CALL generate_function('run_reconciliation',
    ARRAY['partner text DEFAULT NULL::text']::text[],
    'SETOF batchrecon_proxy.run_reconciliation_row');
CALL generate_function('set_partner',
    ARRAY['name text', 'owner text DEFAULT NULL::text', 'max_attempts integer DEFAULT NULL::integer', 'backoff interval DEFAULT NULL::interval', 'max_backoff interval DEFAULT NULL::interval', 'lease interval DEFAULT NULL::interval', 'dedupe_window interval DEFAULT ''-1000 years''::interval', 'stale_after interval DEFAULT NULL::interval', 'paused boolean DEFAULT NULL::boolean', 'max_id_length integer DEFAULT NULL::integer', 'one_per_order boolean DEFAULT NULL::boolean', 'outcomes jsonb DEFAULT NULL::jsonb', 'response_format jsonb DEFAULT ''"unchanged"''::jsonb', 'ledger_format jsonb DEFAULT ''"unchanged"''::jsonb', 'settlement_days integer DEFAULT NULL::integer', 'timezone text DEFAULT NULL::text', 'reconcile_from date DEFAULT ''infinity''::date', 'holidays date[] DEFAULT ''{infinity}''::date[]', 'pays_into text DEFAULT ''''::text', 'payout_days integer DEFAULT NULL::integer', 'notify boolean DEFAULT NULL::boolean']::text[],
    'void');
CALL generate_function('sign_off',
    ARRAY['partner text', 'item_id text', 'note text', 'discrepancy_id bigint DEFAULT NULL::bigint']::text[],
    'bigint');
CALL generate_function('suggest_matches',
    ARRAY['partner text']::text[],
    'SETOF batchrecon_proxy.suggest_matches_row');
CALL generate_function('unmatch',
    ARRAY['match_id bigint', 'note text']::text[],
    'void');
CALL generate_function('void_import',
    ARRAY['import_id bigint', 'note text DEFAULT NULL::text']::text[],
    'batchrecon_proxy.void_import_row');
CALL generate_view('access_levels');
CALL generate_view('actions');
CALL generate_view('assignments');
CALL generate_view('attempts');
CALL generate_view('discrepancies');
CALL generate_view('hand_matches');
CALL generate_view('health');
CALL generate_view('ledger_entries');
CALL generate_view('ledger_imports');
CALL generate_view('ledger_presets');
CALL generate_view('ledger_statements');
CALL generate_view('months_to_close');
CALL generate_view('movements');
CALL generate_view('outbox');
CALL generate_view('partner_changes');
CALL generate_view('partner_failures');
CALL generate_view('partners');
CALL generate_view('payouts');
CALL generate_view('period_items');
CALL generate_view('periods');
CALL generate_view('reconciliation_runs');
CALL generate_view('response_presets');
CALL generate_view('retry_log');
CALL generate_view('retry_stats');
CALL generate_view('returns');
CALL generate_view('sqlstate_actions');
CALL generate_view('statement_findings');
CALL generate_view('work_items');
CREATE VIEW batchrecon_proxy.public_names (name) AS SELECT unnest('{classify_sqlstate,classify_sqlstates,is_retryable,retry_delay,sqlstate_actions}'::text[]);

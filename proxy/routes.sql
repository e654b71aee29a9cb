-- Where each of batchrecon's functions and views is served. CREATE EXTENSION fails on one that is not here.
CREATE TABLE batchrecon_proxy.routes (
    name    text PRIMARY KEY,
    shards  text,  -- an expression over its arguments: see shards.sql
    query   text,  -- gives its result, from the shards' rows in "r"; by default, those rows
    refusal text   -- for what cannot work through a proxy: what to do instead
);

INSERT INTO batchrecon_proxy.routes (name, shards)
SELECT unnest(names::text[]), shards FROM (VALUES
    -- The first name is the partner's, or the key of the payment that exists.
    ('{request_payment}',  'tenant(partner, idempotency_key)'),
    ('{request_payments}', 'tenant(VARIADIC partner || idempotency_keys)'),
    ('{adopt_payments}',   'tenant(VARIADIC partner || idempotency_keys || refund_of)'),
    ('{refund_payment}',   'tenant(refund_of, idempotency_key)'),
    ('{replace_payment}',  'tenant(idempotency_key, new_key)'),
    ('{erase_payments}',   'tenant(VARIADIC idempotency_keys)'),
    ('{set_partner}',      $$checked(tenant(name, nullif(pays_into, '')))$$),

    ('{resolve_payment, cancel_payment, record_inquiry, log_retry}', 'tenant(idempotency_key)'),
    ('{record_webhook, record_return, history}',                     'tenant(item_id)'),
    ('{claim_batch, paused_until, import_ledger, assign, sign_off, match_entries, close_period}', 'tenant(partner)'),

    ('{record_response, record_result, extend_lease}', 'tenant_of_batch(batch_id)'),
    ('{void_import}',           'shard_of_id(import_id)'),
    ('{unmatch}',               'shard_of_id(match_id)'),
    ('{reopen}',                'shard_of_id(discrepancy_id)'),
    ('{reconciliation_report}', 'shard_of_run(run_id)'),

    ('{reconcile, reconcile_totals, run_reconciliation, suggest_matches,
       health, work_items, discrepancies, reconciliation_runs, outbox, attempts, movements, payouts, periods,
       period_items, returns, partner_failures, partner_changes, hand_matches, actions, assignments,
       months_to_close, statement_findings, ledger_statements, ledger_entries, ledger_imports}',
     'tenant_or_all(partner)'),
    ('{override_sqlstate, register_idempotency_constraint, partners, retry_log}', 'all_shards()'),

    ('{classify_sqlstate, classify_sqlstates, is_retryable, retry_delay, clock,
       sqlstate_actions, ledger_presets, response_presets, access_levels}', 'any_shard()')
) routes (names, shards);

INSERT INTO batchrecon_proxy.routes (name, shards, query) VALUES
    ('grant_access',  'all_shards()', 'SELECT grant_on_proxy(role, level) FROM r LIMIT 1'),
    ('revoke_access', 'all_shards()', 'SELECT revoke_on_proxy(role) FROM r LIMIT 1'),
    ('purge_history', 'all_shards()', 'SELECT sum(payloads), sum(responses), sum(retries) FROM r'),
    ('recovery_hold', 'all_shards()', 'SELECT min(reason) FROM r AS holds (reason)'),
    ('retry_stats',   'all_shards()',
     'SELECT hour, cause, sum(retries)::bigint, sum(keys)::bigint, sum(gave_up)::bigint FROM r GROUP BY 1, 2'),

    -- One header, then each shard's lines.
    ('leftovers_csv', 'tenant_or_all(partner)',
     $$SELECT min(header) || string_agg(substr(csv, length(header) + 1), '')
         FROM r AS files (csv), split_part(csv, chr(10), 1) header$$),

    -- The large object is in the proxy's database.
    ('import_ledger_lo', NULL,
     'SELECT * FROM batchrecon.import_ledger(partner, lo_get(content), name, format, through)');

INSERT INTO batchrecon_proxy.routes (name, refusal)
SELECT unnest(names::text[]), refusal FROM (VALUES
    ('{begin_request, finish_request, retry_transaction, reconcile_tables}',
     'It works on your own tables or transaction. Call it in their database, with batchrecon installed there.'),
    ('{hold_after_recovery, resume_sending}',
     'Connect to each shard that was restored or failed over, and call it there.')
) routes (names, refusal);


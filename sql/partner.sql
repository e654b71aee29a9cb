\i test/fresh.sql

SELECT set_partner('acme');
SELECT set_partner('acme', owner => ' ');
SELECT set_partner('acme', owner => 'mina');
\x on
TABLE partners;
\x off

-- Only the settings that are named change.
SELECT set_partner('acme', dedupe_window => '1 day', reconcile_from => '2026-01-01', timezone => 'asia/seoul');
SELECT set_partner('acme', max_attempts => 3);
SELECT owner, max_attempts, dedupe_window, reconcile_from, timezone FROM partners;

-- NULL clears a setting that may be empty.
SELECT set_partner('acme', dedupe_window => NULL, reconcile_from => NULL);
SELECT dedupe_window, reconcile_from FROM partners;

\set VERBOSITY terse
SELECT set_partner('acme', timezone => '+09');
SELECT set_partner('acme', lease => '0');
SELECT set_partner('acme', max_attempts => 0);
SELECT set_partner('acme', backoff => '-1 s');
SELECT set_partner('acme', max_id_length => 256);
SELECT set_partner('', owner => 'mina');
SELECT set_partner(NULL, owner => 'mina');

-- A gateway pays into another partner, which must exist.
SELECT set_partner('acme', pays_into => 'bank');
SELECT set_partner('acme', pays_into => 'acme');
SELECT set_partner('bank', owner => 'jo');
SELECT set_partner('acme', pays_into => 'bank', payout_days => 2, notify => true,
                   holidays => '{2026-12-25, 2026-01-01, 2026-12-25}');
SELECT set_partner('acme', owner => 'mina');
SELECT pays_into, payout_days, notify, holidays FROM partners WHERE name = 'acme';
SELECT set_partner('acme', pays_into => NULL, holidays => NULL);
SELECT pays_into, holidays FROM partners WHERE name = 'acme';
SELECT set_partner('acme', holidays => '{2026-12-25, NULL}');
SELECT set_partner('acme', holidays => '{-infinity}');
SELECT set_partner('acme', payout_days => -1);

-- Only what changed is recorded, with who changed it.
SELECT setting, old_value, new_value, changed_by = current_user AS by_us
  FROM partner_changes WHERE partner = 'acme' AND old_value IS NOT NULL ORDER BY changed_at, setting;

-- A span whose parts cancel each other is stored as its length.
SELECT set_partner('acme', stale_after => '-5000000 years 1800000001 days');
SELECT stale_after FROM partners WHERE name = 'acme';
SELECT count(*) FROM request_payment('pay_1', 'acme', 'order-1', 1, 'USD');
SELECT partner, pending, work_items FROM health ORDER BY 1;

-- A name in a message holds no control character, and is cut short.
SELECT claim_batch(E'a\x1b[2J\r\n\x7f\u009bb');
SELECT claim_batch(repeat('x', 10000000));
SELECT set_partner(E'new\r');
SELECT grant_access(E'who\x1b', 'app');

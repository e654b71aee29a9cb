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

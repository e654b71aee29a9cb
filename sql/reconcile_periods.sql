\i test/fresh.sql

-- Noon on Monday, 2 March 2026.
SET batchrecon.test_clock = 1772452800;
SELECT set_partner('acme', owner => 'mina', settlement_days => 1);
ALTER TABLE ledger_entries ALTER partner SET DEFAULT 'acme', ALTER currency SET DEFAULT 'USD';
CREATE VIEW found AS SELECT item_id, entry_kind, kind, outbox_amount, ledger_amount, entry_ids FROM reconcile();
CREATE VIEW totals AS
SELECT outbox_count, outbox_amount, ledger_count, ledger_amount, other_amount, fee_amount FROM reconcile_totals();
CREATE VIEW still_open AS
SELECT ARRAY(SELECT item_id FROM open_movements ORDER BY 1) AS movements,
       ARRAY(SELECT entry_id FROM ONLY ledger_entries ORDER BY 1) AS entries;
CREATE VIEW closed AS SELECT through, opening_gap, outbox_amount, ledger_amount, closing_gap FROM periods ORDER BY 1;

SELECT count(*) FROM adopt_payments('acme', '{fine, by_ref, lost, straddles}', '{1, 2, 3, 4}', '{10, 20, 30, 40}',
    '{USD, USD, USD, USD}', '{2026-01-05, 2026-01-06, 2026-01-07, 2026-01-31}', '{NULL, ref_2, NULL, NULL}');
SELECT import_id FROM import_ledger('acme', 'item_id,partner_reference,amount,currency,booked_on,fee
fine,,10,USD,2026-01-05,0.30
,ref_2,20,USD,2026-01-07,0.60
');
INSERT INTO ledger_entries (item_id, amount, booked_on) VALUES ('straddles', 40, '2026-02-02');
TABLE found;
TABLE totals;

-- A close changes no result. It clears what agrees, and lists the rest of the gap.
SELECT through, currency, closing_gap, closed_by, note FROM close_period('acme', '2026-01-31', 'January');
SELECT item_id, kind, gap, owner FROM period_items ORDER BY 1;
TABLE still_open;
TABLE found;
TABLE totals;
SELECT item_id, kind, amount, day FROM movements ORDER BY day;
SELECT outbox_count, outbox_amount, fee_amount FROM reconcile_totals('acme', '2026-01-06', '2026-01-06');

-- The same day again gives the same rows. No other day up to it can be closed, nor today.
SELECT closing_gap, note FROM close_period('acme', '2026-01-31', 'again');
SELECT * FROM close_period('acme', '2026-01-30');
SELECT * FROM close_period('acme', '2026-03-02');
SELECT * FROM close_period('acme', 'infinity');
SELECT * FROM close_period('nobody', '2026-01-31');

-- A cleared item is judged on its whole history, whether a row comes by id or by reference.
INSERT INTO ledger_entries (item_id, partner_reference, amount, booked_on)
VALUES ('fine', NULL, 10, '2026-02-10'), (NULL, 'ref_2', 20, '2026-02-10'), ('lost', NULL, 30, '2026-01-08');
TABLE found;
DELETE FROM ledger_entries WHERE booked_on = '2026-02-10';

-- The late row counts in February.
SELECT count(*) FROM close_period('acme', '2026-02-28');
TABLE closed;
TABLE still_open;

-- Voiding a cleared file reopens what its close had cleared, and the next period subtracts it.
SELECT * FROM void_import(1);
TABLE still_open;
TABLE found;
TABLE totals;
SELECT count(*) FROM close_period('acme', '2026-03-01');
TABLE closed;

-- What reconcile_from leaves out is cleared too, and is one line of the gap.
SELECT set_partner('acme', reconcile_from => '2026-01-06');
SET batchrecon.test_clock = 1772539200;
SELECT closing_gap FROM close_period('acme', '2026-03-02');
SELECT item_id, kind, gap FROM period_items WHERE through = '2026-03-02' ORDER BY 1;
TABLE still_open;
SELECT set_partner('acme', reconcile_from => NULL);
TABLE found;

-- A column of the user's own moves with its row. A unique index keeps rows where it can guard them.
ALTER TABLE ledger_entries ADD memo text;
UPDATE ledger_entries SET memo = 'checked';
SET batchrecon.test_clock = 1772712000;
CREATE UNIQUE INDEX once ON ledger_entries (item_id);
SELECT closing_gap FROM close_period('acme', '2026-03-03');
TABLE still_open;
DROP INDEX once;
SELECT closing_gap FROM close_period('acme', '2026-03-04');
SELECT item_id, memo FROM cleared_entries ORDER BY 1;

TRUNCATE ledger_entries;
TABLE still_open;
SELECT count(*) FROM cleared_totals;

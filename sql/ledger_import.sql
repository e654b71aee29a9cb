\i test/fresh.sql
SELECT set_partner('acme', owner => 'mina');
\pset null -

SELECT * FROM import_ledger('acme', 'item_id,amount,currency,booked_on
pay_1,10.50,usd,2026-03-01
pay_2,-3,USD,2026-03-02
', 'monday.csv', through => '2026-03-02');

-- A file that repeats a row is refused until the format says what that means.
\set tuesday 'Item ID;Amount;Currency;Booked on\npay_2;-3;USD;2026-03-02\npay_3;1.200,00;EUR;2026-03-03\n'
SELECT * FROM import_ledger('acme', :'tuesday', 'tuesday.csv');
SELECT * FROM import_ledger('acme', :'tuesday', 'tuesday.csv', '{"overlap": "merge"}');
SELECT * FROM import_ledger('acme', :'tuesday', 'copy of tuesday.csv');
SELECT item_id, kind, amount, currency, booked_on, line, import_id, entry_id FROM ledger_entries;

SELECT * FROM void_import(1, 'wrong account');
SELECT item_id, kind, amount, currency, booked_on, line, import_id, entry_id FROM ledger_entries;
SELECT import_id, name, through, rows_added, rows_known, first_day, last_day, void_note
FROM ledger_imports ORDER BY import_id;

-- Deleting its rows does not undo an import.
DELETE FROM ledger_entries WHERE item_id = 'pay_3';
SELECT * FROM import_ledger('acme', :'tuesday');

-- An error names the line, the column and the value.
SELECT import_ledger('acme', 'item_id,amount,currency,booked_on
pay_4,10.50,USD,2026-03-04
pay_5,"9,00",USD,2026-03-04
');
SELECT import_ledger('acme', 'item_id,amount,currency,booked_on
pay_4,10.50,USD,04/03/2026
');
SELECT import_ledger('acme', :'tuesday', format => '{"preset": "adyen", "amuont": "Gross"}');
SELECT import_ledger('nobody', :'tuesday');
SELECT import_ledger('acme', NULL);
SELECT import_ledger('acme', :'tuesday', through => 'infinity');
SELECT import_ledger_lo('acme', 1);
SELECT void_import(99);

SELECT name, check_ledger_format(format) FROM ledger_presets ORDER BY name COLLATE "C";

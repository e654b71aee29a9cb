\i test/fresh.sql
SELECT set_partner('acme', owner => 'mina');

-- Plain INSERT and COPY are completed: the kind by the sign, the currency in capitals, empty ids as NULL.
INSERT INTO ledger_entries (partner, item_id, partner_reference, amount, currency, booked_on)
VALUES ('acme', 'pay_1', '', 10.50, 'usd', '2026-03-01'), ('acme', '', 'r2', -3, 'USD', '2026-03-01');
COPY ledger_entries (partner, item_id, kind, amount, currency, booked_on) FROM STDIN (FORMAT csv);
acme,pay_1,return,-10.50,Usd,2026-03-02
acme,"",,0,eur,2026-03-02
\.
UPDATE ledger_entries SET currency = 'krw' WHERE amount = 0;
\pset null -
SELECT partner, item_id, partner_reference, kind, amount, currency, booked_on, line, import_id, entry_id FROM ledger_entries;

-- Such a row records who wrote it and when, whatever it claims. A copy of a row gets an entry_id of its own.
SET batchrecon.test_clock = 1772442000;
INSERT INTO ledger_entries (partner, kind, amount, currency, booked_on, fee, net, payout_id, description, inserted_by)
VALUES ('acme', 'Refund_Return', 5, 'USD', '2026-03-02', 0.25, 4.75, '', 'failed refund', 'somebody else');
INSERT INTO ledger_entries SELECT * FROM ledger_entries WHERE amount = 5;
SELECT kind, fee, net, net_currency, payout_id, description, count(DISTINCT entry_id) AS entry_ids,
       inserted_at AT TIME ZONE 'UTC' AS inserted_at, inserted_by = current_user AS by_me
FROM ledger_entries WHERE amount = 5 GROUP BY 1, 2, 3, 4, 5, 6, 8, 9;

\set VERBOSITY terse
INSERT INTO ledger_entries VALUES ('nobody', 'a', NULL, NULL, 1, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, 'gift', 1, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 'NaN', 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, '-Infinity', 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, NULL, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 1, '', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 1, 'USD', 'infinity');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 1, 'US$', '2026-03-01');
UPDATE ledger_entries SET fee = 'NaN';
UPDATE ledger_entries SET payout_id = repeat('x', 1025);
UPDATE ledger_entries SET partner = 'nobody';

-- A dump's rows stay as they are, and may be restored before their partner.
CREATE TABLE dumped AS TABLE ledger_entries;
TRUNCATE ledger_entries, partners;
SET batchrecon.test_clock = 1780000000;
SET check_function_bodies = off;
INSERT INTO ledger_entries TABLE dumped;
SELECT count(*) FROM (TABLE ledger_entries INTERSECT TABLE dumped) kept;

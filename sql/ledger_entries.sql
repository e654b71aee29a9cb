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
TABLE ledger_entries;

\set VERBOSITY terse
INSERT INTO ledger_entries VALUES ('nobody', 'a', NULL, NULL, 1, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, 'fee', 1, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 'NaN', 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, '-Infinity', 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, NULL, 'USD', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 1, '', '2026-03-01');
INSERT INTO ledger_entries VALUES ('acme', 'a', NULL, NULL, 1, 'USD', 'infinity');
UPDATE ledger_entries SET partner = 'nobody';

-- A dump's rows may be restored before their partner.
CREATE TABLE dumped AS TABLE ledger_entries;
TRUNCATE ledger_entries, partners;
INSERT INTO ledger_entries TABLE dumped;
SELECT count(*) FROM ledger_entries;

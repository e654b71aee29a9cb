\i test/fresh.sql

CREATE TABLE sent (id text, amount numeric, currency text);
CREATE TABLE booked ("Reference" varchar(20), cents bigint, amount numeric(12, 3), currency char(5));
INSERT INTO sent VALUES
    ('fine', 1, 'USD'), ('lost', 2, 'USD'), ('twice', 3, 'USD'), ('sent twice', 4, 'USD'), ('sent twice', 4, 'USD'),
    ('changed', 5, 'USD'), ('euros', 6, 'USD'), ('no amount', NULL, 'USD'), ('nan', 'NaN', 'USD'), ('', 9, NULL),
    (NULL, 7, 'USD'), (NULL, 7, 'USD');
INSERT INTO booked ("Reference", amount, currency) VALUES
    ('fine', 1, 'usd'), ('twice', 3, 'USD'), ('twice', 3, 'USD'), ('sent twice', 4, 'USD'), ('changed', 5.001, 'USD'),
    ('euros', 6, 'EUR'), ('no amount', NULL, 'USD'), ('nan', 'NaN', 'USD'), ('', 9, NULL), ('stranger', 8, 'USD'),
    (NULL, 7, 'USD');
\pset null '-'
SELECT * FROM reconcile_tables('sent', 'booked', 'id', 'amount', 'currency', ledger_key => 'Reference');
SELECT count(*) FROM reconcile_tables('sent', 'booked', 'id', 'amount', ledger_key => 'Reference') WHERE item_id = 'euros';

-- Keys and amounts of other types, also differing between the sides.
CREATE DOMAIN price AS numeric CHECK (VALUE > 0);
CREATE TYPE code AS ENUM ('usd', 'eur');
CREATE TABLE a (n smallint, u uuid, amount price, currency code);
CREATE TABLE b (n text, u text, amount money, whole integer, currency text);
INSERT INTO a VALUES (-1, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 12, 'usd'), (7, 'b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1.5, 'eur');
INSERT INTO b VALUES ('-1', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 12, 12, 'USD'),
                     ('007', 'b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1.5, 2, 'EUR');
SELECT * FROM reconcile_tables('a', 'b', 'u', 'amount', 'currency');
SELECT * FROM reconcile_tables('a', 'b', 'u', 'amount', ledger_amount => 'whole');
SELECT * FROM reconcile_tables('a', 'b', 'n', 'amount');

-- Rows written before a column was added, dropped columns, compressed keys, partitions and children.
CREATE TABLE grown (gone int, item_id text);
INSERT INTO grown VALUES (0, 'a'), (0, repeat('b', 9000));
ALTER TABLE grown DROP gone, ADD amount numeric DEFAULT 5;
CREATE TABLE child (extra int) INHERITS (grown);
INSERT INTO child VALUES ('c', 6);
CREATE TABLE parted (item_id text, amount numeric) PARTITION BY RANGE (amount);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (6);
CREATE TABLE high (amount numeric, item_id text);
ALTER TABLE parted ATTACH PARTITION high DEFAULT;
INSERT INTO parted VALUES ('a', 5), (repeat('b', 9000), 5), ('c', 7);
SELECT * FROM reconcile_tables('grown', 'parted');
CREATE TEMPORARY VIEW fixed AS SELECT item_id, least(amount, 6) AS amount FROM parted;
CREATE TEMPORARY TABLE copied AS TABLE fixed;
CREATE MATERIALIZED VIEW unfilled AS TABLE parted WITH NO DATA;
SELECT count(*) FROM reconcile_tables('grown', 'fixed');
SELECT count(*) FROM reconcile_tables('copied', 'grown');
SELECT count(*) FROM reconcile_tables('grown', 'unfilled');

-- Names are identifiers, never SQL, and floats are refused.
CREATE TABLE "odd ""name""; --" ("k"" FROM x; --" text, amount float8, day date);
CREATE VIEW "odd view" AS SELECT "k"" FROM x; --", 1 AS amount FROM "odd ""name""; --";
SELECT count(*) FROM reconcile_tables('"odd view"', '"odd view"', 'k" FROM x; --');
SELECT * FROM reconcile_tables('"odd ""name""; --"', 'sent', 'k" FROM x; --');
SELECT * FROM reconcile_tables('"odd ""name""; --"', 'sent', 'day');
SELECT * FROM reconcile_tables('sent', 'sent', 'lower(id)');
SELECT * FROM reconcile_tables('sent', 'sent', 'ctid');
SELECT * FROM reconcile_tables('sent', NULL, 'id');
SELECT * FROM reconcile_tables('sent', 'sent', 'id', ledger_currency => 'currency');
INSERT INTO grown VALUES (repeat('x', 20000));
SELECT * FROM reconcile_tables('grown', 'parted');

-- Rights and row security hold.
CREATE ROLE regress_clerk;
SELECT grant_access('regress_clerk', 'reader');
GRANT USAGE ON SCHEMA public TO regress_clerk;
GRANT SELECT ON booked TO regress_clerk;
GRANT SELECT (id, amount) ON sent TO regress_clerk;
SET ROLE regress_clerk;
SELECT count(*) FROM reconcile_tables('sent', 'booked', 'id', ledger_key => 'Reference');
SELECT count(*) FROM reconcile_tables('sent', 'booked', 'id', 'amount', 'currency', 'Reference');
SELECT count(*) FROM reconcile_tables('parted', 'parted');
RESET ROLE;
ALTER TABLE sent ENABLE ROW LEVEL SECURITY;
ALTER TABLE booked ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON sent USING (id = 'lost');
SET ROLE regress_clerk;
SELECT * FROM reconcile_tables('sent', 'booked', 'id', ledger_key => 'Reference');
RESET ROLE;
DROP OWNED BY regress_clerk;
DROP ROLE regress_clerk;

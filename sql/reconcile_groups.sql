\i test/fresh.sql

-- Noon on Monday, 2 March 2026.
SET batchrecon.test_clock = 1772452800;
SELECT set_partner('bank', owner => 'mina');
ALTER TABLE ledger_entries ALTER partner SET DEFAULT 'bank', ALTER currency SET DEFAULT 'EUR',
    ALTER booked_on SET DEFAULT '2026-03-02';
CREATE VIEW found AS
SELECT item_id, kind, outbox_count, outbox_amount, ledger_count, ledger_amount, entry_ids FROM reconcile();
CREATE FUNCTION send(keys text[], amounts numeric[]) RETURNS uuid BEGIN ATOMIC
    SELECT request_payment(key, 'bank', key, amount, 'EUR') FROM unnest(keys, amounts) p (key, amount);
    SELECT DISTINCT batch_id FROM claim_batch('bank');
END;

-- One entry pays a batch. It must add up, and a second entry is a finding.
SELECT send('{a, b, c}', '{100, 120, 80}') AS first \gset
SELECT count(*) FROM record_result(:'first', NULL, 'accepted');
INSERT INTO ledger_entries (item_id, amount) VALUES (upper(replace(:'first', '-', '')), 300);
TABLE found;
INSERT INTO ledger_entries (partner_reference, amount) VALUES (:'first', 300);
TABLE found;
DELETE FROM ledger_entries WHERE entry_id = 2;

-- A refused item that is booked with its batch, and credited back, counts as neither.
SELECT send('{d, e, refused}', '{1, 2, 4}') AS second \gset
SELECT status FROM record_result(:'second', 'refused', 'declined');
SELECT count(*) FROM record_result(:'second', NULL, 'accepted');
INSERT INTO ledger_entries (item_id, amount) VALUES (:'second', 7);
TABLE found;
INSERT INTO ledger_entries (item_id, kind, amount) VALUES ('refused', 'return', -4);
TABLE found;

-- An entry proves all of its batch, or none.
SELECT send('{f, g}', '{5, 6}') AS third \gset
SELECT count(*) FROM record_result(:'third', NULL, 'submitted');
INSERT INTO ledger_entries (item_id, amount) VALUES (:'third', 12);
SELECT opened, ok FROM run_reconciliation();
UPDATE ledger_entries SET amount = 11 WHERE amount = 12;
SELECT opened, ok FROM run_reconciliation();
SELECT idempotency_key, reason FROM outbox WHERE batch_id = :'third' ORDER BY 1;

-- A cleared batch is judged whole when one of its items is booked again.
SET batchrecon.test_clock = 1772539200;
SELECT closing_gap FROM close_period('bank', '2026-03-02');
SELECT count(*) FROM ONLY ledger_entries;
INSERT INTO ledger_entries (item_id, amount) VALUES ('a', 100);
TABLE found;
DELETE FROM ledger_entries WHERE item_id = 'a';

-- Parts agree if they add up.
SELECT count(*) FROM adopt_payments('bank', '{split, reversed}', '{1, 2}', '{100, 50}', '{EUR, EUR}');
INSERT INTO ledger_entries (item_id, kind, amount) VALUES
    ('split', 'payment', 60), ('split', 'payment', 40),
    ('reversed', 'payment', 50), ('reversed', 'payment', 50), ('reversed', 'payment', -50);
TABLE found;

-- By hand: two invoices that a customer paid as one, less a cent.
SELECT count(*) FROM adopt_payments('bank', '{inv-1042, inv-2000, inv-3000}', '{1, 2, 3}', '{75, 25, 9}', '{EUR, EUR, EUR}');
INSERT INTO ledger_entries (item_id, amount, booked_on) VALUES ('inv-1024', 99.99, '2026-03-03'), (NULL, 9, '2026-03-03');
SELECT * FROM suggest_matches('bank');
SELECT entry_id AS joint FROM ledger_entries WHERE item_id = 'inv-1024' \gset
SELECT match_entries('bank', '{inv-2000, inv-1042}', ARRAY[:joint], 'one transfer for both');
TABLE found;
SELECT match_entries('bank', '{inv-3000}', ARRAY[:joint], 'taken');
SELECT match_entries('bank', '{nobody}', ARRAY[:joint + 1], 'no such payment');
SELECT match_entries('bank', '{inv-3000}', '{999}', 'no such row');
SELECT match_entries('bank', '{inv-3000}', '{}', 'no rows');
SELECT match_entries('bank', '{inv-3000}', ARRAY[:joint + 1], 'the same amount');
SELECT unmatch(1, 'a mistake');
SELECT unmatch(99, 'no such match');
TABLE found;

-- A match survives a close, and ends with one of its rows.
SET batchrecon.test_clock = 1772712000;
SELECT closing_gap FROM close_period('bank', '2026-03-03');
SELECT item_id FROM found ORDER BY 1;
DELETE FROM ledger_entries WHERE amount = 9;
SELECT item_id FROM found ORDER BY 1;
SELECT match_id, undone_at IS NOT NULL AS undone FROM hand_matches ORDER BY 1;

-- Payouts are found at the bank by id, or else by an amount that fits nothing else.
SELECT set_partner('account', owner => 'joon');
SELECT set_partner('gateway', owner => 'sora', pays_into => 'account', payout_days => 1);
INSERT INTO ledger_entries (partner, kind, payout_id, amount) VALUES
    ('gateway', 'payout', 'po_1', -97), ('gateway', 'payout', 'po_2', -50), ('gateway', 'payout', 'po_3', -30),
    ('gateway', 'payout', 'po_4', -20);
SELECT count(*) FROM adopt_payments('gateway', '{sale}', '{1}', '{100}', '{EUR}');
INSERT INTO ledger_entries (partner, item_id, payout_id, amount, fee) VALUES ('gateway', 'sale', 'po_1', 100, 3);
SELECT payout_id, gross, fees, amount, status FROM payouts;
INSERT INTO ledger_entries (partner, description, amount, booked_on) VALUES
    ('account', 'GATEWAY PO_1.', 97, '2026-03-03'), ('account', 'po_22', 50, '2026-03-03'),
    ('account', 'po_3', 29, '2026-03-03');
SELECT payout_id, arrived_on, status FROM payouts;
SELECT count(*) FROM reconcile('account');
SELECT fee_amount, payout_amount FROM reconcile_totals('gateway');
SELECT partner, opened FROM run_reconciliation('gateway');
SELECT kind, partner_reference, outbox_amount, ledger_amount, owner FROM discrepancies WHERE partner = 'gateway' ORDER BY 2;

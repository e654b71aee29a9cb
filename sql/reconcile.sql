\i test/fresh.sql

-- Noon on Monday, 2 March 2026.
SET batchrecon.test_clock = 1772452800;
SELECT set_partner('acme', owner => 'mina');

CREATE FUNCTION pay(key text, amount numeric, outcome text DEFAULT 'accepted', reference text DEFAULT NULL)
RETURNS text RETURN (SELECT r.status FROM request_payment(key, 'acme', key, amount, 'USD', claim => true) p,
                                          record_result(p.batch_id, key, outcome, NULL, reference) r);
CREATE FUNCTION refund(key text, original text, amount numeric, reference text DEFAULT NULL)
RETURNS text RETURN (SELECT r.status FROM refund_payment(key, original, amount, claim => true) p,
                                          record_result(p.batch_id, key, 'accepted', NULL, reference) r);
CREATE VIEW found AS
SELECT item_id, entry_kind, kind, currency, outbox_count, outbox_amount, ledger_count, ledger_amount, status
  FROM reconcile();
CREATE PROCEDURE start_over() LANGUAGE sql AS 'TRUNCATE payment_requests, earlier_sends, messages, open_movements, ledger_entries';
ALTER TABLE ledger_entries ALTER partner SET DEFAULT 'acme', ALTER currency SET DEFAULT 'USD',
    ALTER booked_on SET DEFAULT '2026-03-02';

-- Every kind. Until a ledger reaches their day, payments are only in transit.
SELECT count(pay(key, 10)) FROM unnest('{fine, lost, twice, changed, euros}'::text[]) key;
SELECT pay('refused', 10, 'declined'), pay('taken_back', 10, 'returned');
SELECT kind, count(*), min(due_on) FROM reconcile() GROUP BY 1;
INSERT INTO ledger_entries (item_id, amount, currency) VALUES
    ('fine', 10.000, 'usd'), ('twice', 10, 'USD'), ('twice', 11, 'USD'), ('changed', 10.005, 'USD'),
    ('euros', 10, 'EUR'), ('refused', 10, 'USD'), ('taken_back', 10, 'USD'), ('stranger', 7, 'USD'),
    (NULL, 1, 'USD'), (NULL, 1, 'USD'), (NULL, 1, 'USD');
INSERT INTO ledger_entries (item_id, kind, amount) VALUES ('fine', 'other', -0.30);
TABLE found;
\x on
SELECT * FROM reconcile_totals() WHERE currency = 'USD';
\x off

-- Amounts are exact.
CALL start_over();
SELECT pay('a', 2557.68), pay('b', 10.0), pay('c', 123456789012345678901234567890), pay('d', 123456789012345678901234567890),
       pay('e', round(1, 70));
INSERT INTO ledger_entries (item_id, amount) VALUES
    ('a', 2557.68), ('b', 10.00), ('c', 123456789012345678901234567890.0), ('d', 123456789012345678901234567891), ('e', 1);
SELECT item_id, kind, ledger_amount - outbox_amount AS gap FROM reconcile();

-- By reference: where there is no id, or it is not ours. An id of ours decides by itself.
CALL start_over();
SELECT count(pay(key, 10, reference => 'ref_' || key)) FROM unnest('{a, b, c, d, e}'::text[]) key;
INSERT INTO ledger_entries (item_id, partner_reference, amount) VALUES
    (NULL, 'ref_a', 10), ('their_id', 'ref_b', 10), ('c', 'ref_c', 10), (NULL, 'ref_c', 10), ('d', 'ref_e', 10),
    (NULL, 'ref_nobody', 10);
TABLE found;

-- Payments that share a reference take one row each, by amount first.
CALL start_over();
SELECT pay('a', 1, reference => 'batch'), pay('b', 2, reference => 'batch'), pay('c', 2, reference => 'batch'),
       pay('d', 3, reference => 'batch');
INSERT INTO ledger_entries (partner_reference, amount) VALUES ('batch', 2), ('batch', 1), ('batch', 2), ('batch', 3);
TABLE found;
INSERT INTO ledger_entries (partner_reference, amount) VALUES ('batch', 1), ('batch', 99);
TABLE found;

-- A refund may carry its own id or reference, or its original's.
CALL start_over();
SELECT pay('p', 100, reference => 'ref_p');
SELECT refund('r1', 'p', 1), refund('r2', 'p', 2, 'ref_r2'), refund('r3', 'p', 3), refund('r4', 'p', 4),
       refund('r5', 'p', 5, 'ref_r5'), refund('r6', 'p', 5, 'ref_r6');
INSERT INTO ledger_entries (item_id, partner_reference, amount) VALUES
    ('p', NULL, 100), ('r1', NULL, -1), (NULL, 'ref_r2', -2), ('p', NULL, -3), (NULL, 'ref_p', -4), ('p', 'ref_r6', -5);
TABLE found;
INSERT INTO ledger_entries (item_id, amount) VALUES ('p', -5), ('p', -3), ('p', -50);
TABLE found;

-- Payments, refunds and returns cannot cancel each other, but a return can be undone.
CALL start_over();
SELECT pay('unseen', 10, 'returned'), pay('agreed', 10, 'returned'), pay('undone', 10), pay('unheard', 10), pay('netted', 10);
INSERT INTO ledger_entries (item_id, kind, amount) VALUES
    ('agreed', 'payment', 10), ('agreed', 'return', -10),
    ('undone', 'payment', 10), ('undone', 'return', -10), ('undone', 'return', 10),
    ('unheard', 'payment', 10), ('unheard', 'return', -10),
    ('netted', 'payment', 10), ('netted', 'payment', 10), ('netted', 'refund', -10);
TABLE found;

-- Dates choose items, and each is judged on its whole history.
CALL start_over();
SELECT count(*) FROM adopt_payments('acme', '{old_lost, straddles, booked_again}', '{1, 2, 3}', '{1, 2, 3}', '{USD, USD, USD}',
                                    '{2026-01-05, 2026-01-31 23:59, 2026-01-10}');
INSERT INTO ledger_entries (item_id, amount, booked_on) VALUES
    ('straddles', 2, '2026-02-01'), ('booked_again', 3, '2026-01-10'), ('booked_again', 3, '2026-02-20'),
    ('old_stranger', 4, '2026-01-02');
SELECT item_id, kind, ledger_count FROM reconcile('acme', since => '2026-02-01');
SELECT outbox_count, outbox_amount, ledger_count, ledger_amount FROM reconcile_totals('acme', since => '2026-02-01');
SELECT item_id, kind, ledger_count FROM reconcile('acme', until => '2026-01-31');
SELECT set_partner('acme', reconcile_from => '2026-02-01');
SELECT item_id, kind, ledger_count FROM reconcile();
SELECT set_partner('acme', reconcile_from => NULL);

-- Days are cut in the partner's zone, whatever the session's. A day in the future reaches nothing.
CALL start_over();
SELECT set_partner('acme', timezone => 'Asia/Seoul');
SELECT count(*) FROM adopt_payments('acme', '{late, early}', '{1, 2}', '{1, 2}', '{USD, USD}',
                                    '{2026-03-01 23:59+09, 2026-03-02 00:01+09}');
INSERT INTO ledger_entries (kind, amount, booked_on) VALUES ('other', 1, '2026-03-01'), ('other', 1, '2026-03-03');
SET timezone = 'America/Los_Angeles';
SELECT item_id, kind, due_on FROM reconcile();
SELECT item_id FROM reconcile(since => '2026-03-02');
SELECT set_partner('acme', settlement_days => 5);
SELECT item_id, kind, due_on FROM reconcile();

SELECT * FROM reconcile('nobody');
SELECT * FROM reconcile('acme', '2026-03-02', '2026-03-01');
SELECT count(*) FROM reconcile('acme', '-infinity', 'infinity');
SELECT count(*) FROM reconcile('acme', '4713-01-01 BC', '5874897-12-31');

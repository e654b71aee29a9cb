-- Five weeks of a small shop, for the picture in the manual. To renew docs/report.png:
--
--   PYTHONPATH=test python3 -m harness psql -Atq -f test/reconcile/sample_books.sql > build/report.html
--   chromium --headless --hide-scrollbars --window-size=1210,2240 --screenshot=docs/report.png build/report.html
SET search_path = batchrecon;
SET timezone = 'UTC';

DO $$
DECLARE
    day date;
    n integer;
BEGIN
    PERFORM set_partner('hanbank', owner => 'joon', settlement_days => 1);
    PERFORM set_partner('acme', owner => 'mina', settlement_days => 1, pays_into => 'hanbank');
    CREATE ROLE sora;
    PERFORM grant_access('sora', 'operator');

    FOR n IN 1..33 LOOP
        day := date '2026-03-01' + n;
        PERFORM set_config('batchrecon.test_clock', extract(epoch FROM day + time '07:00')::text, false);

        -- Yesterday's ledgers. The gateway pays out each Monday, and its last payout but one never arrives.
        INSERT INTO ledger_entries (partner, item_id, amount, currency, booked_on, fee, net, payout_id)
        SELECT partner, idempotency_key, booked, currency, day - 1, fee, booked - fee,
               CASE partner WHEN 'acme' THEN 'po_' || to_char(date_trunc('week', day - 1) + '7 days', 'MMDD') END
          FROM outbox,
               LATERAL (SELECT amount - CASE idempotency_key WHEN 'ch_0903' THEN 0.01 WHEN 'ch_1405' THEN 15
                                                             WHEN 'ch_3202' THEN 48.50 ELSE 0 END,
                               CASE partner WHEN 'acme' THEN round(amount * 0.029 + 0.30, 2) END) v (booked, fee),
               generate_series(1, CASE idempotency_key WHEN 'tr_3001' THEN 2 WHEN 'tr_2202' THEN 0 ELSE 1 END)
         WHERE status = 'accepted' AND created_at::date = day - 1;
        INSERT INTO ledger_entries (partner, kind, amount, currency, booked_on, net, payout_id)
        SELECT 'acme', 'payout', -sum(net), currency, day, -sum(net), payout_id
          FROM ledger_entries WHERE payout_id = 'po_' || to_char(day, 'MMDD') GROUP BY currency, payout_id;
        INSERT INTO ledger_entries (partner, amount, currency, booked_on, description)
        SELECT 'hanbank', -amount, currency, day - 1, 'ACME PAYOUT ' || payout_id
          FROM ledger_entries WHERE kind = 'payout' AND booked_on = day - 2 AND payout_id <> 'po_0323';

        PERFORM FROM generate_series(1, 9) i,
                     LATERAL (SELECT to_char(n * 100 + i, 'FM0000'), (n * 7919 + i * 104729) % 60000 + 900) v (id, cents),
                     LATERAL (VALUES ('ch_' || id, 'acme', round(cents / 100.0, 2), 'USD'),
                                     ('tr_' || id, 'hanbank', cents / 100 * 1000, 'KRW')) r (key, partner, amount, currency),
                     request_payment(key, r.partner, id, r.amount, r.currency, claim => true) p,
                     record_result(p.batch_id, key, CASE key WHEN 'tr_3204' THEN 'fix' ELSE 'accepted' END,
                                   CASE key WHEN 'tr_3204' THEN 'invalid_account' END);
        PERFORM run_reconciliation();

        SET LOCAL ROLE sora;
        CASE n
            WHEN 11 THEN PERFORM sign_off('acme', 'ch_0903', 'Rounding in their currency conversion.');
            WHEN 17 THEN PERFORM sign_off('acme', 'ch_1405', 'Goodwill credit, agreed in ticket 4471.');
            WHEN 28 THEN PERFORM assign('hanbank', 'tr_2202', 'sora', 'Asked the branch on 29 March.');
            ELSE NULL;
        END CASE;
        RESET ROLE;
    END LOOP;
END $$;

SELECT reconciliation_report();

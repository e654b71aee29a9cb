# Runs take turns, and block nobody else.

setup
{
    CREATE EXTENSION batchrecon;
    SELECT batchrecon.set_partner('acme', owner => 'mina');
    SELECT count(*) FROM batchrecon.run_reconciliation();
    SELECT count(*) FROM batchrecon.request_payment('unsure', 'acme', 'o', 1, 'USD', claim => true) p,
                         batchrecon.record_result(p.batch_id, NULL, 'unknown');
    INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on)
    VALUES ('acme', 'stranger', 1, 'USD', '2026-01-01'), ('acme', 'unsure', 1, 'USD', current_date);
}

teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
step a_begin  { BEGIN; }
step a_run    { SELECT opened, carried, closed FROM batchrecon.run_reconciliation(); }
step a_commit { COMMIT; }

session b
step b_begin    { BEGIN; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM batchrecon.discrepancies; }
step b_run      { SELECT opened, carried, closed FROM batchrecon.run_reconciliation(); }
step b_sign     { SELECT batchrecon.sign_off('acme', 'stranger', 'known'); }
step b_hold     { SELECT status FROM batchrecon.record_webhook('unsure', 'submitted'); }
step b_work
{
    SELECT count(*) FROM batchrecon.request_payment('new', 'acme', 'o', 1, 'USD');
    SELECT r.status FROM batchrecon.claim_batch('acme') c, batchrecon.record_result(c.batch_id, NULL, 'accepted') r;
    INSERT INTO batchrecon.ledger_entries (partner, item_id, amount, currency, booked_on)
    VALUES ('acme', 'new', 2, 'USD', '2026-01-01');
    SELECT rows_added FROM batchrecon.import_ledger('acme', E'item_id,amount,currency,booked_on\nfiled,1,USD,2026-01-01\n'::text::bytea);
}
step b_end { COMMIT; }

permutation a_begin a_run b_run a_commit
permutation b_snapshot a_run b_run b_end
permutation a_begin a_run b_sign a_commit a_run

# Work that overlaps a run is found by the next one, whichever commits first.
permutation a_begin a_run b_work a_commit a_run
permutation b_begin b_work a_run b_end a_run

# A payment that someone holds is proved a run later.
permutation b_begin b_hold a_run b_end a_run

# A result races whatever follows its lapsed lease: a resend, or a person who calls it not paid.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    SET batchrecon.test_clock = 1767225600;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina', dedupe_window => '1 day', backoff => '0');
        PERFORM request_payment('k', 'acme', 'order', 10, 'USD');
        PERFORM claim_batch('acme');
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
setup { SET search_path = batchrecon; SET batchrecon.test_clock = 1767225899; BEGIN; }
step a_accepted { SELECT r.status FROM attempts, record_result(batch_id, 'k', 'accepted') r WHERE attempt = 1; }
step a_refused  { SELECT r.status FROM attempts, record_result(batch_id, 'k', 'fix') r WHERE attempt = 1; }
step a_extend   { SELECT extend_lease(batch_id, '1 hour') > clock() AS extended FROM attempts; }
step a_commit   { COMMIT; }

session b
setup { SET search_path = batchrecon; SET batchrecon.test_clock = 1767225900; BEGIN; }
step b_claim   { SELECT count(*) AS claimed FROM claim_batch('acme'); }
step b_resolve { SELECT status FROM resolve_payment('k', 'retry', 'no trace', confirmed_not_paid => true); }
step b_commit  { COMMIT; }
teardown { SELECT status, attempts, (SELECT count(*) FROM claim_batch('acme')) AS due FROM outbox; }

permutation a_accepted b_claim a_commit b_commit
permutation b_claim a_accepted b_commit a_commit
permutation b_claim a_refused b_commit a_commit
permutation a_accepted b_resolve a_commit b_commit
permutation b_resolve a_accepted b_commit a_commit
permutation a_extend b_claim b_resolve a_commit b_commit

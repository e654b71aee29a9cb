# Senders never wait for each other or share an item, and no payment is passed over.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    SET batchrecon.test_clock = 1767225600;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina');
        PERFORM request_payment('k' || i, 'acme', i, 10, 'USD') FROM generate_series(1, 4) i;
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
setup { SET search_path = batchrecon; SET batchrecon.test_clock = 1767225600; BEGIN; }
step a_claim    { SELECT string_agg(item_id, ' ') AS claimed FROM claim_batch('acme', 2); }
step a_request  { SELECT status FROM request_payment('early', 'acme', 'order', 10, 'USD'); }
step a_cancel   { SELECT status FROM cancel_payment('k1', 'not wanted'); }
step a_pause    { SELECT set_partner('acme', paused => true); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET search_path = batchrecon; SET batchrecon.test_clock = 1767225601; }
step b_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM 1; END $$; }
step b_request { SELECT status FROM request_payment('late', 'acme', 'order', 10, 'USD'); }
step b_claim   { SELECT string_agg(item_id, ' ') AS claimed FROM claim_batch('acme'); }
step b_cancel  { SELECT status FROM cancel_payment('k1', 'not wanted'); }
step b_end     { COMMIT; }

permutation a_claim b_claim a_commit b_claim
permutation a_claim b_request b_claim a_rollback b_claim
permutation b_repeatable a_claim a_commit b_claim b_end
permutation b_serializable a_claim b_claim a_commit b_end

# An earlier payment commits after a later one was claimed.
permutation a_request b_request b_claim a_commit b_claim
permutation b_repeatable a_request a_commit b_request b_claim b_end b_claim

# A payment is either cancelled or sent.
permutation a_claim b_cancel a_commit
permutation a_cancel b_claim a_commit b_claim

# A pause stops a transaction that began before it.
permutation b_repeatable a_pause a_commit b_claim b_end

# Under one_per_order a second key is a real duplicate, and an honest replay never is.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    SET batchrecon.test_clock = 1767225600;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina', one_per_order => true);
        PERFORM set_partner('lax', owner => 'mina');
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
setup { SET search_path = batchrecon; BEGIN; }
step a_request  { SELECT replayed FROM request_payment('k', 'acme', 'order', 10, 'USD'); }
step a_lax      { SELECT replayed FROM request_payment('k', 'lax', 'order', 10, 'USD'); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET search_path = batchrecon; }
step b_committed    { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM 1; END $$; }
step b_replay  { SELECT replayed FROM request_payment('k', 'acme', 'order', 10, 'USD'); }
step b_second  { SELECT replayed FROM request_payment('other', 'acme', 'order', 10, 'USD'); }
step b_turn_on { SELECT set_partner('lax', one_per_order => true); }
step b_lax     { SELECT replayed FROM request_payment('other', 'lax', 'order', 10, 'USD'); }
step b_end     { COMMIT; }
teardown { SELECT count(*) AS payments FROM outbox; }

permutation a_request b_committed b_replay a_commit b_end
permutation a_request b_committed b_second a_commit b_end
permutation a_request b_repeatable b_replay a_commit b_end
permutation a_request b_repeatable b_second a_commit b_end
permutation a_request b_serializable b_replay a_commit b_end
permutation a_request b_serializable b_second a_commit b_end
permutation a_request b_second a_rollback
permutation a_lax b_turn_on a_commit b_lax

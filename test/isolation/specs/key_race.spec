# The loser of a race for a key waits, then gets the winner's row, or 40001 above READ COMMITTED.
# If the winner rolls back, the loser takes its place.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    SET batchrecon.test_clock = 1767225600;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina');
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
setup { SET search_path = batchrecon; BEGIN; }
step a_request  { SELECT replayed FROM request_payment('k', 'acme', 'order', 10, 'USD'); }
step a_checkout { SELECT batch_id IS NOT NULL AS may_send
                    FROM request_payment('k', 'acme', 'order', 10, 'USD', claim => true); }
step a_work     { SELECT replayed FROM begin_request('w', '1'), finish_request('w', to_jsonb(replayed)); }
step a_k_then_m { SELECT idempotency_key, replayed
                    FROM request_payments('acme', ARRAY['k', 'm'], ARRAY['o', 'o'],
                                          ARRAY[1, 1], ARRAY['USD', 'USD']); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET search_path = batchrecon; }
step b_committed    { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM 1; END $$; }
step b_request  { SELECT replayed FROM request_payment('k', 'acme', 'order', 10, 'USD'); }
step b_differs  { SELECT replayed FROM request_payment('k', 'acme', 'order', 11, 'USD'); }
step b_checkout { SELECT batch_id IS NOT NULL AS may_send
                    FROM request_payment('k', 'acme', 'order', 10, 'USD', claim => true); }
step b_work     { SELECT * FROM begin_request('w', '1'); }
step b_m_then_k { SELECT idempotency_key, replayed
                    FROM request_payments('acme', ARRAY['m', 'k'], ARRAY['o', 'o'],
                                          ARRAY[1, 1], ARRAY['USD', 'USD']); }
step b_end      { COMMIT; }
teardown { SELECT count(*) AS payments FROM outbox; }

permutation a_request b_committed b_request a_commit b_end
permutation a_request b_committed b_request a_rollback b_end
permutation a_request b_repeatable b_request a_commit b_end
permutation a_request b_repeatable b_request a_rollback b_end
permutation a_request b_serializable b_request a_commit b_end
permutation a_request b_serializable b_request a_rollback b_end
permutation a_request b_differs a_commit
permutation a_checkout b_checkout a_commit
permutation a_checkout b_checkout a_rollback
permutation a_k_then_m b_m_then_k a_commit
permutation a_work b_work a_commit
permutation a_work b_work a_rollback
permutation a_work b_repeatable b_work a_commit b_end

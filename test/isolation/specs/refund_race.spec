# Refunds that race never add up to more than their original, at any isolation level.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    SET batchrecon.test_clock = 1767225600;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina');
        PERFORM adopt_payments('acme', ARRAY['paid'], ARRAY['order'], ARRAY[10], ARRAY['USD']);
        PERFORM refund_payment('declined', 'paid', 6);
        PERFORM record_result(batch_id, item_id, 'declined') FROM claim_batch('acme');
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session a
setup { SET search_path = batchrecon; BEGIN; }
step a_refund   { SELECT amount FROM refund_payment('a', 'paid', 6); }
step a_rest     { SELECT amount FROM refund_payment('rest', 'paid'); }
step a_retry    { SELECT status FROM resolve_payment('declined', 'retry', 'try again'); }
step a_claim    { SELECT count(*) FROM claim_batch('acme'); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET search_path = batchrecon; }
step b_committed    { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM 1; END $$; }
step b_refund { SELECT amount FROM refund_payment('b', 'paid', 6); }
step b_rest   { SELECT amount, replayed FROM refund_payment('rest', 'paid'); }
step b_retry  { SELECT status FROM resolve_payment('declined', 'retry', 'try again'); }
step b_return { SELECT status FROM record_webhook('paid', 'returned'); }
step b_dispute { SELECT status FROM record_return('paid', 'dp_1', 5); }
step b_excess { SELECT contradiction FROM outbox WHERE idempotency_key = 'paid'; }
step b_end    { COMMIT; }
teardown { SELECT sum(amount) AS to_be_refunded FROM outbox WHERE status = 'pending'; }

permutation a_refund b_committed b_refund a_commit b_end
permutation a_retry b_committed b_refund a_commit b_end
permutation a_refund b_repeatable b_refund a_commit b_end
permutation a_retry b_repeatable b_refund a_commit b_end
permutation a_refund b_serializable b_refund a_commit b_end
permutation a_retry b_serializable b_refund a_commit b_end
permutation a_refund b_refund a_rollback
permutation a_refund b_retry a_commit
permutation a_rest b_rest a_commit
permutation a_refund b_return a_commit
permutation a_retry b_repeatable b_return a_commit b_end

# A return that comes too late to stop a refund finds the excess.
permutation b_refund a_claim b_dispute a_commit b_excess

# A late result and a person's action on a related payment take turns, and do not deadlock.
#
# "holder" keeps the person waiting for its payment until the late result has begun too. Were each to lock its own
# payment first, each would then wait for the other's.

setup
{
    CREATE EXTENSION batchrecon;
    SET search_path = batchrecon;
    DO $$ BEGIN
        PERFORM set_partner('acme', owner => 'mina'), set_partner('guarded', owner => 'mina', one_per_order => true);

        PERFORM request_payment('old', 'acme', 1, 10, 'USD');
        PERFORM record_result(batch_id, item_id, 'fix') FROM claim_batch('acme');
        PERFORM replace_payment('old', 'new');
        PERFORM adopt_payments('acme', ARRAY['paid'], ARRAY['2'], ARRAY[10], ARRAY['USD']);
        PERFORM refund_payment('refund', 'paid');
        PERFORM record_result(batch_id, item_id, 'fix') FROM claim_batch('acme');

        PERFORM request_payment('first', 'guarded', 3, 10, 'USD');
        PERFORM record_result(batch_id, item_id, 'declined') FROM claim_batch('guarded');
        PERFORM request_payment('second', 'guarded', 3, 10, 'USD');
        PERFORM record_result(batch_id, item_id, 'fix') FROM claim_batch('guarded');
    END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; }

session holder
setup { SET search_path = batchrecon; BEGIN; }
step hold    { SELECT count(*) FROM (SELECT FROM payment_requests WHERE status = 'needs_fix' FOR UPDATE) held; }
step release { COMMIT; }

session person
setup { SET search_path = batchrecon; }
step retry_new    { SELECT status FROM resolve_payment('new', 'retry', 'fixed'); }
step retry_refund { SELECT status FROM resolve_payment('refund', 'retry', 'fixed'); }
step retry_second { SELECT status FROM resolve_payment('second', 'retry', 'fixed'); }

session partner
setup { SET search_path = batchrecon; }
step old_paid   { SELECT status FROM record_webhook('old', 'accepted'); }
step returned   { SELECT status FROM record_webhook('paid', 'returned'); }
step disputed   { SELECT status FROM record_return('paid', 'dp_1', 4); }
step first_paid { SELECT status FROM record_webhook('first', 'accepted'); }
teardown { SELECT count(*) AS pending FROM outbox WHERE status = 'pending'; }

permutation hold retry_new old_paid(retry_new) release
permutation hold retry_refund returned(retry_refund) release
permutation hold retry_refund disputed(retry_refund) release
permutation hold retry_second first_paid(retry_second) release

permutation hold old_paid retry_new(old_paid) release
permutation hold returned retry_refund(returned) release
permutation hold first_paid retry_second(first_paid) release

\i test/outbox/fresh.sql

-- Work that a recovery lost may have retried or replaced any of these.
CALL answered('declined', 'declined');
CALL answered('returned', 'returned');
CALL answered('returned_later', 'accepted');
CALL answered('held', 'fix');
CALL request('cancelled');
SELECT status FROM cancel_payment('cancelled', 'not wanted');
SELECT resume_sending('nothing was lost');
SELECT try($$SELECT status FROM replace_payment('declined', 'new')$$);
SELECT hold_after_recovery();
SELECT set_partner('acme', paused => false);

-- A confirmation counts only if the inquiry began after any lost lease had ended.
SELECT replace_payment('declined', 'new', confirmed_not_paid => true);
CALL pass('5 min');
SELECT replace_payment('declined', 'new');
SELECT resolve_payment('held', 'retry', 'why');

SELECT status FROM record_return('returned_later', 'bounce');
SELECT status FROM adopt_payments('acme', '{adopted}', '{1}', '{10}', '{USD}');
SELECT status FROM record_return('adopted', 'bounce');
CALL answered('newer', 'declined');

CREATE VIEW ways_to_pay_again AS
SELECT idempotency_key AS key, way, try(format(call, idempotency_key, '')) AS plain,
       try(format(call, idempotency_key, ', confirmed_not_paid => true, checked_at => clock() - ''1 s''::interval'))
           AS asked_early,
       try(format(call, idempotency_key, ', confirmed_not_paid => true')) AS confirmed
  FROM outbox, (VALUES ('replace', $$SELECT status FROM replace_payment(%L, 'new'%s)$$),
                       ('retry', $$SELECT status FROM resolve_payment(%L, 'retry', 'why'%s)$$)
               ) ways (way, call)
 WHERE way = 'replace' OR status = 'declined'
 ORDER BY 1, 2;
TABLE ways_to_pay_again;

-- No detour leads around it. Cancelling pays nothing, so it is free.
SELECT try($$SELECT status FROM resolve_payment('declined', 'fix', 'why')$$);
BEGIN;
SELECT status FROM cancel_payment('declined', 'why');
SELECT try($$SELECT status FROM replace_payment('declined', 'new')$$);
ROLLBACK;

-- One confirmation is enough, and a repeated replacement is a replay.
SELECT status FROM resolve_payment('held', 'fix', 'no trace of it', confirmed_not_paid => true);
SELECT status FROM replace_payment('held', 'held_2');
SELECT status FROM resolve_payment('declined', 'retry', 'no trace of it', confirmed_not_paid => true);
SELECT status FROM replace_payment('returned', 'returned_2', confirmed_not_paid => true);
SELECT replayed FROM replace_payment('returned', 'returned_2');
SELECT count(*) FROM record_result(claim(), NULL, 'declined');
SELECT try($$SELECT status FROM resolve_payment('declined', 'retry', 'why')$$);
SELECT item_id, checked_at = clock() AS asked FROM actions WHERE action = 'replace' ORDER BY 1;

-- The next hold asks again, also for what was requested or confirmed while the clock was ahead.
CALL pass('1 day');
CALL answered('ahead', 'declined');
SELECT status FROM resolve_payment('declined', 'declined', 'why', confirmed_not_paid => true);
CALL pass('-1 day');
SELECT hold_after_recovery();
CALL pass('2 days');
SELECT key, way, plain, confirmed FROM ways_to_pay_again WHERE key IN ('ahead', 'declined', 'newer');

-- A hold that was made while the clock was ahead does not make an inquiry wait for that time.
SELECT hold_after_recovery();
CALL pass('-1 day');
SELECT key, way, plain, confirmed FROM ways_to_pay_again WHERE key = 'newer';

-- An application asks only about its own key, so a person must still confirm.
CALL pass('3 days');
SELECT set_partner('acme', paused => false);
SELECT status FROM request_payment('checkout', 'acme', 'order', 10, 'USD', claim => true);
SELECT hold_after_recovery() > 0 AS held;
CALL pass('1 hour');
SELECT record_inquiry('checkout', 'declined', clock());
SELECT try($$SELECT status FROM replace_payment('checkout', 'new')$$);

-- The lost work may have made a partner too.
SELECT set_partner('lost', owner => 'mina');
SELECT status FROM adopt_payments('lost', '{of_lost}', '{1}', '{10}', '{USD}');
SELECT status FROM record_return('of_lost', 'bounce');
SELECT try($$SELECT status FROM replace_payment('of_lost', 'new')$$);

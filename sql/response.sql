\i test/outbox/fresh.sql
\set VERBOSITY terse

CALL request('a', 'b');
SELECT claim() AS batch \gset
CREATE TABLE batch AS SELECT :'batch'::uuid AS id;

-- What an answer would say of a and b.
CREATE FUNCTION outcomes(http_status int, body text, headers jsonb DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT try(format($q$SELECT string_agg(concat_ws(':', outcome, reason), ' ')
                           FROM batch, record_response(id, %L, %L::text, %L)$q$, http_status, body, headers))
$$;

SELECT status, outcomes(status, '') FROM unnest('{200, 202, 204, 302, 400, 401, 402, 403, 408, 409, 429, 503, -1, NULL}'::int[]) status;

SELECT reason, outcomes(200, json_build_object('results', json_build_array(
           json_build_object('item_id', 'b', 'status', 'rejected', 'reason', reason),
           json_build_object('item_id', 'a', 'status', 'accepted')))::text)
  FROM unnest('{rate_limited, temporary_hold, temporary_error, THROTTLED, duplicate, already_processed,
                card_declined, invalid_account, NULL}'::text[]) reason;

-- Whatever cannot be read for certain is unknown.
SELECT label, outcomes(200, replace(body, '%', '{"item_id": "a", "status": "accepted"}')) FROM (VALUES
    ('one left out', '{"results": [%]}'),
    ('HTML', '<html>OK</html>'),
    ('cut off', '{"results": [%, {"item_id": "b", "sta'),
    ('a NUL', '{"results": [%], "note": "\u0000"}'),
    ('a new word', '{"results": [%, {"item_id": "b", "status": "paid"}]}'),
    ('no word', '{"results": [%, {"item_id": "b", "status": ["accepted"]}]}'),
    ('no id', '{"results": [%, {"status": "accepted"}]}'),
    ('a stranger', '{"results": [%, {"item_id": "c", "status": "accepted"}]}'),
    ('two that agree', '{"results": [%, %]}'),
    ('two that do not', '{"results": [%, {"item_id": "a", "status": "rejected"}, %]}'),
    ('a member twice', '{"results": [{"item_id": "a", "status": "rejected", "status": "accepted"}]}'),
    ('64 deep', '{"results": [%], "x": ' || repeat('[', 63) || repeat(']', 63) || '}'),
    ('65 deep', '{"results": [%], "x": ' || repeat('[', 64) || repeat(']', 64) || '}'),
    ('a huge number', '{"results": [%], "x": 1e9999}')
) bodies (label, body);

-- The body speaks before the status. One that is cut off may have, so the status cannot speak for it.
SELECT outcomes(400, '{"results": [{"item_id": "a", "status": "accepted"}]}');
SELECT outcomes(400, '{"results": [{"item_id": "a", "status": "acc');

-- Retry-After, as a header in any case, or on one item.
SELECT set_partner('acme', backoff => '1 hour', max_backoff => '1 hour');
SELECT value, try(format($$SELECT CASE WHEN wait BETWEEN '30 min' AND '1 hour' THEN 'the backoff' ELSE wait::text END
                             FROM batch, record_response(id, 429, '', %L), LATERAL (SELECT next_attempt_at - clock()) w (wait)$$,
                         json_build_object('RETRY-after', value)))
  FROM unnest(ARRAY['2.128', ' 120 ', '0', 'Thu, 01 Jan 2026 00:10:00 GMT', 'Thursday, 01-Jan-26 00:10:00 GMT',
                    'Thu Jan  1 00:10:00 2026', '1e99', '-5', 'Wed, 31 Dec 2025 00:00:00 GMT', 'soon', '0x10', '']) value;
BEGIN;
SELECT item_id, next_attempt_at - clock() AS wait, paused_until('acme') FROM record_response(:'batch', 200, '{"results": [
    {"item_id": "a", "status": "rejected", "reason": "rate_limited", "retry_after": 7},
    {"item_id": "b", "status": "accepted"}]}');
ROLLBACK;

-- The status speaks only in the first answer, within the lease.
BEGIN;
CALL pass('5 min');
SELECT item_id, outcome, status FROM record_response(:'batch', 400, '');
ROLLBACK;
BEGIN;
SELECT item_id, outcome, status FROM record_response(:'batch', 202, '');
SELECT item_id, outcome, status FROM record_response(:'batch', 404, '');
SELECT item_id, outcome, status FROM record_response(:'batch', 200, bytea '{"results": [{"item_id": "b", "status": "accepted"}]}');
SELECT item_id, outcome, status FROM record_response(:'batch', 202, '');
SELECT http_status, encode(body, 'escape') AS body FROM responses ORDER BY 1;
ROLLBACK;

-- A duplicate batch is neither paid nor failed.
SELECT try($$SELECT string_agg(status, ' ') FROM batch, record_result(id, NULL, 'duplicate')$$);
SELECT set_partner('acme', outcomes => '{"/probs/seen": "duplicate", "/probs/busy": "retry", "418": "declined",
                                         "OK": "accepted"}');
SELECT status, body, outcomes(status, body) FROM (VALUES
    (409, '{"type": "/probs/seen"}'), (422, '{"type": "/probs/busy"}'), (422, '{"type": "/probs/new"}'),
    (422, '{"type": "about:blank"}'), (418, ''), (422, '{"type": 418}'), (500, '{"type": "OK"}')
) problems (status, body);

-- The same partners, as different people would describe them.
CREATE FUNCTION described(format jsonb, outcomes jsonb, body text) RETURNS text LANGUAGE sql AS $$
    SELECT set_partner('acme', response_format => format, outcomes => outcomes);
    SELECT outcomes(200, body)
$$;
SELECT described(jsonb_build_object('items', items::jsonb, 'item_id', '$.Id', 'status', status, 'reason', '$.Code'), words::jsonb,
       '{"Successful": [{"Id": "a", "MessageId": "m"}], "Failed": [{"Id": "b", "Code": "Busy", "SenderFault": false}]}')
  FROM (VALUES
    ('["$.Successful[*]", "$.Failed[*]"]', 'exists($.MessageId)', '{"true": "accepted", "false": "fix", "Busy": "retry"}'),
    ('["$.Successful", "$.Failed"]', 'exists($.Code)', '{"false": "accepted", "Busy": "retry"}'),
    ('"$.*"', '$.MessageId.type()', '{"string": "accepted", "Busy": "retry"}'),
    ('"$.*[*]"', '$.keyvalue().key ? (@ == "MessageId" || @ == "Code")', '{"MessageId": "accepted", "Code": "retry"}'),
    ('"$.Failed[*]"', '$.SenderFault', '{"200": "accepted", "true": "fix", "false": "retry"}')
  ) descriptions (items, status, words);

-- Where items have HTTP statuses of their own, or successes are listed, silence is no success.
SELECT described('{"items": "$.responses", "item_id": "$.id"}', '{"200": "accepted", "429": "retry"}', body) FROM (VALUES
    ('{"responses": [{"id": "a", "status": 200}]}'), ('{"responses": [{"id": "a", "status": 429}]}'),
    ('{"responses": [{"id": "a", "status": "accepted"}]}'), ('<html>')
) bodies (body);

-- By position, the count must be right, and so must any id.
SELECT body, described('{"items": "$", "by_position": true}', '{"ok": "accepted", "no": "fix"}', body) FROM (VALUES
    ('[{"status": "ok"}, {"status": "no"}]'), ('[null, {"status": "ok"}]'), ('[{"status": "ok"}]'),
    ('[{"status": "ok"}, {"status": "ok"}, {"status": "ok"}]'), ('[{"status": "ok", "item_id": "b"}, {"status": "no"}]')
) bodies (body);

-- A bad description is refused when it is set.
SELECT set_partner('acme', response_format => '{"itemid": "$.id"}');
SELECT set_partner('acme', response_format => '{"status": 5}');
SELECT set_partner('acme', response_format => '{"items": []}');
SELECT set_partner('acme', response_format => '{"by_position": true, "items": ["$.a", "$.b"]}');
SELECT set_partner('acme', response_format => '[]');
SELECT set_partner('acme', outcomes => '{"OK": "paid"}');
\set VERBOSITY sqlstate
SELECT set_partner('acme', response_format => '{"status": "$.["}');
SELECT split_part(:'LAST_ERROR_MESSAGE', ':', 1) AS message;
SELECT set_partner('acme', response_format => '{"reason": "$code"}');
SELECT split_part(:'LAST_ERROR_MESSAGE', ':', 1) AS message;
\set VERBOSITY terse

-- Of 100, 98 are accepted and 2 rate limited: the next batch holds 2.
SELECT set_partner('acme', response_format => NULL, outcomes => '{}', backoff => '0');
CALL start_over();
CALL request_many(100);
SELECT status, count(*)
  FROM record_response(claim(), 200, (SELECT json_build_object('results', json_agg(json_build_object(
           'item_id', 'k' || i, 'status', CASE WHEN i % 50 = 0 THEN 'rejected' ELSE 'accepted' END,
           'reason', 'rate_limited')))::text FROM generate_series(1, 100) i))
 GROUP BY 1 ORDER BY 1;
SELECT item_id, attempt FROM claim_batch('acme') ORDER BY 1;

-- A page of a poll returns its own items, once each. It passes over those of other batches.
CALL start_over();
CALL answered('elsewhere', 'submitted');
CALL request('a', 'b', 'c');
SELECT claim() AS batch \gset
SELECT count(*) FROM record_response(:'batch', 202, only_listed => true);
SELECT item_id, outcome, status FROM record_response(:'batch', 200, only_listed => true, body => '{"results": [
    {"item_id": "c", "status": "accepted"}, {"item_id": "elsewhere", "status": "accepted"}, {"item_id": "c", "status": "accepted"}]}');
SELECT item_id, outcome, status FROM record_response(:'batch', 200, only_listed => true, body => '{"results": [
    {"item_id": "b", "status": "accepted"}, {"item_id": "b", "status": "rejected"}]}');
SELECT idempotency_key, status FROM outbox ORDER BY 1;

-- An answer is read anew under other settings. It settles a and d, and stops c, which was refused and is now paid.
CALL start_over();
CALL request('a', 'b', 'c', 'd');
SELECT claim() AS batch \gset
\set body '{"results": [{"item_id": "a", "status": "PAID"}, {"item_id": "b", "status": "accepted"}, {"item_id": "c", "status": "rejected", "reason": "throttled"}]}'
SELECT item_id, outcome, status FROM record_response(:'batch', 500, :'body');
SELECT set_partner('acme', outcomes => '{"PAID": "accepted", "accepted": "fix", "throttled": "duplicate", "500": "fix"}');
SELECT item_id, outcome, status FROM record_response(:'batch', 500, :'body');
SELECT count(*) AS answers, (SELECT count(*) FROM work_items WHERE kind = 'contradiction') AS contradictions FROM responses;

-- A failed poll is no refusal when it is read anew either, and a first answer's status yields to a later answer.
SELECT set_partner('acme', outcomes => '{"HELD": "submitted"}');
CALL start_over();
CALL request('a', 'b');
SELECT claim() AS batch \gset
SELECT count(*) FROM record_response(:'batch', 500);
SELECT count(*) FROM record_response(:'batch', 503);
SELECT count(*) FROM record_response(:'batch', 200, '{"results": [{"item_id": "a", "status": "HELD"}]}');
SELECT set_partner('acme', outcomes => '{"500": "retry", "503": "retry"}');
SELECT item_id, status FROM record_response(:'batch', 503);
SELECT item_id, status FROM record_response(:'batch', 500);

-- Amounts are read only where the format names them.
SELECT set_partner('acme', outcomes => '{}');
CREATE FUNCTION paid(format jsonb, amount text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL start_over();
    PERFORM set_partner('acme', response_format => format);
    CALL request('a');
    PERFORM record_response(claim(), 200, '{"results": [{"item_id": "a", "status": "accepted", "amount": ' || amount || '}]}');
    RETURN (SELECT concat_ws(' ', status, paid_amount, reason) FROM outbox);
END $$;
SELECT format, amount, paid(format::jsonb, amount) FROM (VALUES
    (NULL, '400'), ('{"amount": "$.amount"}', '4.5'), ('{"amount": "$.amount"}', '"4.50"'), ('{"amount": "$.amount"}', 'null'),
    ('{"amount": "$.amount"}', '"4,50"'), ('{"amount": "$.amount"}', '-4'), ('{"amount": "$.amount"}', '"NaN"'),
    ('{"amount": ["$.net", "$.amount"], "implied_decimals": 2}', '450'),
    ('{"amount": "$.amount", "implied_decimals": "currency"}', '450'),
    ('{"amount": "$.amount", "implied_decimals": {"JPY": 0}}', '450')
) cases (format, amount);
SELECT set_partner('acme', response_format => '{"implied_decimals": {"usd": 2}}');
SELECT set_partner('acme', response_format => '{"preset": "pain"}');
SELECT set_partner('acme', response_format => '{"preset": "pain002", "status": "$.s"}');

CALL start_over();
CALL request('a', 'b');
SELECT claim() AS batch \gset
SELECT status FROM record_result(:'batch', NULL, 'accepted', amount => 4);
SELECT status FROM record_result(:'batch', 'a', 'accepted', amount => 4);
SELECT idempotency_key, paid_amount FROM outbox ORDER BY 1;

-- The rules of docs/matching.md once more, as slowly and plainly as they can be written. It reads all of history from
-- outbox, attempts and ledger_entries, and knows nothing of closes, the journals' tables or the diff engine.
-- CALL oracle.compute() fills oracle.findings, oracle.payouts and oracle.proofs.
CREATE SCHEMA oracle;
SET search_path = oracle, batchrecon;

-- Kept by the test, as runs accept items, as it resolves them as not paid, and as it matches by hand.
CREATE TABLE proved (item_id text);
CREATE TABLE disproved (item_id text, through_entry bigint);
CREATE TABLE hand_matches (match_id bigint, item_ids text[] COLLATE "C", entry_ids bigint[]);

-- Two rows for each item: itself, and its returns. If we hold nothing of that kind, amount is what it would be.
CREATE UNLOGGED TABLE holdings (
    id bigint PRIMARY KEY,  -- of equal items, the lowest comes first
    partner text, item_id text COLLATE "C", kind text, is_return boolean, currency text, amount numeric,
    held boolean, in_doubt boolean, day date, status text, proved boolean, reference text, refund_of text,
    has_row boolean DEFAULT false,
    pool bigint,
    hand_match bigint,
    UNIQUE (item_id, is_return)
);
CREATE INDEX ON holdings (reference);

CREATE UNLOGGED TABLE entries (
    entry_id bigint PRIMARY KEY,
    partner text, item_id text, reference text, kind text, currency text, amount numeric, day date,
    taken_by text,          -- the rule, or NULL while the row is free
    item text,
    pool bigint,
    hand_match bigint
);
CREATE INDEX ON entries (item);
CREATE INDEX ON entries (coalesce(item, item_id));

-- A pool is the items and the rows of a group that are compared as a whole.
CREATE UNLOGGED TABLE pools (pool bigint GENERATED ALWAYS AS IDENTITY, group_name text);

CREATE UNLOGGED TABLE sends (
    batch_id uuid, item_id text, partner text, claimed_at timestamptz, is_last boolean, refused boolean
);
CREATE INDEX ON sends (batch_id);

CREATE UNLOGGED TABLE findings (
    partner text, item_id text, kind text, currency text,
    outbox_count bigint, outbox_amount numeric, ledger_count bigint, ledger_amount numeric,
    entry_kind text, partner_reference text, entry_ids bigint[]
);
CREATE UNLOGGED TABLE payouts (
    partner text, payout_id text, currency text, amount numeric, day date, due date, bank text, adds_up boolean,
    arrived numeric, arrived_on date, status text
);
CREATE UNLOGGED TABLE proofs (item_id text, entry_ids bigint[], by_its_group boolean DEFAULT false);

CREATE FUNCTION business_days_after(day date, days integer, holidays date[]) RETURNS date LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(max(later), day)
      FROM (SELECT day + n FROM generate_series(1, 40) n
             WHERE extract(isodow FROM day + n) < 6 AND day + n <> ALL (coalesce(holidays, '{}'))
             ORDER BY n LIMIT days) counted (later)
$$;

CREATE VIEW reaches AS
SELECT p.name AS partner, max(day) FILTER (WHERE day <= (clock() AT TIME ZONE timezone)::date) AS reach
  FROM partners p
  LEFT JOIN (SELECT partner, booked_on FROM ledger_entries
             UNION ALL SELECT partner, through FROM ledger_imports WHERE voided_at IS NULL
            ) days (partner, day) ON partner = p.name
 GROUP BY 1;

CREATE PROCEDURE read_history() LANGUAGE plpgsql AS $$
BEGIN
    -- TRUNCATE would have every statement planned anew.
    DELETE FROM holdings;
    DELETE FROM entries;
    DELETE FROM pools;
    DELETE FROM sends;
    DELETE FROM findings;
    DELETE FROM oracle.payouts;
    DELETE FROM proofs;

    INSERT INTO holdings
    SELECT row_number() OVER (ORDER BY coalesce(CASE WHEN is_return AND held THEN returned_on END,
                                                (accepted_at AT TIME ZONE timezone)::date),
                                       idempotency_key COLLATE "C", is_return),
           partner, idempotency_key,
           CASE WHEN refund_of IS NULL THEN CASE WHEN is_return THEN 'return' ELSE 'payment' END
                ELSE CASE WHEN is_return THEN 'refund_return' ELSE 'refund' END END,
           is_return, currency,
           sign(amount) * CASE WHEN NOT is_return THEN paid WHEN held THEN -abs(returned_amount) ELSE -paid END,
           held, NOT is_return AND status IN ('in_flight', 'submitted', 'unknown'),
           (accepted_at AT TIME ZONE timezone)::date, status,
           idempotency_key IN (TABLE proved), partner_reference, refund_of
      FROM outbox JOIN partners ON name = partner
      LEFT JOIN (SELECT item_id, max(day) FROM movements WHERE kind IN ('return', 'refund_return') GROUP BY 1
                ) only_to_break_ties (item_id, returned_on) ON item_id = idempotency_key,
           (VALUES (false), (true)) both_kinds (is_return),
           LATERAL (SELECT status IN ('accepted', 'returned') AND (NOT is_return OR coalesce(returned_amount, 0) <> 0),
                           abs(CASE WHEN status IN ('accepted', 'returned') THEN paid_amount ELSE amount END)
                   ) derived (held, paid);

    INSERT INTO entries
    SELECT entry_id, partner, item_id, partner_reference, kind, currency, amount, booked_on
      FROM ledger_entries WHERE kind NOT IN ('fee', 'payout', 'other');

    INSERT INTO sends
    SELECT a.batch_id, idempotency_key, a.partner, claimed_at,
           a.batch_id = o.batch_id, coalesce(outcome IN ('retry', 'skipped', 'fix', 'declined'), false)
      FROM attempts a JOIN outbox o USING (idempotency_key);
END $$;

-- The holding of an item that a ledger row of this kind is about.
CREATE FUNCTION fits(holding holdings, row_kind text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT holding.kind = row_kind OR holding.kind = 'refund_return' AND row_kind = 'return'
$$;

CREATE PROCEDURE give(row_ids bigint[], item_key text, rule text) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE entries SET item = item_key, taken_by = rule WHERE entry_id = ANY (row_ids);
    UPDATE holdings h SET has_row = true
     WHERE h.item_id = item_key AND EXISTS (SELECT FROM entries e WHERE entry_id = ANY (row_ids) AND fits(h, e.kind));
END $$;

CREATE FUNCTION free(row_ids bigint[])
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT entry_id FROM entries WHERE entry_id = ANY (row_ids) AND taken_by IS NULL
                  ORDER BY day, entry_id);
END $$;

CREATE FUNCTION open_ones(members bigint[], or_in_doubt boolean DEFAULT false)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT id FROM holdings WHERE id = ANY (members) AND NOT has_row AND hand_match IS NULL
                    AND (held OR in_doubt AND or_in_doubt) ORDER BY id);
END $$;

CREATE FUNCTION add_up(row_ids bigint[], members bigint[])
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM (SELECT currency, amount FROM entries WHERE entry_id = ANY (row_ids)
                                    UNION ALL
                                    SELECT currency, -amount FROM holdings WHERE id = ANY (members)) both_sides
                        GROUP BY currency HAVING sum(amount) <> 0);
END $$;

-- Gives each free row to a member of its amount: one that still waits for a row, or with surplus, any.
CREATE PROCEDURE pair_off(row_ids bigint[], members bigint[], rule text, surplus boolean) LANGUAGE plpgsql AS $$
DECLARE
    row_id bigint;
    equal text;
BEGIN
    FOREACH row_id IN ARRAY free(row_ids) LOOP
        SELECT h.item_id INTO equal FROM holdings h, entries e
         WHERE entry_id = row_id AND fits(h, e.kind) AND (h.amount, h.currency) = (e.amount, e.currency)
           AND id = ANY (members) AND (surplus OR (held OR in_doubt) AND NOT has_row AND h.hand_match IS NULL)
         ORDER BY NOT held, NOT in_doubt, id LIMIT 1;
        IF FOUND THEN
            CALL give(ARRAY[row_id], equal, rule);
        END IF;
    END LOOP;
END $$;

CREATE PROCEDURE compare_as_a_whole(name text, row_ids bigint[], members bigint[]) LANGUAGE plpgsql AS $$
DECLARE
    new_pool bigint;
BEGIN
    INSERT INTO pools (group_name) VALUES (name) RETURNING pool INTO new_pool;
    UPDATE entries SET taken_by = 'group', pool = new_pool WHERE entry_id = ANY (row_ids);
    UPDATE holdings SET has_row = true, pool = new_pool WHERE id = ANY (members);
END $$;

-- For each refused item, the rows that give its amount back. If it went again, its first free row of that amount is
-- enough. Otherwise all of its rows must add up to it, and none may be of its own kind.
CREATE FUNCTION credited_back(name text, refused bigint[]) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(CASE WHEN went_again AND whole IS NOT NULL THEN ARRAY[whole] WHEN adds_up THEN parts END)
          FROM holdings h,
               LATERAL (SELECT EXISTS (SELECT FROM sends s
                                        WHERE (s.batch_id, s.item_id) = (as_batch_id(name), h.item_id) AND NOT is_last)
                       ) later (went_again),
               LATERAL (SELECT min(entry_id) FILTER (WHERE e.amount = -h.amount), array_agg(entry_id),
                               sum(e.amount) = -h.amount AND every(e.item_id IS NOT DISTINCT FROM h.item_id)
                          FROM entries e
                         WHERE (e.partner, coalesce(e.item, e.item_id)) = (h.partner, h.item_id) AND e.kind <> h.kind
                           AND e.pool IS NULL AND e.hand_match IS NULL AND (e.item_id = h.item_id OR NOT went_again)
                       ) its_rows (whole, parts, adds_up)
         WHERE id = ANY (refused) AND h.hand_match IS NULL AND (went_again OR NOT has_row)
           AND NOT EXISTS (SELECT FROM entries e
                            WHERE (e.partner, e.item_id) = (h.partner, h.item_id) AND e.currency <> h.currency
                              AND e.hand_match IS NULL));
END $$;

-- Settles the rows if they add up to the open members, or else to those that no later batch sent again: each time by
-- themselves, or with the refused items that the partner has credited back.
CREATE FUNCTION settle_if_whole(name text, row_ids bigint[], members bigint[], refused bigint[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    all_credits bigint[] := credited_back(name, refused);
    all_open bigint[] := open_ones(members);
    not_sent_again bigint[] := ARRAY(
        SELECT id FROM holdings JOIN sends USING (item_id)
         WHERE id = ANY (all_open) AND batch_id = as_batch_id(name) AND is_last);
    waiting bigint[];
    credits bigint[];
BEGIN
    FOR waiting, credits IN
        VALUES (all_open, '{}'), (all_open, all_credits), (not_sent_again, '{}'), (not_sent_again, all_credits)
    LOOP
        IF (waiting = all_open OR as_batch_id(name) IS NOT NULL) AND add_up(row_ids || credits, waiting) THEN
            CALL compare_as_a_whole(name, row_ids || credits, waiting);
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

CREATE PROCEDURE settle_group(name text, row_ids bigint[], members bigint[], refused bigint[]) LANGUAGE plpgsql AS $$
DECLARE
    remaining bigint[] := open_ones(members, true);
    last_one text;
BEGIN
    IF settle_if_whole(name, row_ids, members, refused) THEN
        RETURN;
    END IF;
    IF add_up(row_ids, remaining) OR add_up(row_ids || credited_back(name, refused), remaining) THEN
        INSERT INTO proofs SELECT item_id, row_ids, true FROM holdings WHERE id = ANY (remaining) AND in_doubt;
    END IF;

    CALL pair_off(row_ids, members, 'group', surplus => false);
    row_ids := free(row_ids);
    remaining := open_ones(members, true);
    IF row_ids = '{}' THEN
        RETURN;
    ELSIF settle_if_whole(name, row_ids, members, refused) THEN
        RETURN;
    ELSIF cardinality(remaining) > 1 THEN
        CALL compare_as_a_whole(name, row_ids, open_ones(members));
    ELSE
        CALL pair_off(row_ids, members, 'group', surplus => true);
        SELECT item_id INTO last_one FROM holdings WHERE id = ANY (remaining);
        IF FOUND THEN
            CALL give(free(row_ids), last_one, 'group');
        END IF;
    END IF;
END $$;

-- Rule 1. A match stands while all of its rows do.
CREATE PROCEDURE by_hand() LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM oracle.hand_matches WHERE NOT entry_ids <@ ARRAY(SELECT entry_id FROM ledger_entries);
    UPDATE entries SET taken_by = 'hand', hand_match = match_id
      FROM oracle.hand_matches WHERE entry_id = ANY (entry_ids);
    UPDATE holdings SET hand_match = match_id FROM oracle.hand_matches WHERE item_id = ANY (item_ids);
END $$;

CREATE PROCEDURE note_who_has_rows() LANGUAGE sql AS $$
    UPDATE holdings h SET has_row = true FROM entries e WHERE e.item = h.item_id AND fits(h, e.kind) AND NOT has_row
$$;

-- Rule 2.
CREATE PROCEDURE by_id() LANGUAGE plpgsql AS $$
BEGIN
    UPDATE entries e
       SET item = h.item_id,
           taken_by = CASE WHEN h.kind = 'payment' AND e.kind IN ('refund', 'refund_return') THEN 'its payment'
                           ELSE 'id' END
      FROM holdings h WHERE (h.partner, h.item_id) = (e.partner, e.item_id) AND NOT is_return AND taken_by IS NULL;
    CALL note_who_has_rows();
END $$;

-- Rule 3.
CREATE PROCEDURE by_reference() LANGUAGE plpgsql AS $$
DECLARE
    shared record;
BEGIN
    UPDATE entries e SET item = h.item_id, taken_by = 'reference'
      FROM holdings h
     WHERE taken_by IS NULL AND (h.partner, h.reference) = (e.partner, e.reference) AND fits(h, e.kind)
       AND NOT EXISTS (SELECT FROM holdings other
                        WHERE (other.partner, other.reference) = (h.partner, h.reference)
                          AND fits(other, e.kind) AND other.id <> h.id);
    CALL note_who_has_rows();

    FOR shared IN
        SELECT e.reference, array_agg(DISTINCT entry_id) AS row_ids, array_agg(DISTINCT id) AS members,
               array_agg(DISTINCT id) FILTER (WHERE NOT (is_return OR held OR in_doubt)) AS refused
          FROM entries e JOIN holdings h ON (h.partner, h.reference) = (e.partner, e.reference) AND fits(h, e.kind)
         WHERE taken_by IS NULL GROUP BY e.partner, e.reference, e.kind
         ORDER BY array_position('{payment, refund, return, refund_return}', e.kind::text)
    LOOP
        CALL settle_group(shared.reference, shared.row_ids, shared.members, shared.refused);
    END LOOP;
END $$;

CREATE PROCEDURE share_among_refunds(row_ids bigint[], refunds bigint[]) LANGUAGE plpgsql AS $$
DECLARE
    still_open record;
BEGIN
    CALL pair_off(row_ids, refunds, 'original', surplus => false);
    IF cardinality(open_ones(refunds)) <> 1 OR NOT add_up(free(row_ids), open_ones(refunds)) THEN
        CALL pair_off(row_ids, refunds, 'original', surplus => true);
        FOR still_open IN SELECT item_id FROM holdings WHERE id = ANY (open_ones(refunds)) ORDER BY id LOOP
            CALL give((free(row_ids))[1:1], still_open.item_id, 'original');
        END LOOP;
    ELSE
        SELECT item_id INTO still_open FROM holdings WHERE id = ANY (open_ones(refunds));
        CALL give(free(row_ids), still_open.item_id, 'original');
    END IF;
END $$;

-- Rule 4.
CREATE PROCEDURE by_original() LANGUAGE plpgsql AS $$
DECLARE
    same_reference boolean;
    family record;
BEGIN
    UPDATE entries e
       SET item = (SELECT min(h.item_id) FROM holdings h
                    WHERE (h.partner, h.reference, h.kind) = (e.partner, e.reference, 'payment') HAVING count(*) = 1)
     WHERE taken_by IS NULL AND kind IN ('refund', 'refund_return');
    UPDATE entries SET taken_by = NULL WHERE taken_by = 'its payment';

    FOREACH same_reference IN ARRAY '{true, false}'::boolean[] LOOP
        FOR family IN
            SELECT array_agg(DISTINCT entry_id) AS row_ids, array_agg(DISTINCT id) AS refunds
              FROM entries e JOIN holdings h ON (h.refund_of, h.kind) = (e.item, e.kind)
             WHERE taken_by IS NULL AND (NOT same_reference OR h.reference = e.reference)
             GROUP BY e.item, e.kind, CASE WHEN same_reference THEN e.reference END
        LOOP
            CALL share_among_refunds(family.row_ids, family.refunds);
        END LOOP;
    END LOOP;
    UPDATE entries SET item = NULL WHERE taken_by IS NULL AND item IS NOT NULL;
END $$;

CREATE FUNCTION as_batch_id(name text) RETURNS uuid LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN length(name) IN (32, 36) AND name ~* '^[0-9a-f-]+$' THEN name::uuid END
$$;

CREATE VIEW named_batches AS
SELECT batch_id, row_ids, members, refused, claimed_at
  FROM (SELECT batch_id, array_agg(entry_id), bool_or(kind IN ('return', 'refund_return'))
          FROM entries e,
               LATERAL (SELECT batch_id FROM sends s
                         WHERE s.partner = e.partner AND batch_id IN (as_batch_id(e.item_id), as_batch_id(reference))
                         ORDER BY batch_id IS DISTINCT FROM as_batch_id(e.item_id) LIMIT 1) named
         WHERE taken_by IS NULL GROUP BY 1) rows_by_batch (batch_id, row_ids, has_returns),
       LATERAL (SELECT array_agg(id) FILTER (WHERE (is_last OR NOT refused)
                                               AND (has_returns AND held OR NOT is_return)),
                       array_agg(id) FILTER (WHERE NOT is_return
                                               AND (refused AND NOT is_last OR NOT (held OR in_doubt))),
                       min(claimed_at)
                  FROM sends s JOIN holdings USING (item_id) WHERE s.batch_id = rows_by_batch.batch_id
               ) sent (members, refused, claimed_at);

-- Rule 5.
CREATE PROCEDURE by_batch() LANGUAGE plpgsql AS $$
DECLARE
    batch record;
    one_added_up boolean := true;
BEGIN
    WHILE one_added_up LOOP
        one_added_up := false;
        FOR batch IN TABLE named_batches ORDER BY claimed_at, batch_id LOOP
            IF settle_if_whole(batch.batch_id::text, batch.row_ids, batch.members, batch.refused) THEN
                one_added_up := true;
            END IF;
        END LOOP;
    END LOOP;
    FOR batch IN TABLE named_batches ORDER BY claimed_at, batch_id LOOP
        CALL settle_group(batch.batch_id::text, batch.row_ids, batch.members, batch.refused);
    END LOOP;
END $$;

-- The rows of a bank that may be a payout: those that no rule took.
CREATE VIEW bank_rows AS
SELECT entry_id, partner, booked_on, coalesce(net, l.amount) AS credit, coalesce(net_currency, l.currency) AS currency,
       regexp_split_to_array(lower(concat_ws(' ', l.item_id, partner_reference, description)), '\W+') AS words
  FROM ledger_entries l
 WHERE kind IN ('payment', 'other') AND entry_id NOT IN (SELECT entry_id FROM entries WHERE taken_by IS NOT NULL);

-- Rule 6.
CREATE PROCEDURE as_payouts() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO oracle.payouts
    SELECT l.partner, payout_id, currency, amount, day, business_days_after(day, gateway.payout_days, bank.holidays),
           bank.name, listed = 0 OR amount IN (nets, nets_without_other)
      FROM (SELECT partner, payout_id, coalesce(net_currency, currency),
                   -sum(amount) FILTER (WHERE kind = 'payout'), min(booked_on) FILTER (WHERE kind = 'payout'),
                   count(*) FILTER (WHERE kind NOT IN ('payout', 'other')),
                   sum(its_net) FILTER (WHERE kind <> 'payout'),
                   sum(its_net) FILTER (WHERE kind NOT IN ('payout', 'other'))
              FROM ledger_entries, coalesce(net, amount - coalesce(fee, 0)) its_net
             WHERE payout_id IS NOT NULL GROUP BY 1, 2, 3 HAVING bool_or(kind = 'payout')
           ) l (partner, payout_id, currency, amount, day, listed, nets, nets_without_other)
      JOIN partners gateway ON gateway.name = l.partner
      LEFT JOIN partners bank ON bank.name = gateway.pays_into;

    WITH by_its_id AS (
        SELECT p.partner, payout_id, p.currency, entry_id, credit, booked_on
          FROM oracle.payouts p JOIN bank_rows b ON b.partner = bank AND lower(payout_id) = ANY (words)
    ), candidates AS (
        SELECT p.partner, payout_id, p.currency, entry_id, credit, booked_on,
               count(*) OVER (PARTITION BY p.partner, payout_id, p.currency) AS for_the_payout,
               count(*) OVER (PARTITION BY entry_id) AS for_the_row
          FROM oracle.payouts p
          JOIN bank_rows b ON (b.partner, credit, b.currency) = (bank, amount, p.currency) AND credit > 0
                          AND booked_on BETWEEN day AND due
         WHERE (p.partner, payout_id) NOT IN (SELECT partner, payout_id FROM by_its_id)
           AND entry_id NOT IN (SELECT entry_id FROM by_its_id)
    ), arrivals AS (
        TABLE by_its_id
        UNION ALL SELECT partner, payout_id, currency, entry_id, credit, booked_on FROM candidates
                   WHERE for_the_payout = 1 AND for_the_row = 1
    ), used AS (
        UPDATE entries SET taken_by = 'payout' WHERE entry_id IN (SELECT entry_id FROM arrivals)
    )
    UPDATE oracle.payouts p
       SET (arrived, arrived_on) = (SELECT sum(credit), min(booked_on) FROM arrivals a
                                     WHERE (a.partner, a.payout_id, a.currency) = (p.partner, p.payout_id, p.currency));

    UPDATE oracle.payouts
       SET status = CASE WHEN NOT adds_up OR arrived <> amount THEN 'mismatch'
                         WHEN arrived = amount OR amount = 0 THEN 'arrived'
                         WHEN due <= (SELECT reach FROM reaches WHERE partner = bank) THEN 'missing'
                         ELSE 'in_transit' END;
END $$;

-- A row that goes to an item in a pool counts in that pool.
CREATE PROCEDURE judge_pools() LANGUAGE plpgsql AS $$
BEGIN
    UPDATE entries e SET pool = h.pool FROM holdings h
     WHERE h.item_id = e.item AND fits(h, e.kind) AND h.pool IS NOT NULL AND e.pool IS NULL;

    INSERT INTO findings
    SELECT partner, NULL, 'batch_mismatch', currency, count(ours), coalesce(sum(ours), 0),
           count(theirs), coalesce(sum(theirs), 0), 'payment', group_name,
           array_agg(entry_id ORDER BY entry_id) FILTER (WHERE entry_id IS NOT NULL)
      FROM (SELECT partner, pool, currency, amount, NULL, NULL FROM holdings
            UNION ALL SELECT partner, pool, currency, NULL, amount, entry_id FROM entries
           ) both_sides (partner, pool, currency, ours, theirs, entry_id)
      JOIN pools USING (pool)
     GROUP BY partner, pool, group_name, currency HAVING coalesce(sum(ours), 0) <> coalesce(sum(theirs), 0);
END $$;

CREATE PROCEDURE judge_hand_matches() LANGUAGE plpgsql AS $$
BEGIN
    UPDATE entries e SET hand_match = h.hand_match FROM holdings h
     WHERE (h.partner, h.item_id) = (e.partner, coalesce(e.item, e.item_id)) AND h.hand_match IS NOT NULL
       AND e.hand_match IS NULL AND e.pool IS NULL;

    INSERT INTO findings
    SELECT partner, (SELECT min(key) FROM oracle.hand_matches, unnest(item_ids) key WHERE match_id = hand_match),
           CASE WHEN NOT EXISTS (SELECT FROM holdings h WHERE h.hand_match = differing.hand_match AND held)
                     THEN 'status_mismatch'
                WHEN count(*) OVER (PARTITION BY hand_match) > 1 THEN 'currency_mismatch'
                ELSE 'amount_mismatch' END,
           currency, n, ours, m, theirs, NULL, NULL, entry_ids
      FROM (SELECT partner, hand_match, currency, count(ours), coalesce(sum(ours), 0),
                   count(theirs), coalesce(sum(theirs), 0),
                   array_agg(entry_id ORDER BY entry_id) FILTER (WHERE entry_id IS NOT NULL)
              FROM (SELECT partner, hand_match, currency, amount, NULL, NULL FROM holdings WHERE held
                    UNION ALL SELECT partner, hand_match, currency, NULL, amount, entry_id FROM entries
                   ) both_sides (partner, hand_match, currency, ours, theirs, entry_id)
             WHERE hand_match IS NOT NULL GROUP BY 1, 2, 3
           ) differing (partner, hand_match, currency, n, ours, m, theirs, entry_ids)
     WHERE ours <> theirs;
END $$;

-- The kinds of docs/reconciliation.md, for each item and kind of row.
CREATE PROCEDURE judge_items() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO findings
    WITH reach AS MATERIALIZED (
        TABLE reaches
    ), sides AS (
        SELECT partner, item_id, 0::bigint AS alone, kind, currency, amount AS ours, NULL::numeric AS theirs,
               NULL::bigint AS entry_id
          FROM holdings WHERE held AND pool IS NULL AND hand_match IS NULL
        UNION ALL
        SELECT e.partner, coalesce(item, e.item_id),
               CASE WHEN coalesce(item, e.item_id) IS NULL THEN entry_id ELSE 0 END,
               coalesce(h.kind, e.kind), e.currency, NULL, e.amount, entry_id
          FROM entries e LEFT JOIN holdings h ON h.item_id = item AND fits(h, e.kind)
         WHERE e.pool IS NULL AND e.hand_match IS NULL AND taken_by IS DISTINCT FROM 'payout'
    ), sums AS (
        SELECT partner, item_id, alone, kind, currency, count(ours) AS n, coalesce(sum(ours), 0) AS ours,
               CASE WHEN sum(ours) = sum(theirs) THEN 1
                    WHEN count(ours) = 0 AND count(theirs) > 1 AND sum(theirs) = 0 THEN 0
                    WHEN kind IN ('return', 'refund_return') THEN coalesce(abs(sum(sign(theirs))), 0)
                    ELSE count(theirs) END AS m,
               coalesce(sum(theirs), 0) AS theirs,
               array_agg(entry_id ORDER BY entry_id) FILTER (WHERE entry_id IS NOT NULL) AS entry_ids
          FROM sides GROUP BY 1, 2, 3, 4, 5
    ), compared AS (
        SELECT s.*, sum(n) OVER item AS all_n, sum(m) OVER item AS all_m, count(entry_ids) OVER item > 0 AS is_booked,
               count(*) FILTER (WHERE (n, m, theirs) <> (0, 0, 0)) OVER item AS currencies
          FROM sums s WINDOW item AS (PARTITION BY partner, item_id, alone, kind)
    ), judged AS (
        SELECT c.*, CASE
            WHEN all_m > 1 THEN 'duplicate_in_ledger'
            WHEN all_n = 1 AND NOT is_booked AND NOT own.has_row AND NOT own.proved
                 AND coalesce(reach, '-infinity') < business_days_after(own.day, settlement_days, holidays)
                THEN 'in_transit'
            WHEN all_n = 1 AND all_m = 0 AND NOT h.is_return THEN 'missing_in_ledger'
            WHEN h.id IS NULL THEN 'missing_in_outbox'
            WHEN all_n = 0 OR all_m = 0 THEN 'status_mismatch'
            WHEN currencies > 1 THEN 'currency_mismatch'
            WHEN ours <> theirs THEN 'amount_mismatch'
            END AS verdict
          FROM compared c JOIN reach USING (partner) JOIN partners ON name = c.partner
          LEFT JOIN holdings h ON (h.partner, h.item_id, h.kind) = (c.partner, c.item_id, c.kind)
          LEFT JOIN holdings own ON own.item_id = h.item_id AND NOT own.is_return
         WHERE (n, m, theirs) <> (0, 0, 0) AND NOT (currencies = 1 AND ours = theirs AND n = m)
    )
    SELECT partner, item_id, verdict, currency, n, ours, m, theirs, kind, NULL, entry_ids
      FROM judged WHERE verdict IS NOT NULL;
END $$;

-- settle_group() has noted what batch entries prove. This adds what single rows do, and applies the conditions.
CREATE PROCEDURE find_proofs() LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO proofs
    SELECT h.item_id, array_agg(entry_id) FROM holdings h JOIN entries e ON e.item = h.item_id AND e.kind = h.kind
     WHERE in_doubt AND h.hand_match IS NULL GROUP BY id
    HAVING add_up(array_agg(entry_id), ARRAY[id])
       AND every(taken_by = 'id' OR (e.reference = h.reference) IS TRUE AND NOT EXISTS (
               SELECT FROM holdings other
                WHERE (other.partner, other.reference, other.kind) = (h.partner, h.reference, h.kind)
                  AND other.id <> h.id));

    DELETE FROM proofs p USING holdings h JOIN partners ON name = partner
     WHERE h.item_id = p.item_id AND NOT is_return
       AND (status = 'in_flight'
            OR EXISTS (SELECT FROM disproved d WHERE d.item_id = p.item_id AND through_entry >= ANY (p.entry_ids))
            OR EXISTS (SELECT FROM entries e WHERE (e.partner, coalesce(item, e.item_id)) = (h.partner, p.item_id)
                                               AND e.kind <> h.kind
                                               AND (e.kind IN ('return', 'refund_return') OR NOT by_its_group))
            OR (SELECT min(day) FROM entries WHERE entry_id = ANY (p.entry_ids)) + 1
               < (SELECT min(claimed_at AT TIME ZONE timezone)::date FROM sends s WHERE s.item_id = p.item_id));
END $$;

CREATE PROCEDURE compute() LANGUAGE plpgsql
    SET search_path = oracle, batchrecon SET jit = off SET plan_cache_mode = force_generic_plan
    SET max_parallel_workers_per_gather = 0 SET enable_seqscan = off AS $$
BEGIN
    CALL read_history();
    CALL by_hand();
    CALL by_id();
    CALL by_reference();
    CALL by_original();
    CALL by_batch();
    CALL as_payouts();
    CALL judge_pools();
    CALL judge_hand_matches();
    CALL judge_items();
    CALL find_proofs();
END $$;

RESET search_path;

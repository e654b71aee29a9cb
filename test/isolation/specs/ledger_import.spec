# A partner's imports and voids take turns, and each sees the one before it, even from an older snapshot.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION batchrecon;
    SELECT FROM unnest(ARRAY['acme', 'bolt']) name, batchrecon.set_partner(name, owner => 'mina');
    CREATE FUNCTION file(VARIADIC ids text[]) RETURNS bytea LANGUAGE sql AS $$
        SELECT convert_to(E'item_id,amount,currency,booked_on\n' || string_agg(id || E',1,USD,2026-03-01\n', ''), 'UTF8')
        FROM unnest(ids) id $$;
    SELECT FROM batchrecon.import_ledger('acme', file('old'), 'old.csv');
}

teardown
{
    DROP FUNCTION file;
    DROP SCHEMA batchrecon CASCADE;
}

session a
setup         { BEGIN; }
step a_import { SELECT rows_added FROM batchrecon.import_ledger('acme', file('x', 'y'), 'a.csv'); }
step a_void   { SELECT rows_removed FROM batchrecon.ledger_imports i, batchrecon.void_import(i.import_id); }
step a_commit { COMMIT; }
step a_abort  { ROLLBACK; }

session b
setup         { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_same   { SELECT rows_added, rows_known FROM batchrecon.import_ledger('acme', file('x', 'y'), 'b.csv'); }
step b_merge  { SELECT rows_added, rows_known
                FROM batchrecon.import_ledger('acme', file('old', 'y', 'z'), 'b.csv', jsonb_build_object('overlap', 'merge')); }
step b_bolt   { SELECT rows_added FROM batchrecon.import_ledger('bolt', file('x', 'y'), 'b.csv'); }
step b_commit { COMMIT; }
step ledger   { SELECT name, string_agg(item_id, ' ' ORDER BY item_id) AS items
                FROM batchrecon.ledger_imports LEFT JOIN batchrecon.ledger_entries USING (import_id)
                GROUP BY name ORDER BY name; }

permutation a_import b_same a_commit b_commit ledger
permutation a_import b_same a_abort b_commit ledger
permutation a_import b_merge a_commit b_commit ledger
permutation a_void b_merge a_commit b_commit ledger
permutation b_merge a_void b_commit a_commit ledger
permutation a_import b_bolt a_commit b_commit ledger

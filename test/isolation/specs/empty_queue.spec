# Under SERIALIZABLE, "the queue is empty, so close the day" and "the day is open, so request" cannot both commit.

setup
{
    CREATE EXTENSION batchrecon;
    CREATE TABLE day AS SELECT true AS open;
    DO $$ BEGIN PERFORM batchrecon.set_partner('acme', owner => 'mina'); END $$;
}
teardown { SET client_min_messages = warning; DROP SCHEMA batchrecon CASCADE; DROP TABLE day; }

session closer
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM 1; END $$; }
step claim        { SELECT count(*) FROM batchrecon.claim_batch('acme'); }
step close        { UPDATE day SET open = false; }
step close_commit { COMMIT; }

session app
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM day; }
step request        { SELECT status FROM batchrecon.request_payment('a', 'acme', 1, 10, 'USD'); }
step request_commit { COMMIT; }

permutation claim request close close_commit request_commit
permutation request claim close close_commit request_commit
permutation request request_commit claim close close_commit

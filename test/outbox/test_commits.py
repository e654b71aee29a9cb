"""What a call asks of its commit: that it outlives a crash, and that it wakes senders."""

import psycopg
import pytest
from harness import Cluster

SETUP = """
    SELECT set_partner('acme', owner => 'mina');
    SELECT request_payment(key, 'acme', key, 10, 'USD', claim => key <> 'queued')
      FROM unnest('{queued, leased, answered, hooked, returned, said}'::text[]) key;
    SELECT record_webhook('said', 'accepted')"""
BATCH = "(SELECT batch_id FROM outbox WHERE idempotency_key = '{}')"
CALLS = [
    "request_payment('checkout', 'acme', 1, 10, 'USD', claim => true)",
    "adopt_payments('acme', '{adopted}', '{1}', '{10}', '{USD}')",
    "assign('acme', 'queued', 'ben')",
    "claim_batch('acme')",
    f"extend_lease({BATCH.format('leased')}, '1 hour')",
    f"record_result({BATCH.format('answered')}, NULL, 'fix')",
    "cancel_payment('answered', 'not wanted')",
    "record_webhook('hooked', 'accepted')",
    "record_webhook('said', 'unknown')",
    "record_return('returned', 'dp_1')",
]


@pytest.fixture(scope="module")
def lax(installation):
    """A server that neither waits for its log nor, left to itself, writes it soon."""
    settings = {"synchronous_commit": "off", "wal_writer_delay": "10s", "max_prepared_transactions": 2}
    with Cluster(installation, autovacuum="off", **settings) as cluster:
        yield cluster


@pytest.fixture
def lax_db(lax, request):
    name = request.node.name[:50]
    lax.create_database(name)
    with lax.connect(name, options="-c search_path=batchrecon") as db:
        db.execute(SETUP)
        yield db


def test_what_others_act_on_is_flushed_at_commit(lax_db):
    for call in CALLS:
        with lax_db.transaction():
            lax_db.execute(f"SELECT {call}")
            [(written,)] = lax_db.execute("SELECT pg_current_wal_insert_lsn()::text")
        assert lax_db.execute("SELECT pg_current_wal_flush_lsn() >= %s::pg_lsn", [written]).fetchone()[0], call


def test_a_prepared_transaction_wakes_nobody_and_does_not_fail(lax_db):
    lax_db.execute("SELECT set_partner('acme', notify => true); LISTEN batchrecon")
    lax_db.execute("BEGIN; SELECT request_payment('k', 'acme', 1, 10, 'USD'); SELECT claim_batch('acme')")
    lax_db.execute("PREPARE TRANSACTION 'both'")
    lax_db.execute("COMMIT PREPARED 'both'")
    assert lax_db.execute("SELECT status FROM outbox WHERE idempotency_key = 'k'").fetchone() == ("in_flight",)


def test_a_claim_is_not_prepared_without_its_standby(lax, lax_db):
    def set_standbys(names):
        lax_db.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        lax_db.execute("SELECT pg_reload_conf()")
        while lax_db.execute("SHOW synchronous_standby_names").fetchone() != (names,):
            lax_db.execute("SELECT pg_sleep(0.01)")

    set_standbys("standby")
    try:
        with pytest.raises(psycopg.errors.InvalidTransactionState, match="synchronous standby"):
            lax_db.execute("BEGIN; SELECT claim_batch('acme'); PREPARE TRANSACTION 'claim'")
    finally:
        set_standbys("")
    assert lax_db.execute("SELECT status FROM outbox WHERE idempotency_key = 'queued'").fetchone() == ("pending",)


def test_senders_are_woken_for_what_is_due_now(db):
    woken = []
    db.add_notify_handler(lambda notice: woken.append(notice.payload))
    db.execute("LISTEN batchrecon")

    def wakes(statement):
        woken.clear()
        db.execute(statement)
        return woken

    answer = "SELECT record_result(batch_id, item_id, 'retry', retry_after => '{}') FROM claim_batch('acme', 1)"
    assert wakes("SELECT request_payment('quiet', 'acme', 1, 10, 'USD')") == []
    db.execute("SELECT set_partner('acme', notify => true)")
    assert wakes("SELECT request_payments('acme', '{a, b}', '{1, 2}', '{1, 1}', '{USD, USD}')") == ["acme"]
    assert wakes("SELECT request_payment('a', 'acme', 1, 1, 'USD')") == []
    assert wakes("SELECT request_payment('checkout', 'acme', 1, 1, 'USD', claim => true)") == []
    assert wakes("BEGIN; SELECT request_payment('undone', 'acme', 1, 1, 'USD'); ROLLBACK") == []
    assert wakes(answer.format("1 hour")) == []
    assert wakes(answer.format("0")) == ["acme"]

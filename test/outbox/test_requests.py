"""What requests promise that one SQL session cannot show."""

import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from harness import Cluster

REQUEST = "SELECT replayed FROM request_payment(%s, 'acme', %s::text, 10, 'USD', '{\"iban\": \"secret\"}')"
REQUEST_MANY = """
    SELECT count(*) FILTER (WHERE NOT replayed)
      FROM (SELECT %s::text[]) k (keys),
           request_payments('acme', keys, keys, array_fill(1, ARRAY[cardinality(keys)]),
                            array_fill(text 'USD', ARRAY[cardinality(keys)]))"""


@pytest.mark.parametrize("one_per_order", [False, True])
@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_racing_requests_get_a_row_or_40001(connect, db, level, one_per_order):
    def race(number):
        won = []
        with connect() as racer:
            racer.execute(f"SET default_transaction_isolation = '{level}'")
            for key in random.Random(number).sample("abcdefghij", 10):
                try:
                    with racer.transaction():
                        [(replayed,)] = racer.execute(REQUEST, [key, key])
                        racer.execute("SELECT pg_sleep(0.002)")
                    won += [] if replayed else [key]
                except psycopg.errors.SerializationFailure:
                    assert level != "read committed"
        return won

    db.execute("SELECT set_partner('acme', one_per_order => %s)", [one_per_order])
    with ThreadPoolExecutor(16) as pool:
        winners = sorted(key for won in pool.map(race, range(16)) for key in won)
    assert winners == [key for (key,) in db.execute("SELECT idempotency_key FROM outbox ORDER BY 1")]
    assert len(winners) == 10 or (winners and level == "serializable")


@pytest.mark.parametrize("one_per_order", [False, True])
def test_overlapping_calls_do_not_deadlock(connect, db, one_per_order):
    def request(number):
        with connect() as racer:
            samples = ([f"{turn}-{i}" for i in random.Random(number).sample(range(300), 300)] for turn in range(5))
            return sum(racer.execute(REQUEST_MANY, [keys]).fetchone()[0] for keys in samples)

    db.execute("SELECT set_partner('acme', one_per_order => %s)", [one_per_order])
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(request, range(4))) == 1500


def test_replays_write_nothing(db):
    db.execute(REQUEST, ["k", "k"])
    db.execute("SET batchrecon.log_replays = off")
    sequences = db.execute("SELECT sequencename, last_value FROM pg_sequences ORDER BY 1").fetchall()
    replays = """EXPLAIN (ANALYZE, WAL, FORMAT JSON)
                 SELECT request_payment('k', 'acme', 'k', 10, 'USD', '{"iban": "secret"}')
                   FROM generate_series(1, 100000)"""
    db.execute(replays)  # The first reading of the catalog may tidy its pages.
    with db.transaction():
        [([explained],)] = db.execute(replays)
        assert db.execute("SELECT pg_current_xact_id_if_assigned()").fetchone() == (None,)
    assert (explained["Plan"]["Actual Rows"], explained["Plan"]["WAL Records"]) == (100_000, 0)
    assert db.execute("SELECT sequencename, last_value FROM pg_sequences ORDER BY 1").fetchall() == sequences


def test_the_log_has_one_line_a_replay_and_no_payload(cluster, db):
    start = cluster.log.stat().st_size
    request = "SELECT request_payment(E'a\\nb', 'acme', 'order', {}, 'USD', '{{\"iban\": \"secret\"}}')"
    db.execute(request.format(10))
    db.execute(request.format(10))
    with pytest.raises(psycopg.Error, match="another amount"):
        db.execute(request.format(11))
    lines = cluster.log.read_bytes()[start:].decode().splitlines()
    assert [line.partition("LOG:  ")[2] for line in lines if "replay" in line] == [
        'batchrecon: replay of key "a\\nb", pending'
    ]
    assert not [line for line in lines if "secret" in line]


def test_a_client_that_never_heard_of_its_commit_gets_a_replay(connect, db):
    with pytest.raises(psycopg.OperationalError), connect() as lost:
        request = "SELECT request_payment('k', 'acme', 'k', 10, 'USD', '{\"iban\": \"secret\"}')"
        lost.execute(f"BEGIN; {request}; COMMIT; SELECT pg_terminate_backend(pg_backend_pid())")
    assert db.execute(REQUEST, ["k", "k"]).fetchall() == [(True,)]
    assert db.execute("SELECT count(*) FROM outbox").fetchone() == (1,)


def test_a_claim_outlives_a_crash_whatever_synchronous_commit_says(installation):
    with Cluster(installation, synchronous_commit="off", wal_writer_delay="10s") as cluster:
        cluster.create_database("crash")
        with cluster.connect("crash", options="-c search_path=batchrecon") as db:
            db.execute("SELECT set_partner('acme', owner => 'mina')")
            db.execute(REQUEST, ["k", "k"])
            db.execute("BEGIN; SELECT claim_batch('acme'); SET LOCAL synchronous_commit = off; COMMIT")
            assert db.execute("SHOW synchronous_commit").fetchone() == ("off",)
        cluster.stop("immediate")
        cluster.start()
        with cluster.connect("crash") as db:
            assert db.execute("SELECT status FROM batchrecon.outbox").fetchall() == [("in_flight",)]


@pytest.mark.once
def test_a_payloads_digest_is_the_same_in_every_encoding(cluster, db):
    """jsonb orders these keys differently in the two. The last digest is one that version 0.1.0 stored."""
    digest = """SELECT batchrecon.payload_digest('{"üü": ["ü", 1.50, null, {}], "abc": true}')"""
    cluster.create_database("latin1_digest", "TEMPLATE template0 ENCODING LATIN1")
    with cluster.connect("latin1_digest") as latin1:
        assert latin1.execute(digest).fetchone() == db.execute(digest).fetchone()

        request = """SELECT replayed FROM batchrecon.request_payment('k', 'acme', 1, 10, 'USD', '{"a": "ü"}')"""
        latin1.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
        latin1.execute(request)
        latin1.execute(
            "UPDATE batchrecon.payment_requests SET payload = NULL, payload_digest = sha256(%s)", [b"{s1:as1:\xfc)"]
        )
        assert latin1.execute(request).fetchone() == (True,)
    assert db.execute(digest).fetchone() == (hashlib.sha256("{s3:abcts4:üü[s2:ü#1.5;n{)))".encode()).digest(),)

"""retry_transaction() against real conflicts."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

CALL = "CALL batchrecon.retry_transaction(%s, %s::text[], %s, isolation => %s)"
FAIL = "DO $$ BEGIN RAISE serialization_failure; END $$"
HIDE_CANCEL = "DO $$ BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled THEN RAISE lock_not_available; END $$"
ADD = "UPDATE accounts SET balance = balance + {1} WHERE id = {0};"


@pytest.fixture(autouse=True)
def accounts(db):
    db.execute("CREATE TABLE accounts (id integer PRIMARY KEY, balance integer CHECK (balance > -1000000))")
    db.execute("INSERT INTO accounts SELECT generate_series(0, 9), 0")


@pytest.fixture
def caller(cluster, database):
    with cluster.connect(database) as connection:
        yield connection


@pytest.fixture
def rival(cluster, database):
    with cluster.connect(database, autocommit=False) as connection:
        yield connection


@pytest.fixture
def start(db, caller):
    """Starts a statement on the caller's connection, and returns its future once it waits for the given event."""

    def start(event, query, params=None):
        future = pool.submit(caller.execute, query, params)
        waits = "SELECT wait_event = %s FROM pg_stat_activity WHERE pid = %s"
        wait_until(lambda: future.done() or value(db, waits, [event, caller.info.backend_pid]))
        return future

    with ThreadPoolExecutor() as pool:
        yield start
        caller.cancel()


def value(db, query, params=None):
    return db.execute(query, params).fetchone()[0]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("waited in vain")


def balances(db):
    return dict(db.execute("SELECT id, balance FROM accounts WHERE balance <> 0"))


def logged(db):
    return db.execute("SELECT idempotency_key, attempt, sqlstate, cause FROM batchrecon.retry_log").fetchall()


def test_deadlock(db, caller, rival, start):
    # The caller waits at a gate until the rival waits for it, so the caller closes the cycle and finds it.
    db.execute("SELECT pg_advisory_lock(1)")
    caller.execute("SET deadlock_timeout = 10")
    rival.execute("SET deadlock_timeout = '1 h';" + ADD.format(2, 100))
    body = ADD.format(1, 1) + "SELECT pg_advisory_xact_lock(1);" + ADD.format(2, 1)
    call = start("advisory", CALL, [body, None, "key", None])
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: (rival.execute(ADD.format(1, 100)), rival.commit()))
        wait_until(lambda: value(db, "SELECT pg_blocking_pids(%s)", [rival.info.backend_pid]))
        db.execute("SELECT pg_advisory_unlock(1)")
    call.result()
    assert balances(db) == {1: 101, 2: 101}
    assert logged(db)[0] == ("key", 1, "40P01", "deadlock_detected")
    assert value(db, "SELECT sum(retries) FROM batchrecon.retry_stats WHERE cause = 'deadlock_detected'") >= 1


def test_serialization_failure_at_commit(db, caller, rival, start):
    notices = []
    caller.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    rival.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    rival.execute("SELECT pg_advisory_xact_lock(1), sum(balance) FROM accounts;" + ADD.format(2, 100))
    body = "SELECT sum(balance) FROM accounts;" + ADD.format(1, 1)
    body += "SELECT pg_advisory_xact_lock(1); DO $$ BEGIN RAISE NOTICE 'only COMMIT is left'; END $$"
    call = start("advisory", CALL, [body, None, "key", "serializable"])
    rival.commit()
    call.result()
    assert notices == ["only COMMIT is left"] * 2
    assert balances(db) == {1: 1, 2: 100}
    assert logged(db) == [("key", 1, "40001", "serialization_failure")]


def test_lock_timeout(db, rival, start):
    rival.execute(ADD.format(2, 100))
    call = start(
        "PgSleep", CALL, ["SET LOCAL lock_timeout = 5;" + ADD.format(1, 1) + ADD.format(2, 1), None, "key", None]
    )
    rival.commit()
    call.result()
    assert balances(db) == {1: 1, 2: 101}
    log = logged(db)
    assert log and log == [("key", attempt + 1, "55P03", "lock_not_available") for attempt in range(len(log))]


def test_a_leading_lock_comes_before_the_snapshot(db, rival, start):
    rival.execute("INSERT INTO accounts VALUES (10, 0)")
    call = start("relation", CALL, ["LOCK accounts;" + ADD.format(10, 1), None, "key", "repeatable read"])
    rival.commit()
    call.result()
    assert balances(db) == {10: 1}


@pytest.mark.parametrize(
    "statement, code",
    [("INSERT INTO accounts VALUES (1, 0)", "23505"), (ADD.format(2, -1000000), "23514"), ("TABLE pg_authid", "42501")],
)
def test_other_errors_come_back_unchanged(db, caller, statement, code):
    db.execute("""
        CREATE SEQUENCE runs;
        GRANT ALL ON accounts, runs TO pg_monitor;
        GRANT EXECUTE ON PROCEDURE batchrecon.retry_transaction TO pg_monitor
    """)
    caller.execute("SET ROLE pg_monitor")

    def error_of(*query):
        with pytest.raises(psycopg.Error) as raised:
            caller.execute(*query)
        fields = ("sqlstate", "message_primary", "message_detail", "table_name", "constraint_name", "source_function")
        return [getattr(raised.value.diag, field) for field in fields]

    error = error_of(CALL, ["SELECT nextval('runs');" + ADD.format(1, 1) + statement, None, "key", None])
    assert error == error_of(statement) and error[0] == code
    assert value(db, "SELECT last_value FROM runs") == 1
    assert balances(db) == {} and logged(db) == []


def test_it_holds_nothing_while_it_waits_and_can_be_cancelled(db, caller, start):
    call = "CALL batchrecon.retry_transaction(%s, isolation => 'serializable', backoff => '1 h', max_backoff => '1 h')"
    waiting = start("PgSleep", call, [ADD.format(1, 1) + FAIL])
    pid = [caller.info.backend_pid]
    assert value(db, "SELECT count(*) FROM pg_locks WHERE pid = %s AND locktype <> 'virtualxid'", pid) == 0
    assert value(db, "SELECT num_nonnulls(backend_xid, backend_xmin) FROM pg_stat_activity WHERE pid = %s", pid) == 0
    caller.cancel()
    assert isinstance(waiting.exception(), psycopg.errors.QueryCanceled)
    assert balances(db) == {} and len(logged(db)) == 1


@pytest.mark.parametrize("body", ["SELECT pg_sleep(3600)", FAIL, HIDE_CANCEL])
def test_statement_timeout_bounds_all_attempts(db, caller, body):
    db.execute("SELECT batchrecon.override_sqlstate('57014', 'retry')")
    caller.execute("SET statement_timeout = 100")
    with pytest.raises(psycopg.errors.QueryCanceled):
        caller.execute("CALL batchrecon.retry_transaction(%s, max_attempts => 2147483647, backoff => '0')", [body])


def test_serializable_transfers_conserve_money(cluster, database, db):
    seeded = random.Random(4)
    transfers = [(*seeded.sample(range(10), 2), seeded.randint(1, 99)) for _ in range(10_000)]
    body = ADD.format("$1", "-$3::integer") + ADD.format("$2", "$3")

    def work(share):
        with cluster.connect(database) as connection:
            connection.execute("SET deadlock_timeout = 10")
            for number, transfer in list(enumerate(transfers))[share::8]:
                connection.execute(CALL, [body, list(map(str, transfer)), f"transfer-{number}", "serializable"])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))

    expected = dict.fromkeys(range(10), 0)
    for payer, payee, amount in transfers:
        expected[payer] -= amount
        expected[payee] += amount
    assert dict(db.execute("TABLE accounts")) == expected
    assert value(db, "SELECT count(*) FROM batchrecon.retry_log WHERE idempotency_key LIKE 'transfer-%'") > 0


@pytest.mark.parametrize("when", ["IMMEDIATE", "DEFERRED"])
def test_memory_does_not_grow_with_attempts(db, when):
    db.execute(f"""
        CREATE SEQUENCE runs;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$
        DECLARE
            run bigint := nextval('runs');
        BEGIN
            IF run IN (100, 3100) THEN
                RAISE NOTICE '%', (SELECT sum(used_bytes) FROM pg_backend_memory_contexts
                                   WHERE name !~ 'Cache|index info|relation rules');
            END IF;
            IF run < 3100 THEN RAISE serialization_failure; END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER UPDATE ON accounts INITIALLY {when} FOR EACH ROW EXECUTE FUNCTION fail()
    """)
    used = []
    db.add_notice_handler(lambda notice: used.append(int(notice.message_primary)))
    db.execute("CALL batchrecon.retry_transaction(%s, '{1}', 'key', 3100, backoff => '0')", [ADD.format("$1", 1)])
    assert balances(db) == {1: 1}
    assert used[1] - used[0] < 3000 * 8, "less than the smallest allocation an attempt"

"""The psycopg and JDBC loops in examples/, through the same cases."""

import subprocess
from contextlib import closing

import psycopg
import pytest
from cutting_proxy import cutting_proxy
from harness import ROOT
from retry_loop import Retrier

JDBC_DRIVER = "/usr/share/java/postgresql.jar"
PAY = "SELECT replayed::text FROM batchrecon.request_payment('pay_1', 'acme', 'order-1', 10.50, 'USD')"
ORDER = "INSERT INTO orders VALUES ('order-1') RETURNING 'new'"


@pytest.fixture(scope="module")
def classpath(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    sources = [ROOT / "examples/RetryLoop.java", ROOT / "test/retry/Client.java"]
    subprocess.run(["javac", "-Xlint:all,-path", "-Werror", "-cp", JDBC_DRIVER, "-d", classes, *sources], check=True)
    return f"{classes}:{JDBC_DRIVER}"


@pytest.fixture
def proxy(cluster):
    with cutting_proxy(cluster) as proxy:
        yield proxy


@pytest.fixture(params=["psycopg", "jdbc"])
def run(request, proxy, database, db):
    """Runs a query through a loop, under the key "key". Returns its value, or "error" and the SQLSTATE."""
    url = f"postgresql://127.0.0.1:{proxy.port}/{database}?user=postgres&sslmode=disable"
    db.execute("CREATE TABLE orders (key text CONSTRAINT orders_key UNIQUE)")

    def jdbc(*queries, idempotent=False):
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", request.getfixturevalue("classpath"), "Client"]
        return subprocess.check_output([*java, f"jdbc:{url}", "key", str(idempotent), *queries], text=True)

    def python(query, reread=None, idempotent=False):
        def work(sql):
            return sql and (lambda connection: connection.execute(sql).fetchone()[0])

        def connect():
            connection = psycopg.connect(url, gssencmode="disable")
            connection.execute("SET search_path = public")
            return connection

        with closing(Retrier(connect)) as retrier:
            try:
                return retrier.run("key", work(query), idempotent=idempotent, reread=work(reread))
            except psycopg.Error as error:
                return f"error {error.sqlstate}"

    return jdbc if request.param == "jdbc" else python


def column(db, query):
    return [row[0] for row in db.execute(query)]


def logged(db):
    return db.execute("SELECT attempt, sqlstate FROM batchrecon.retry_log WHERE idempotency_key = 'key'").fetchall()


def fail_at_commit(db, code, times):
    db.execute(f"""
        CREATE SEQUENCE commits;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('commits') <= {times} THEN RAISE SQLSTATE '{code}'; END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail()
    """)


@pytest.mark.parametrize("code", ["40001", "25006", "AB123"])
def test_transient_errors_are_retried_and_logged(db, run, code):
    db.execute("SELECT batchrecon.override_sqlstate('AB123', 'retry')")
    fail_at_commit(db, code, times=2)
    assert run(ORDER) == "new"
    assert column(db, "TABLE orders") == ["order-1"]
    assert logged(db) == [(1, code), (2, code)]


def test_a_duplicate_is_reread_only_on_an_idempotency_key(db, run):
    db.execute(ORDER)
    assert run(ORDER, "SELECT 'stored'") == "error 23505"
    db.execute("SELECT batchrecon.register_idempotency_constraint('orders_key')")
    assert run(ORDER, "SELECT 'stored'") == "stored"
    assert logged(db) == []


@pytest.mark.once
@pytest.mark.parametrize("run", ["jdbc"], indirect=True)
def test_a_duplicate_in_a_jdbc_batch_is_reread(db, run):
    db.execute("SELECT batchrecon.register_idempotency_constraint('orders_key')")
    db.execute(ORDER)
    assert run("BATCH INSERT INTO orders VALUES ('order-1')", "SELECT 'stored'") == "stored"


def test_a_connection_cut_after_commit_ends_with_one_payment(db, run, proxy):
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    proxy.cut_after, proxy.refusals = b"request_payment", 1
    assert run(PAY, idempotent=True) == "true"
    assert column(db, "SELECT idempotency_key FROM batchrecon.payment_requests") == ["pay_1"]
    assert logged(db) in ([(1, None), (2, "08001")], [(1, "08006"), (2, "08001")])


def test_work_that_is_not_idempotent_is_not_repeated_after_a_cut(db, run, proxy):
    db.execute("ALTER TABLE orders DROP CONSTRAINT orders_key")
    proxy.cut_after = b"INSERT INTO orders"
    assert run(ORDER) in ("error None", "error 08006")
    assert column(db, "TABLE orders") == ["order-1"]


def test_psycopg_does_not_take_its_own_complaints_for_a_lost_connection(cluster, database, db):
    with closing(Retrier(lambda: cluster.connect(database, autocommit=False))) as retrier:
        with pytest.raises(psycopg.ProgrammingError):
            retrier.run("key", lambda connection: connection.execute("SELECT %s", [object()]), idempotent=True)
        assert logged(db) == []

import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from decimal import Decimal

import pytest
import sender
from harness import ROOT
from mock_partner import Mishap, MockPartner
from sender import send_batch


@pytest.fixture
def link(db, as_level):
    """A sender's connection, with three payments waiting."""
    link = as_level("sender")
    db.execute("SELECT batchrecon.request_payment('k' || n, 'acme', n, n, 'USD') FROM generate_series(1, 3) n")
    return link


def statuses(db):
    return dict(db.execute("SELECT status, count(*) FROM batchrecon.outbox GROUP BY 1").fetchall())


def test_the_claim_has_committed_when_the_partner_is_called(db, link):
    seen = []
    with MockPartner(lambda _: seen.append(statuses(db))) as partner:
        send_batch(link, "acme", f"{partner.url}/batches")
    assert seen == [{"in_flight": 3}]
    assert statuses(db) == {"accepted": 3}


def test_amounts_and_keys_arrive_exactly(db, as_level):
    key, amount = '결제 "1"', Decimal("123456789012345678901234567890.005")
    link = as_level("sender")
    db.execute("SELECT batchrecon.request_payment(%s, 'acme', 1, %s, 'USD')", [key, amount])
    with MockPartner() as partner:
        send_batch(link, "acme", f"{partner.url}/batches")
    assert [(booking.item_id, booking.amount) for booking in partner.ledger] == [(key, amount)]
    assert statuses(db) == {"accepted": 1}


@pytest.mark.parametrize("mishap", [Mishap.LOSE_REQUEST, Mishap.LOSE_ANSWER, Mishap.STALL])
def test_an_unanswered_batch_is_not_sent_again(db, link, mishap):
    if mishap is Mishap.STALL:
        db.execute("SELECT batchrecon.set_partner('acme', lease => '4 seconds')")
    with MockPartner(lambda _: mishap) as partner:
        assert {row.reason for row in send_batch(link, "acme", f"{partner.url}/batches")} == {"no_answer"}
        assert send_batch(link, "acme", f"{partner.url}/batches") == []
    assert partner.batches == 1
    assert statuses(db) == {"unknown": 3}


def test_an_answer_that_trickles_for_ever_is_cut_off(db, link):
    def trickle():
        with suppress(OSError), listener.accept()[0] as line:
            line.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            while not done.wait(0.05):
                line.sendall(b" ")

    db.execute("SELECT batchrecon.set_partner('acme', lease => '4 seconds')")
    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        send_batch(link, "acme", f"http://127.0.0.1:{listener.getsockname()[1]}")
        done.set()
    assert statuses(db) == {"unknown": 3}


def test_a_refused_connection_costs_no_attempt(db, link):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        send_batch(link, "acme", f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert db.execute("SELECT DISTINCT status, attempts FROM batchrecon.outbox").fetchall() == [("pending", 0)]


def test_nothing_is_sent_after_send_by(db, link):
    db.execute("SELECT batchrecon.set_partner('acme', lease => '2 microseconds')")
    with MockPartner() as partner:
        assert {row.outcome for row in send_batch(link, "acme", f"{partner.url}/batches")} == {"skipped"}
    assert partner.batches == 0


def test_retry_after_reaches_the_database(db, link):
    with MockPartner(lambda _: Mishap.RATE_LIMIT) as partner:
        send_batch(link, "acme", f"{partner.url}/batches")
    assert db.execute("SELECT (paused_until - answered_at)::text FROM batchrecon.batches").fetchone() == ("00:00:01",)


def test_an_answer_outlives_the_connection_that_claimed(db, link):
    def cut(_):
        db.execute("SELECT pg_terminate_backend(%s, 30000)", [link.connection.info.backend_pid])

    with MockPartner(cut) as partner:
        send_batch(link, "acme", f"{partner.url}/batches")
    assert statuses(db) == {"accepted": 3}


def test_refusals_are_logged(db, link, caplog):
    db.execute("""SELECT batchrecon.request_payment('bad', 'acme', 9, 9, 'USD', '{"account": "invalid"}')""")
    with MockPartner(lambda number: Mishap.RATE_LIMIT if number == 2 else None) as partner:
        send_batch(link, "acme", f"{partner.url}/batches")
        db.execute("SELECT batchrecon.request_payment('late', 'acme', 9, 9, 'USD')")
        send_batch(link, "acme", f"{partner.url}/batches")
    assert [message.split(": ", 1)[1] for message in caplog.messages] == [
        "1 of 4 fix ('invalid_account'), now needs_fix",
        "1 of 1 skipped ('http_429'), now pending",
    ]


@contextmanager
def running_sender(cluster, database, partner, *options):
    command = [sys.executable, sender.__file__, "acme", f"{partner.url}/batches", *options]
    with subprocess.Popen(command, cwd=ROOT, env=cluster.env(database)) as program:
        try:
            yield program
        finally:
            program.kill()


def test_the_program_finishes_its_batch_when_told_to_stop(cluster, database, db, link):
    started = queue.Queue()
    with (
        MockPartner(lambda _: started.get().send_signal(signal.SIGTERM)) as partner,
        running_sender(cluster, database, partner) as program,
    ):
        started.put(program)
        assert program.wait(60) == 0
    assert statuses(db) == {"accepted": 3}


def idle_sender_pid(db, other_than=0):
    """Waits until a sender has found nothing to claim."""
    query = """SELECT pid FROM pg_stat_activity
                WHERE datname = current_database() AND state = 'idle' AND query ~ 'claim_batch' AND pid <> %s"""
    for _ in range(3000):
        if row := db.execute(query, [other_than]).fetchone():
            return row[0]
        time.sleep(0.01)
    pytest.fail("no sender became idle")


def test_a_notification_wakes_the_program_even_after_a_lost_connection(cluster, database, db):
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina', notify => true)")
    batches = queue.Queue()
    with MockPartner(batches.put) as partner, running_sender(cluster, database, partner, "--poll=3600") as program:
        first = idle_sender_pid(db)
        db.execute("SELECT pg_terminate_backend(%s, 30000)", [first])
        idle_sender_pid(db, other_than=first)
        db.execute("SELECT batchrecon.request_payment('k', 'acme', 1, 1, 'USD')")
        assert batches.get(timeout=30) == 1
        idle_sender_pid(db)
        program.terminate()
        assert program.wait(30) == 0
    assert statuses(db) == {"accepted": 1}


def test_the_program_waits_while_claims_are_refused(cluster, database, db, link):
    db.execute("""
        CREATE SEQUENCE claims;
        GRANT USAGE ON claims TO PUBLIC;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('public.claims') <= 2 THEN RAISE SQLSTATE 'RC002'; END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER refuse AFTER INSERT ON batchrecon.batches FOR EACH ROW EXECUTE FUNCTION refuse()
    """)
    batches = queue.Queue()
    with MockPartner(batches.put) as partner, running_sender(cluster, database, partner, "--poll=0.01"):
        assert batches.get(timeout=30) == 1
    assert db.execute("SELECT last_value FROM claims").fetchone() == (3,)


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_takes_the_unit():
    unit = ROOT / "examples/batchrecon-sender@.service"
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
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
    db.execute("SELECT batchrecon.set_partner('acme', lease => '2 seconds')")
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

    db.execute("SELECT batchrecon.set_partner('acme', lease => '2 seconds')")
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


def test_the_program_finishes_its_batch_when_told_to_stop(cluster, database, db, link):
    with MockPartner(lambda _: program.send_signal(signal.SIGTERM)) as partner:
        command = [sys.executable, sender.__file__, "acme", f"{partner.url}/batches"]
        program = subprocess.Popen(command, cwd=ROOT, env=cluster.env(database))
        try:
            assert program.wait(60) == 0
        finally:
            program.kill()
    assert statuses(db) == {"accepted": 3}

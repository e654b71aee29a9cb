"""A call that is cut short leaves nothing half done, and works when it is made again."""

import errno
import os
import subprocess
import threading

import pytest
from books import amcheck, tables, value
from harness.cluster import AS_SERVER
from psycopg import errors

ITEMS = 10_000
NUMBERS = f"generate_series(1, {ITEMS}) n"

# A day's work. One item in ten is booked for another amount.
STEPS = [
    f"""SELECT count(*) FROM (SELECT batchrecon.request_payments('acme', array_agg('k' || n), array_agg(n::text),
            array_agg(n::numeric), array_agg('USD'::text)) FROM {NUMBERS}) requested""",
    f"SELECT count(*) FROM batchrecon.claim_batch('acme', {ITEMS})",
    """SELECT count(*) FROM batchrecon.batches, batchrecon.record_response(batch_id, 200, (TABLE answer))""",
    "SELECT batchrecon.import_ledger('acme', (TABLE statement))",
    "SELECT batchrecon.run_reconciliation('acme')",
]
PREPARE = f"""
SELECT batchrecon.set_partner('acme', 'mina', lease => '1 hour');
CREATE TABLE answer AS SELECT json_build_object('results', json_agg(json_build_object(
    'item_id', 'k' || n, 'status', CASE n % 2 WHEN 0 THEN 'accepted' ELSE 'garbled' END)))::text FROM {NUMBERS};
CREATE TABLE statement AS SELECT convert_to(e'item_id,amount,currency,booked_on\\n' || string_agg(
    format('k%s,%s,USD,%s', n, n + (n % 10 = 0)::int, current_date - 1), e'\\n'), 'UTF8') FROM {NUMBERS};
"""


def do_the_day(db, attempts):
    """Tries each step in each of these ways until one succeeds, and returns how often each step failed."""
    db.execute(PREPARE)
    failures = [0] * len(STEPS)
    for number, step in enumerate(STEPS):
        before = tables(db)
        for attempt in attempts:
            try:
                attempt(step)
                break
            except (errors.QueryCanceled, errors.DiskFull, errors.ConfigurationLimitExceeded):
                failures[number] += 1
                assert tables(db) == before, step

    outbox = "SELECT status, attempts, count(*) FROM batchrecon.outbox GROUP BY 1, 2"
    assert db.execute(outbox).fetchall() == [("accepted", 1, ITEMS)]
    assert value(db, "SELECT count(*) FROM batchrecon.ledger_entries") == ITEMS
    mismatches = "SELECT count(*) FROM batchrecon.discrepancies WHERE kind = 'amount_mismatch' AND closed_at IS NULL"
    assert value(db, mismatches) == ITEMS // 10
    amcheck(db)
    return failures


# Follows a step in the same message, and so in the same transaction. If the step is the quicker, the interruption
# lands here and still undoes it. It can never land on a COMMIT, or on a later statement of the test.
WAIT_TO_BE_INTERRUPTED = "SELECT pg_sleep(600)"


def test_timeouts(db):
    def timed_out_after(milliseconds):
        def attempt(step):
            db.execute(f"SET LOCAL statement_timeout = {milliseconds}; {step}; {WAIT_TO_BE_INTERRUPTED}")

        return attempt

    assert do_the_day(db, [*map(timed_out_after, (1, 10, 30, 90)), db.execute]) == [4] * len(STEPS)


def test_cancels(cluster, db):
    def cancelled_after(seconds):
        def attempt(step):
            timer = threading.Timer(seconds, cancel)
            timer.start()
            try:
                db.execute(f"{step}; {WAIT_TO_BE_INTERRUPTED}")
            finally:
                timer.join()

        return attempt

    def cancel():
        running = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = %s AND query LIKE '%%pg_sleep%%'"
        while not other.execute(running, [db.info.backend_pid]).fetchall():
            pass

    with cluster.connect() as other:
        assert do_the_day(db, [*map(cancelled_after, (0.005, 0.03)), db.execute]) == [2] * len(STEPS)


def test_temp_file_limit(db):
    def without_temporary_files(step):
        db.execute(f"SET LOCAL work_mem = '64kB'; SET LOCAL temp_file_limit = 0; {step}")

    assert all(do_the_day(db, [without_temporary_files, db.execute])[:3])


@pytest.fixture
def small_disk(own_cluster):
    """A small file system, in a mount namespace that ends with the process that holds it."""
    mount = own_cluster.folder / "disk"
    mount.mkdir()
    user, group = AS_SERVER.get("user", 0), AS_SERVER.get("group", 0)
    hold = f"setpriv --reuid={user} --regid={group} --clear-groups" if AS_SERVER else ""
    script = f"mount -t tmpfs -o size=64m,uid={user},gid={group} none {mount} && exec {hold} sh -c 'echo; exec cat'"
    command = ["unshare", "--mount", *([] if AS_SERVER else ["--map-root-user"]), "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this account may not make a mount namespace")
        yield f"/proc/{holder.pid}/root{mount}"


def test_a_full_disk(own_cluster, small_disk):
    def on_a_full_disk(step):
        with open(f"{small_disk}/ballast", "wb", buffering=0) as ballast:
            try:
                with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                    while True:
                        ballast.write(bytes(1 << 20))
                ballast.truncate(ballast.tell() - 100_000)
                db.execute(step)
            finally:
                os.unlink(ballast.name)

    with own_cluster.connect() as db:
        db.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    own_cluster.create_database("cramped", "TABLESPACE small")
    with own_cluster.connect("cramped") as db:
        failures = do_the_day(db, [on_a_full_disk, db.execute])
    assert failures[0] and failures[3]

"""The examples that run and watch the daily job."""

import datetime as dt
import subprocess
import time

import pytest
from harness import ROOT, Cluster

HEADER = "item_id,amount,currency,booked_on\n"
REPORT = "today's report.html"


@pytest.fixture
def daily(cluster, database, books, tmp_path):
    """Adds files, and runs daily.sh as an operator whose clock is that of the books."""
    clerk = f"{database}_clerk"
    books.db.execute(f"CREATE ROLE {clerk} LOGIN; SELECT grant_access('{clerk}', 'operator')")

    def run(partner="acme", **files):
        books.db.execute(f"ALTER ROLE {clerk} SET batchrecon.test_clock = {books.value('SELECT clock()').timestamp()}")
        for name, rows in files.items():
            (tmp_path / f"{name} file's.csv").write_text(HEADER + rows)
        command = [
            "bash",
            ROOT / "examples/daily.sh",
            partner,
            tmp_path / REPORT,
            *sorted(tmp_path.glob("*file's.csv")),
        ]
        return subprocess.run(command, env=cluster.env(database) | {"PGUSER": clerk}, capture_output=True, text=True)

    return run


def test_the_cron_script(books, daily, tmp_path):
    books.pay("a", 1)
    books.pay("b", 2)
    report = tmp_path / REPORT

    done = daily(first="a,1,USD,2026-03-02\n")
    assert (done.returncode, done.stderr) == (1, "")
    assert "1 difference is open" in report.read_text()
    assert "missing_in_ledger" in report.with_suffix(".csv").read_text()

    done = daily(second="b,2,USD,2026-03-02\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "The books agree" in report.read_text()

    done = daily(third="c,lots,USD,2026-03-02\n")
    assert done.returncode == 2 and "lots" in done.stderr
    assert books.value("SELECT count(*) FROM runs") == 3
    assert daily("nobody").returncode == 2
    assert books.value("SELECT count(*) FROM pg_largeobject_metadata") == 0


@pytest.mark.once
def test_the_cron_script_closes_each_month(books, daily, tmp_path):
    def closes_on(day, status=0, **files):
        before = set(books.rows("SELECT through FROM periods"))
        books.at(dt.date.fromisoformat(day), 7)
        done = daily(**files)
        assert done.returncode == status, done.stderr
        return sorted(str(through) for (through,) in set(books.rows("SELECT through FROM periods")) - before)

    books.partner(timezone="America/Los_Angeles")
    for key in "abc":
        books.pay(key, 1)
    assert closes_on("2026-03-03", first="a,1,USD,2026-03-02\nb,1,USD,2026-03-02\nc,1,USD,2026-03-02\n") == [
        "2026-02-28"
    ]

    # March waits for its ledger, and for the end of its last day in Los Angeles.
    assert closes_on("2026-04-03") == []
    books.at(dt.date(2026, 4, 1), 6)
    books.book(None, -1, dt.date(2026, 3, 31), kind="fee")
    assert daily().returncode == 0 and books.value("SELECT max(through) FROM periods") == dt.date(2026, 2, 28)
    assert closes_on("2026-04-03") == ["2026-03-31"]
    assert closes_on("2026-04-04") == []

    # Not beside a refused file. Missed months are caught up, with or without their ledger.
    assert closes_on("2026-06-09", status=2, bad="x,lots,USD,2026-05-02\n") == []
    (tmp_path / "bad file's.csv").unlink()
    assert closes_on("2026-06-09") == ["2026-04-30", "2026-05-31"]

    books.at(dt.date(2026, 7, 20))
    books.rows("SELECT FROM close_period('acme', '2026-07-15')")
    assert closes_on("2026-07-20") == []
    assert closes_on("2026-08-20") == ["2026-07-31"]


def test_the_pg_cron_schedule(installation):
    if not (installation.staged("sharedir") / "extension/pg_cron.control").exists():
        pytest.skip("this server has no pg_cron")
    settings = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on"}
    with Cluster(installation, **settings) as cluster, cluster.connect() as db:
        db.execute(
            "CREATE EXTENSION pg_cron; CREATE EXTENSION batchrecon; SELECT batchrecon.set_partner('acme', 'mina')"
        )
        db.execute("""INSERT INTO batchrecon.ledger_entries (partner, kind, amount, currency, booked_on)
                      VALUES ('acme', 'fee', -1, 'USD', current_date - 100),
                             ('acme', 'fee', -1, 'USD', current_date)""")
        db.execute("SELECT batchrecon.run_reconciliation()")
        db.execute(
            "SELECT batchrecon.close_period('acme', (date_trunc('month', now()) - interval '2 months')::date - 1)"
        )
        db.execute((ROOT / "examples/schedule.sql").read_text())

        # Have the jobs run when the server starts.
        db.execute("SELECT cron.alter_job(jobid, schedule => '@reboot') FROM cron.job")
        cluster.stop()
        cluster.start()
        with cluster.connect() as again:
            ended = "SELECT status FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"
            give_up = time.monotonic() + 120
            while len(statuses := again.execute(ended).fetchall()) < 3 and time.monotonic() < give_up:
                time.sleep(0.05)
            assert statuses == [("succeeded",)] * 3
            assert again.execute("SELECT last_run_id, last_run_ok FROM batchrecon.health").fetchall() == [(2, True)]
            assert again.execute("SELECT count(DISTINCT through) FROM batchrecon.periods").fetchall() == [(3,)]

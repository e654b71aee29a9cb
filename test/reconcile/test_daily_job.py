"""The examples that run and watch the daily job."""

import datetime as dt
import re
import subprocess
import time

import pytest
from harness import ROOT, Cluster

HEADER = "item_id,amount,currency,booked_on\n"


def test_the_cron_script(cluster, database, books, tmp_path):
    books.pay("a", 1)
    books.pay("b", 2)
    books.db.execute(f"CREATE ROLE {database}_clerk LOGIN; SELECT grant_access('{database}_clerk', 'operator')")
    report = tmp_path / "today's report.html"

    def daily(partner="acme", **files):
        for name, rows in files.items():
            (tmp_path / f"{name} file's.csv").write_text(HEADER + rows)
        command = ["bash", ROOT / "examples/daily.sh", partner, report, *sorted(tmp_path.glob("* file's.csv"))]
        env = cluster.env(database) | {"PGUSER": f"{database}_clerk"}
        return subprocess.run(command, env=env, capture_output=True, text=True)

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


def test_the_pg_cron_schedule(installation):
    if not (installation.staged("sharedir") / "extension/pg_cron.control").exists():
        pytest.skip("this server has no pg_cron")
    settings = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on"}
    with Cluster(installation, **settings) as cluster, cluster.connect() as db:
        db.execute(
            "CREATE EXTENSION pg_cron; CREATE EXTENSION batchrecon; SELECT batchrecon.set_partner('acme', 'mina')"
        )
        db.execute((ROOT / "examples/schedule.sql").read_text())

        # Have both jobs run when the server starts.
        db.execute("SELECT cron.alter_job(jobid, schedule => '@reboot') FROM cron.job")
        cluster.stop()
        cluster.start()
        with cluster.connect() as again:
            ended = "SELECT status FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"
            give_up = time.monotonic() + 120
            while len(statuses := again.execute(ended).fetchall()) < 2 and time.monotonic() < give_up:
                time.sleep(0.05)
            assert statuses == [("succeeded",)] * 2
            assert again.execute("SELECT last_run_ok FROM batchrecon.health").fetchall() == [(True,)]


def test_the_prometheus_queries(database, books):
    collector = (ROOT / "examples/prometheus.yml").read_text()
    books.rows("SELECT request_payment('waits', 'acme', 'o', 1, 'USD')")
    books.pay("unsure", 1, outcome="unknown")
    books.run()
    ran_at = books.value("SELECT clock()")
    books.at(ran_at.date(), 12.5)
    books.db.execute(f"CREATE ROLE {database}_exporter; SELECT grant_access('{database}_exporter', 'reader')")
    books.db.execute(f"SET ROLE {database}_exporter")

    cursor = books.db.execute(collector.split("query: |")[1])
    row = dict(zip((column.name for column in cursor.description), cursor.fetchone(), strict=True))
    named = {name for names in re.findall(r"(?:values|key_labels): \[(.*)\]", collector) for name in names.split(", ")}
    assert named == set(row)
    assert {name: value for name, value in row.items() if value} == {
        "partner": "acme",
        "owner": "mina",
        "pending": 1,
        "unknown": 1,
        "work_items": 1,
        "oldest_due_seconds": dt.timedelta(minutes=30).total_seconds(),
        "last_run": ran_at.timestamp(),
    }

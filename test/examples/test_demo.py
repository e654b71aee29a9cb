import re
import subprocess
import sys

from harness import ROOT


def run_demo(cluster, database, folder):
    command = [sys.executable, ROOT / "examples/demo.py"]
    return subprocess.run(command, cwd=folder, env=cluster.env(database), capture_output=True, text=True, timeout=300)


def test_demo(cluster, database, db, tmp_path):
    done = run_demo(cluster, database, tmp_path)
    assert done.returncode == 0, done.stderr

    lines = re.findall(r"^  (\S.*?) +(\d+) +USD +(\S+)$", done.stdout, re.MULTILINE)
    assert [(label, int(count)) for label, count, _ in lines] == [
        ('"sent"', 120),
        ("the partner booked", 106),
        ("accepted", 112),
        ("needs_fix", 8),
        ("accepted", 112),
        ("the partner booked", 112),
    ]
    assert lines[-1][2] == lines[-2][2]
    assert "30 skipped (http_429)" in done.stdout
    assert done.stdout.count("invalid_account  payments-oncall") == 8
    assert db.execute("SELECT count(*) FROM batchrecon.attempts WHERE reason = 'temporary_hold'").fetchone() == (6,)
    assert "pay_015" in (tmp_path / "build/report.html").read_text()


def test_demo_leaves_a_real_database_alone(cluster, database, db, tmp_path):
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    assert "no partners" in run_demo(cluster, database, tmp_path).stderr
    assert db.execute("SELECT count(*) FROM batchrecon.outbox").fetchone() == (0,)

"""The exporter's configuration and the alert rules, with the real programs."""

import re
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from harness import ROOT

from reconcile.books import MONDAY

pytestmark = pytest.mark.once
RULES = ROOT / "examples/alerts.yml"
RULE_TESTS = ROOT / "test/reconcile/alert_tests.yml"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_the_alert_rules():
    for command in (["check", "rules", "--lint-fatal", RULES], ["test", "rules", RULE_TESTS]):
        done = subprocess.run([program("promtool"), *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == set(
        re.findall(r"alertname: (\w+)", RULE_TESTS.read_text())
    )


def scrape(configuration):
    """Starts the exporter on a free port of the loopback interface, and returns its first samples."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [program("prometheus-sql-exporter"), "-config.file", configuration, "-web.listen-address", address]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env={}) as exporter:
        try:
            give_up = time.monotonic() + 30
            while time.monotonic() < give_up and exporter.poll() is None:
                try:
                    page = direct.open(f"http://{address}/metrics").read().decode()
                except urllib.error.URLError:
                    page = ""
                if samples := re.findall(r"^sql_batchrecon\{(.*)\} (\S+)$", page, re.MULTILINE):
                    return samples
                time.sleep(0.05)
        finally:
            exporter.terminate()
    pytest.fail("the exporter gave no samples")


def test_the_exporter(cluster, database, books, tmp_path):
    books.rows("SELECT request_payment('waits', 'acme', 'o', 1, 'USD')")
    books.pay("paid", 1)
    books.pay("unsure", 1, outcome="unknown")
    books.run()
    noon = books.value("SELECT clock()").timestamp()
    books.at(MONDAY, 12.5)
    role = f"{database}_monitor"
    books.db.execute(f"CREATE ROLE {role} LOGIN; SELECT grant_access('{role}', 'reader')")
    books.db.execute(f"ALTER ROLE {role} SET batchrecon.test_clock = {noon + 1800}")

    shipped = (ROOT / "examples/prometheus.yml").read_text()
    here = f"{role}@/{database}?port={cluster.port}&host={cluster.folder}"
    configuration, replaced = re.subn(r"monitor@/payments\?host=/var/run/postgresql", here, shipped)
    assert replaced == 1
    (tmp_path / "exporter.yml").write_text(configuration)

    samples = scrape(tmp_path / "exporter.yml")
    assert all('owner="mina",partner="acme"' in labels for labels, _ in samples)
    values = {re.search(r'col="(\w+)"', labels)[1]: float(value) for labels, value in samples}
    assert set(re.findall(r'col="(\w+)"', RULES.read_text())) <= set(values)
    assert {name: value for name, value in values.items() if value} == {
        "pending": 1,
        "unknown": 1,
        "work_items": 1,
        "oldest_due_seconds": 1800,
        "oldest_work_seconds": 1800,
        "last_run_time": noon,
        "last_accepted_time": noon,
        "read_time": noon + 1800,
    }

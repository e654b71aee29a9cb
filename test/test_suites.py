"""PostgreSQL's own kinds of test, a file at a time: pg_regress, isolation specs and pgTAP."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT

# CI runs several servers at once, and gives each a folder of its own.
OUTPUT = ROOT / os.environ.get("REGRESS_OUTPUT", "build")


def names(pattern):
    return sorted(path.stem for path in ROOT.glob(pattern))


def run_driver(cluster, program, inputdir, name):
    """Leaves the output in build/results, to copy over the expected one after a deliberate change."""
    installation = cluster.installation
    driver = Path(installation.config("pgxs")).parents[1] / "test" / program
    options = [f"--bindir={installation.bindir}", f"--inputdir={inputdir}", f"--outputdir={OUTPUT}", "--encoding=UTF8"]
    done = subprocess.run([driver, *options, name], cwd=ROOT, env=cluster.env(), capture_output=True, text=True)
    diffs = OUTPUT / "regression.diffs"
    if done.returncode:
        pytest.fail(done.stdout + done.stderr + (diffs.read_text() if diffs.exists() else ""), pytrace=False)


@pytest.mark.parametrize("name", names("sql/*.sql"))
def test_regress(cluster, name):
    run_driver(cluster, "regress/pg_regress", ".", name)


@pytest.mark.parametrize("name", names("test/isolation/specs/*.spec"))
def test_isolation(cluster, name):
    run_driver(cluster, "isolation/pg_isolation_regress", "test/isolation", name)


@pytest.mark.parametrize("name", names("test/pgtap/*.sql"))
def test_pgtap(cluster, database, name):
    command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", "CREATE EXTENSION pgtap", "-f", f"test/pgtap/{name}.sql"]
    done = subprocess.run(command, cwd=ROOT, env=cluster.env(database), capture_output=True, text=True)
    lines = done.stdout.splitlines()
    passed = sum(line.startswith("ok ") for line in lines)
    if done.returncode or not passed or f"1..{passed}" not in lines:
        pytest.fail("\n".join(line for line in lines if not line.startswith("ok ")) + done.stderr, pytrace=False)

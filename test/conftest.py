import itertools
import os
import signal

import pytest
from harness import Cluster, Installation

_numbers = itertools.count()


@pytest.fixture(scope="session")
def installation():
    with Installation() as installation:
        yield installation


@pytest.fixture(scope="session")
def cluster(installation):
    """Shared by all tests. One that stops or reconfigures a server makes its own.

    Autovacuum is off, because its locks and statistics would change what a test counts, depending on when it came.
    """
    with Cluster(installation, autovacuum="off") as cluster:
        yield cluster


@pytest.fixture
def database(cluster):
    """The name of a new database that has the extension."""
    name = f"test_{next(_numbers)}"
    cluster.create_database(name)
    yield name
    with cluster.connect() as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(cluster, database):
    """A connection to that database, in autocommit."""
    with cluster.connect(database) as connection:
        yield connection


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol():
    """With HANG_SECONDS set, a test that hangs fails, and the others still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("still running after HANG_SECONDS"))
    signal.alarm(int(os.environ.get("HANG_SECONDS", 0)))
    yield
    signal.alarm(0)


def pytest_configure(config):
    config.addinivalue_line("markers", "once: does not depend on the server's version, so CI runs it with only one")


def pytest_unconfigure(config):
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")}
        skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
        reporter.write_line(f"{count['passed']} passed, {count['failed'] + count['error']} failed{skipped}")

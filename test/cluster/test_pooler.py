import os
import shutil
import subprocess

import psycopg
import pytest
from books import LEVELS, role, value, wait_until
from harness.cluster import AS_SERVER
from load import Load

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")

# Backends take turns and forget everything in between, so nothing can lean on a session.
CONFIGURATION = """
[databases]
shop = host={folder} port={port}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_reset_query_always = 1
"""


@pytest.fixture
def pooled(own_cluster):
    """How to reach the database "shop" through PgBouncer."""
    if not PGBOUNCER:
        pytest.skip("PgBouncer is not installed")
    folder = own_cluster.folder
    for name, text in {
        "users": "".join(f'"{role(level)}" ""\n' for level in LEVELS),
        "pgbouncer.ini": CONFIGURATION.format(folder=folder, port=own_cluster.port),
    }.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
    with subprocess.Popen([PGBOUNCER, "--quiet", folder / "pgbouncer.ini"], **AS_SERVER) as pooler:
        try:
            wait_until((folder / ".s.PGSQL.6432").exists, "PgBouncer")
            yield f"host={folder} port=6432 dbname=shop"
        finally:
            pooler.kill()


def test_everything_works_in_transaction_mode(own_cluster, pooled):
    with Load(pooled) as load:
        with load.running():
            for _ in range(5):
                load.wait_for_progress()
        load.settle()
        load.check(own_cluster)

    with psycopg.connect(pooled, user=role("app"), autocommit=True) as app:
        work = "SELECT batchrecon.begin_request($1)"
        app.execute("CALL batchrecon.retry_transaction(%s, '{points}', isolation => 'serializable')", [work])
        assert value(app, "SELECT replayed FROM batchrecon.begin_request('points')")

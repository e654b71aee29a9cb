from contextlib import ExitStack, closing

import pytest
from sender import Database


@pytest.fixture
def as_level(cluster, database, db):
    """Makes the examples' own Database, for a role that has just the one level. The partner acme exists."""
    db.execute("SELECT batchrecon.set_partner('acme', owner => 'mina', backoff => '0')")

    def connect(level):
        role = f"{database}_{level}"
        if not db.execute("SELECT to_regrole(%s)", [role]).fetchone()[0]:
            db.execute(f"CREATE ROLE {role} LOGIN")
            db.execute("SELECT batchrecon.grant_access(%s, %s)", [role, level])
        return opened.enter_context(closing(Database(cluster.dsn(database, role))))

    with ExitStack() as opened:
        yield connect

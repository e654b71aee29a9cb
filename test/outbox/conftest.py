import pytest


@pytest.fixture
def connect(cluster, database):
    """Opens connections that find the extension's names, to a database that has the partner acme."""

    def connect():
        return cluster.connect(database, options="-c search_path=batchrecon,public")

    with connect() as db:
        db.execute("SELECT set_partner('acme', owner => 'mina', backoff => '0')")
    return connect


@pytest.fixture
def db(connect):
    with connect() as db:
        yield db

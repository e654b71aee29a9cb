import pytest
from books import grant_levels
from harness import Cluster


@pytest.fixture
def own_cluster(installation):
    """A server that the test may stop or break. Its database "shop" has the extension and a role for each level."""
    with Cluster(installation, wal_level="logical", wal_keep_size="1GB") as cluster:
        cluster.create_database("shop")
        with cluster.connect("shop") as db:
            grant_levels(db)
        yield cluster

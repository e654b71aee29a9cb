import pytest

from proxy.shards import Shards, has_plproxy


@pytest.fixture(scope="session")
def plproxy(installation):
    if not has_plproxy(installation):
        pytest.skip("this server has no PL/Proxy")


@pytest.fixture(scope="module")
def shards(plproxy, cluster):
    """Four shards that a module's tests share, each with tenants of its own."""
    with Shards(cluster, [cluster] * 4) as shards:
        yield shards

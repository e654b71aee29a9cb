"""A proxy and its shards, set up as docs/scaling.md says."""

import itertools
from contextlib import ExitStack

LEVELS = ("app", "sender", "operator", "reader")

_numbers = itertools.count()


def has_plproxy(installation):
    return (installation.staged("sharedir") / "extension/plproxy.control").exists()


def role(level):
    return f"proxy_{level}"


def create_roles(cluster):
    with cluster.connect() as db:
        for name in map(role, LEVELS):
            if db.execute("SELECT to_regrole(%s)", [name]).fetchone() == (None,):
                db.execute(f"CREATE ROLE {name} LOGIN")


def address(cluster, database):
    return f"host={cluster.folder} port={cluster.port} dbname={database}"


def tenant_on(proxy, n, prefix="shop"):
    """The name of a tenant that lives on shard n."""
    names = "generate_series(1, 200) i, concat(%s::text, i) name"
    return proxy.execute(f"SELECT name FROM {names} WHERE batchrecon.shard_of(name) = %s", [prefix, n]).fetchone()[0]


def grant_levels(db):
    for level in LEVELS:
        db.execute("SELECT batchrecon.grant_access(%s, %s)", [role(level), level])


class Shards(ExitStack):
    """The proxy is a database on one cluster, and shard n a database on servers[n]."""

    def __init__(self, cluster, servers, prepare=True):
        super().__init__()
        self.cluster = cluster
        self.name = f"proxy_{next(_numbers)}"
        self.shards = [(server, f"{self.name}_shard_{n}") for n, server in enumerate(servers)]
        self.prepare = prepare

    def __enter__(self):
        for server in {self.cluster, *(server for server, _ in self.shards)}:
            create_roles(server)
        for server, database in self.shards:
            self.create_database(server, database)
        self.create_database(self.cluster, self.name, extension=False)

        options = ", ".join(f"p{n} '{address(*shard)}'" for n, shard in enumerate(self.shards))
        self.db = self.connect()
        self.db.execute("CREATE EXTENSION batchrecon_proxy CASCADE")
        self.db.execute(f"CREATE SERVER batchrecon FOREIGN DATA WRAPPER plproxy OPTIONS ({options})")
        self.db.execute("CREATE USER MAPPING FOR PUBLIC SERVER batchrecon")
        if self.prepare:
            self.db.execute("SELECT batchrecon.prepare_shards()")
            grant_levels(self.db)
        return self

    def create_database(self, server, database, extension=True):
        def drop():
            with server.connect() as db:
                db.execute(f"DROP DATABASE {database} WITH (FORCE)")

        server.create_database(database, extension=extension)
        if server is self.cluster:
            self.callback(drop)

    def dsn(self, level=None):
        return self.cluster.dsn(self.name, role(level) if level else "postgres")

    def connect(self, level=None):
        return self.enter_context(self.cluster.connect(self.name, role(level) if level else "postgres"))

    def connect_to_shard(self, n):
        server, database = self.shards[n]
        return server.connect(database)

    def point(self, n, server, database):
        self.db.execute(f"ALTER SERVER batchrecon OPTIONS (SET p{n} '{address(server, database)}')")

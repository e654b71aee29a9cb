"""What the benchmarks share."""

import time
from pathlib import Path


def timed(connection, query, parameters=None):
    """Seconds and rows."""
    start = time.perf_counter()
    cursor = connection.execute(query, parameters)
    seconds = time.perf_counter() - start
    return seconds, cursor.fetchall() if cursor.description else None


def best_of(times, connection, query, parameters=None):
    return min((timed(connection, query, parameters) for _ in range(times)), key=lambda result: result[0])


def open_database(cluster, name):
    """A new database with partner acme and the peer's schema."""
    cluster.create_database(name)
    connection = cluster.connect(name)
    connection.execute((Path(__file__).parent / "plain.sql").read_text())
    connection.execute("SELECT batchrecon.set_partner('acme', owner => 'mina')")
    return connection

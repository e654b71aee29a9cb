"""reconcile_tables() beside the fastest correct SQL, and beside DuckDB."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.timing import best_of, open_database, timed

KEY = "'pay_' || left(md5(i::text), 20)"
AMOUNT = "((i::bigint * 7919 % 99991 + 1) / 100.0)::numeric(12, 2)"
CURRENCY = "(ARRAY['USD', 'EUR', 'KRW'])[i % 3 + 1]"

# A bare FULL JOIN is not a peer: it does not see an item that is booked twice.
PEERS = (
    """SELECT item_id
         FROM (SELECT item_id, count(*) AS n, sum(amount) AS amount, min(currency) AS currency
                 FROM {sent} GROUP BY item_id) o
         FULL JOIN (SELECT item_id, count(*) AS n, sum(amount) AS amount, min(currency) AS currency
                      FROM {booked} GROUP BY item_id) l USING (item_id)
        WHERE (o.n, o.amount, o.currency) IS DISTINCT FROM (l.n, l.amount, l.currency)""",
    """SELECT DISTINCT item_id
         FROM (SELECT item_id, amount, currency, 1 AS side FROM {sent}
               UNION ALL
               SELECT item_id, amount, currency, -1 FROM {booked}) u
        GROUP BY item_id, amount, currency HAVING sum(side) <> 0""",
)
OURS = "SELECT item_id FROM batchrecon.reconcile_tables('{sent}', '{booked}', 'item_id', 'amount', 'currency')"
TABLES = {"sent": "sent", "booked": "booked"}


def digest(query):
    """The same for the same set of ids, without sending them all."""
    return f"SELECT count(*), sum(hashtext(item_id::text)) FROM ({query}) found"


def booked_rows(rows, key=KEY, amount=AMOUNT, every=4000):
    """In another order. Of every 4,000, one is lost, one doubled, one changed and one unknown."""
    return f"""SELECT CASE WHEN n = 2 THEN {key.replace("i::", "(-i)::")} ELSE {key} END AS item_id,
                      {amount} + (i % {every} = 1)::int AS amount, {CURRENCY} AS currency, i
                 FROM generate_series(1, {rows}) i, LATERAL (VALUES (0), (1), (2)) copies (n)
                WHERE CASE n WHEN 0 THEN i % {every} <> 2 WHEN 1 THEN i % {every} = 3 ELSE i % {every} = 4 END
                ORDER BY hashint4(i)"""


def make_tables(db, rows, key=KEY, amount=AMOUNT, booked=None):
    db.execute("DROP TABLE IF EXISTS sent, booked CASCADE; SET work_mem = '2GB'")
    db.execute(f"""CREATE UNLOGGED TABLE sent AS SELECT {key} AS item_id, {amount} AS amount, {CURRENCY} AS currency
                   FROM generate_series(1, {rows}) i""")
    booked = booked or booked_rows(rows, key, amount)
    db.execute(f"CREATE UNLOGGED TABLE booked AS SELECT item_id, amount, currency FROM ({booked}) b")
    db.execute("RESET work_mem")
    db.execute("VACUUM ANALYZE sent, booked")


def beside_sql(db, ours, tables, peers=PEERS, repeats=3, memories=("4MB", "2GB")):
    """Our time at the default settings, and that of the best form of SQL at its best ones."""
    seconds, answer = best_of(repeats, db, digest(ours))
    times = []
    for memory in memories:
        db.execute(f"SET work_mem = '{memory}'; SET jit = {'on' if seconds > 0.1 else 'off'}")
        for peer in peers:
            taken, theirs = best_of(1 if seconds > 0.02 else repeats, db, digest(peer.format(**tables)))
            assert theirs == answer, (theirs, answer)
            times.append(taken)
    db.execute("RESET work_mem; RESET jit")
    return seconds, min(times)


def duckdb_seconds(db):
    """On its own storage, with all cores, loading not counted."""
    with tempfile.TemporaryDirectory() as folder:
        script = []
        for table in TABLES:
            with (
                open(Path(folder) / f"{table}.csv", "wb") as file,
                db.cursor().copy(f"COPY {table} TO STDOUT CSV") as rows,
            ):
                file.writelines(rows)
            script.append(f"CREATE TABLE {table} (item_id text, amount decimal(12, 2), currency text);")
            script.append(f"COPY {table} FROM '{table}.csv' (HEADER false); CHECKPOINT;")
        script.append(".timer on")
        script += [f"SELECT count(*) FROM ({peer.format(**TABLES)});" for peer in PEERS] * 3
        command = ["duckdb", "-csv", "-noheader", "bench.duckdb"]
        output = subprocess.check_output(command, input="\n".join(script), cwd=folder, text=True)
    [(differing, _)] = db.execute(digest(OURS.format(**TABLES))).fetchall()
    assert set(re.findall(r"^\d+$", output, re.M)) == {str(differing)}
    return min(map(float, re.findall(r"real ([\d.]+)", output)))


def other_shapes(db, rows):
    def case(label, tables=TABLES, query=OURS, **shape):
        if shape:
            make_tables(db, **shape)
        return f"reconcile_tables, {label}", *beside_sql(db, query.format(**tables), tables, memories=["2GB"])

    yield case("100 rows a side", rows=100)
    yield case("10,000 rows a side", rows=10_000)
    yield case(f"{rows:,} rows a side", rows=rows)
    db.execute("CREATE VIEW sent_view AS TABLE sent; CREATE VIEW booked_view AS TABLE booked")
    yield case("the same through views", {"sent": "sent_view", "booked": "booked_view"})
    yield case("the same with bigint keys and cents", rows=rows, key="i::bigint", amount="(i % 99991)::bigint")
    yield case("the same with keys of 200 bytes", rows=rows, key="repeat('k', 168) || md5(i::text)")
    plain = f"{CURRENCY} AS currency FROM generate_series(1, {rows}) i ORDER BY hashint4(i)"
    yield case("every row differing", rows=rows, booked=f"SELECT {KEY} AS item_id, {AMOUNT} + 1 AS amount, {plain}")
    booked = f"SELECT 'k' AS item_id, 1.0 AS amount, {plain}"
    yield case("one key for every row", query=OURS + " GROUP BY 1", rows=rows, key="'k'::text", booked=booked)


def run(cluster, scale):
    rows = int(5_000_000 * scale)
    with open_database(cluster, "diff") as db:
        make_tables(db, rows)
        ours, sql = beside_sql(db, OURS.format(**TABLES), TABLES)
        yield f"reconcile_tables, {rows:,} rows a side, 0.1% differing: beside SQL", ours, sql
        if shutil.which("duckdb"):
            yield "  beside DuckDB", ours, duckdb_seconds(db)
        db.execute("SET max_parallel_workers_per_gather = 0")
        yield "  with no workers, beside SQL", timed(db, digest(OURS.format(**TABLES)))[0], sql
        db.execute("RESET max_parallel_workers_per_gather")
        yield from other_shapes(db, rows // 5)

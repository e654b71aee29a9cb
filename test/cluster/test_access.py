"""Rights in use. test/pgtap/rights.sql checks who holds which."""

import itertools
from contextlib import suppress

import psycopg
import pytest
from books import LEVELS, column, create_roles, grant_levels, grants, live_a_little, psql, role, tables, value
from harness import ROOT
from psycopg import errors


@pytest.fixture
def bare(db):
    """A database in which the extension is yet to be created."""
    create_roles(db)
    db.execute("DROP SCHEMA batchrecon CASCADE")
    return db


@pytest.fixture
def app(cluster, database):
    live_a_little(cluster, database)
    with cluster.connect(database, role("app")) as app:
        yield app


def test_an_app_reports_only_on_checkouts(db, app):
    batch = value(db, "SELECT batch_id FROM batchrecon.outbox WHERE idempotency_key = 'refund'")
    before = tables(db)
    for call in (
        f"record_response('{batch}', 400)",
        f"record_result('{batch}', NULL, 'retry')",
        f"extend_lease('{batch}', '1 day')",
        "record_inquiry('silent', 'accepted', now())",
    ):
        with pytest.raises(errors.InsufficientPrivilege):
            app.execute(f"SELECT batchrecon.{call}")
    assert tables(db) == before


def test_an_inquiry_that_is_overtaken_revives_nothing(app):
    batch = value(app, "SELECT batch_id FROM batchrecon.request_payment('c', 'acme', 2, 3, 'USD', claim => true)")
    inquiry = "SELECT batchrecon.record_inquiry('c', %s, now())"
    assert value(app, inquiry, "retry") == "in_flight"
    app.execute("SELECT batchrecon.record_response(%s, 402)", [batch])
    assert value(app, inquiry, "retry") == "declined"
    assert value(app, inquiry, "accepted") == "accepted"


def test_default_privileges_do_not_reach_the_extension(db):
    create_roles(db)
    usual = grants(db)
    db.execute("DROP SCHEMA batchrecon CASCADE")
    for objects in ("TABLES", "SEQUENCES", "ROUTINES", "SCHEMAS"):
        db.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {objects} TO PUBLIC, test_app")
    db.execute("CREATE EXTENSION batchrecon")
    assert grants(db) == usual


@pytest.mark.parametrize("owner", ["test_app", "pg_database_owner"])
def test_a_schema_that_someone_else_owns_is_refused(bare, owner):
    bare.execute(f"CREATE SCHEMA batchrecon AUTHORIZATION {owner}")
    with pytest.raises(errors.InsufficientPrivilege, match=f"belongs to role {owner}"):
        bare.execute("CREATE EXTENSION batchrecon")


@pytest.mark.parametrize(
    "thing",
    [
        "FUNCTION batchrecon.octet_length(varchar) RETURNS int RETURN 1",
        "OPERATOR batchrecon.= (LEFTARG = text, RIGHTARG = name, FUNCTION = texteqname)",
        "DOMAIN batchrecon.money AS int",
        "SEQUENCE batchrecon.numbers",
    ],
)
def test_a_schema_in_which_someone_else_left_something_is_refused(bare, thing):
    bare.execute("CREATE SCHEMA batchrecon; GRANT ALL ON SCHEMA batchrecon TO PUBLIC")
    bare.execute(f"SET ROLE test_app; CREATE {thing}; RESET ROLE")
    with pytest.raises(errors.InsufficientPrivilege, match="belongs to role test_app"):
        bare.execute("CREATE EXTENSION batchrecon")


def test_a_superusers_open_schema_is_closed(bare):
    bare.execute("CREATE SCHEMA batchrecon; GRANT ALL ON SCHEMA batchrecon TO PUBLIC, test_app")
    bare.execute("CREATE EXTENSION batchrecon")
    assert not value(bare, "SELECT has_schema_privilege('test_app', 'batchrecon', 'CREATE')")


# Look-alikes of every function and operator that the extension names, each of which raises when it is used.
SHADOWS = """
CREATE SCHEMA shadow;
GRANT USAGE ON SCHEMA shadow TO PUBLIC;
SELECT format('CREATE FUNCTION shadow.%I(%s) RETURNS bool LANGUAGE plpgsql AS $$BEGIN RAISE %L; END$$',
              proname, oidvectortypes(proargtypes), 'shadow ' || proname)
  FROM pg_proc
 WHERE pronamespace = 'pg_catalog'::regnamespace AND proname NOT IN ('unnest', 'now')
   AND (proname = ANY (regexp_split_to_array(:'words', ' ')) OR oid IN (SELECT oprcode FROM pg_operator
        WHERE oprleft = ANY ('{text, int4, int8, numeric, uuid, jsonb, date, timestamptz, interval}'::regtype[])))
   AND NOT proargtypes::oid[] && '{internal, cstring, "\\"any\\""}'::regtype[]::oid[] \\gexec
SELECT format('CREATE OPERATOR shadow.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = shadow.%I)',
              oprname, oprleft::regtype, oprright::regtype, proname)
  FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
 WHERE oprleft = ANY ('{text, int4, int8, numeric, uuid, jsonb, date, timestamptz, interval}'::regtype[])
   AND oprname <> '||' \\gexec
SELECT format('CREATE TEMP TABLE %I ()', relname) FROM pg_class
 WHERE relnamespace = 'batchrecon'::regnamespace OR relname IN ('pg_timezone_names', 'pg_roles') \\gexec
CREATE DOMAIN pg_temp.uuid AS int;
CREATE DOMAIN pg_temp.jsonb AS int;
CREATE DOMAIN pg_temp.date AS int;
CREATE DOMAIN pg_temp.timestamptz AS int;
SET search_path = pg_temp, shadow, pg_catalog;
"""


def test_a_callers_search_path_and_temporary_objects_change_nothing(cluster, database, db, tmp_path):
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*") if path.suffix in (".c", ".sql"))
    words = set(column(db, "SELECT (regexp_matches(%s, '(\\w+)\\(', 'g'))[1]", sources))
    history = (ROOT / "test/cluster/history.sql").read_text()
    (tmp_path / "script").write_text(f"\\set words '{' '.join(words)}'\n{SHADOWS}{history}")
    grant_levels(db)
    psql(cluster, database, tmp_path / "script")
    assert len(column(db, "SELECT DISTINCT status FROM batchrecon.outbox")) == 9


SECRET = "4111111111111111"
PAYLOAD = f"""'{{"card": "{SECRET}"}}'"""
FAILING_CALLS = [
    f"request_payment('paid', 'acme', 'order-paid', 10.50, 'USD', {PAYLOAD})",
    f"request_payment('new', 'acme', 'order-paid', 1, 'USD', {PAYLOAD})",
    f"request_payment('new', 'nobody', 9, 1, 'USD', {PAYLOAD})",
    f"request_payment('new', 'acme', 9, -1, 'USD', {PAYLOAD})",
    f"request_payments('acme', '{{new}}', '{{9}}', '{{NaN}}', '{{USD}}', ARRAY[{PAYLOAD}::jsonb])",
    f"refund_payment('new', 'paid', 99, {PAYLOAD})",
    f"replace_payment('paid', 'new', payload => {PAYLOAD})",
    f"resolve_payment('paid', 'retry', 'why', result => {PAYLOAD})",
    f"begin_request('points', {PAYLOAD})",
    f"finish_request('points', {PAYLOAD})",
    f"record_response(gen_random_uuid(), 200, {PAYLOAD})",
    f"record_result(gen_random_uuid(), 'paid', 'accepted', result => {PAYLOAD})",
    f"record_webhook('nothing', 'accepted', result => {PAYLOAD})",
    f"record_webhook('paid', 'accepted', result => {PAYLOAD}, partner => 'bank')",
    f"record_inquiry('paid', 'accepted', now(), result => {PAYLOAD})",
    "request_payment('secret', 'acme', 8, 1, 'USD', '{}')",
]


def test_errors_and_the_log_show_no_payloads(cluster, db, app):
    start = cluster.log.stat().st_size
    for _ in range(2):
        db.execute(f"SELECT batchrecon.request_payment('secret', 'acme', 8, 1, 'USD', {PAYLOAD})")
    for call in FAILING_CALLS:
        with pytest.raises(psycopg.DatabaseError) as raised:
            db.execute(f"SELECT batchrecon.{call}")
        assert raised.value.sqlstate != "42883"
        assert SECRET not in str(raised.value)

    log = cluster.log.read_bytes()[start:].decode()
    assert log.count("ERROR") == len(FAILING_CALLS)
    assert "replay of key" in log
    assert SECRET not in log


def test_no_level_can_crash_the_server_with_empty_arguments(own_cluster):
    """Calls all that a level may call, with each argument in turn NULL, and all of them NULL or empty."""
    live_a_little(own_cluster, "shop")
    db = own_cluster.connect("shop")
    samples = {"text": "'acme'", "integer": "0", "bigint": "0", "numeric": "1", "jsonb": "'{}'", "bytea": "''"}
    routines = db.execute(
        """SELECT proname, proargtypes::regtype[]::text[] FROM pg_proc
            WHERE pronamespace = 'batchrecon'::regnamespace AND prokind = 'f'
              AND EXISTS (SELECT FROM unnest(%s::text[]) role WHERE has_function_privilege(role, oid, 'EXECUTE'))""",
        [list(map(role, LEVELS))],
    ).fetchall()
    rows = column(db, "SELECT reltype::regtype::text FROM pg_class WHERE relnamespace = 'batchrecon'::regnamespace")

    def sample(kind):
        if kind in rows:
            return f"json_populate_record(NULL::{kind}, '{{}}')"
        return "'{}'" if kind.endswith("[]") else samples.get(kind, "NULL")

    for name, kinds in routines:
        for nulls in itertools.chain([(), range(len(kinds))], ([i] for i in range(len(kinds)))):
            args = ", ".join(f"{'NULL' if i in nulls else sample(kind)}::{kind}" for i, kind in enumerate(kinds))
            with suppress(psycopg.DatabaseError):
                db.execute(f"SELECT batchrecon.{name}({args})")
            assert not db.broken, f"{name}({args})"

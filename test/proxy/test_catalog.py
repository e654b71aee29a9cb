"""The proxy has what batchrecon has. These tests need no PL/Proxy, but for the last."""

import re
import subprocess

import pytest
from harness import ROOT


@pytest.fixture(scope="module")
def catalog(cluster):
    cluster.create_database("proxy_catalog")
    command = ["psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", ROOT / "proxy/list_catalog.sql"]
    return subprocess.check_output(command, env=cluster.env("proxy_catalog"), text=True)


def test_the_listing_of_the_catalog_is_current(catalog):
    assert (ROOT / "proxy/catalog.sql").read_text() == catalog, "run make proxy-catalog"


def test_every_function_and_view_has_a_route_and_no_route_is_left_over(catalog, db):
    db.execute("CREATE SCHEMA batchrecon_proxy")
    db.execute((ROOT / "proxy/routes.sql").read_text())
    routes = {name for (name,) in db.execute("SELECT name FROM batchrecon_proxy.routes")}
    assert routes == set(re.findall(r"CALL generate_\w+\('(\w+)'", catalog))


def test_both_extensions_have_one_version():
    controls = (ROOT / "batchrecon.control", ROOT / "proxy/batchrecon_proxy.control")
    main, proxy = (re.search("default_version = (.*)", control.read_text())[1] for control in controls)
    assert main == proxy


def interface(db):
    """Each function's arguments and result columns, each view's columns, and who may use them."""
    functions = """
        SELECT oid::regprocedure::text, proargnames[:pronargs], pg_get_expr(proargdefaults, 0), proretset, prokind,
               coalesce((SELECT array_agg(attname || ' ' || atttypid::regtype ORDER BY attnum)
                           FROM pg_type t JOIN pg_attribute ON attrelid = typrelid WHERE t.oid = prorettype),
                        (SELECT array_agg(name || ' ' || type::regtype)
                           FROM unnest(proargnames, proallargtypes, proargmodes) a (name, type, mode)
                          WHERE mode <> 'i'),
                        ARRAY[prorettype::regtype::text]),
               ARRAY(SELECT has_function_privilege(r, oid, 'EXECUTE') FROM unnest(%(roles)s::name[]) r)
          FROM pg_proc WHERE pronamespace = 'batchrecon'::regnamespace
           AND coalesce(obj_description(oid, 'pg_proc'), '') NOT LIKE 'Internal%%'"""
    views = """
        SELECT relname::text,
               ARRAY(SELECT concat_ws(' ', attname, atttypid::regtype, attcollation = '"C"'::regcollation)
                       FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
               ARRAY(SELECT has_table_privilege(r, oid, 'SELECT') FROM unnest(%(roles)s::name[]) r)
          FROM pg_class c WHERE relnamespace = 'batchrecon'::regnamespace AND relkind = 'v'
           AND coalesce(obj_description(oid, 'pg_class'), '') NOT LIKE 'Internal%%'"""
    roles = {"roles": ["public", "proxy_app", "proxy_sender", "proxy_operator", "proxy_reader"]}
    rows = db.execute(functions, roles).fetchall() + db.execute(views, roles).fetchall()
    return {name: [value or None for value in rest] for name, *rest in rows}


def test_names_arguments_results_and_rights_are_a_shards(shards):
    with shards.connect_to_shard(0) as shard:
        wanted = interface(shard)
    offered = interface(shards.db)
    assert len(wanted) > 40
    assert {name: offered.get(name) for name in wanted} == wanted

"""The extension's catalog as text, so that two databases can be compared line by line."""

import difflib
import re

from books import run

MEMBERSHIP = """
    SELECT extversion, unnest(extconfig)::regclass::text, unnest(extcondition) FROM pg_extension ORDER BY 2;
    SELECT 'member', pg_describe_object(classid, objid, 0) FROM pg_depend WHERE deptype = 'e' ORDER BY 2;
    SELECT 'initial privileges', pg_describe_object(classoid, objoid, objsubid), initprivs FROM pg_init_privs
     WHERE privtype = 'e' AND initprivs::text !~ '^.postgres=[arwdDxtmU]+/postgres.$' ORDER BY 2;
    SELECT DISTINCT 'dependency', pg_describe_object(classid, objid, 0), pg_describe_object(refclassid, refobjid, 0)
      FROM pg_depend JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
     WHERE pronamespace = 'batchrecon'::regnamespace ORDER BY 2, 3"""

# pg_dump shows an extension's objects only once they are cut loose from it.
CUT_LOOSE = """
    DELETE FROM pg_depend WHERE deptype = 'e' AND refobjid IN (SELECT oid FROM pg_extension WHERE extname <> 'plpgsql');
    DELETE FROM pg_init_privs WHERE privtype = 'e';
    UPDATE pg_extension SET extconfig = NULL, extcondition = NULL"""


def describe(cluster, database):
    cluster.create_database("loose", f"TEMPLATE {database}", extension=False)
    try:
        statements = [f"--command={statement}" for statement in f"{MEMBERSHIP};{CUT_LOOSE}".split(";")]
        text = run(cluster, "loose", "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", *statements)
        text += run(cluster, "loose", "pg_dump", "--schema-only", "--exclude-schema=public")
    finally:
        run(cluster, "postgres", "dropdb", "loose")
    lines = [line for line in text.splitlines() if line and not re.match(r"--|\\(un)?restrict ", line)]

    # The order of grants means nothing.
    grants = sorted(line for line in lines if line.startswith("GRANT "))
    return [line for line in lines if not line.startswith("GRANT ")] + grants


def differences(cluster, wanted, found):
    """Empty if the two databases have the same catalog."""
    lines = difflib.unified_diff(describe(cluster, wanted), describe(cluster, found), wanted, found, n=2, lineterm="")
    return "\n".join(lines)

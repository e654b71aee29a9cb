"""Runs the SQL of the manual: each page's blocks in order, in one psql session and one fresh database."""

import re
import subprocess

import pytest
from harness import ROOT

PAGES = [path.relative_to(ROOT) for pattern in ("README.md", "docs/*.md") for path in sorted(ROOT.glob(pattern))]


def sql_of(page):
    """The page with all but its ```sql blocks blanked out, so that psql's line numbers are the page's."""
    lines, fence = [], None
    for line in (ROOT / page).read_text().splitlines():
        found = re.fullmatch(r"\s*```(.*)", line)
        if found:
            fence = found[1].strip() if fence is None else None
        lines.append(line if fence == "sql" and not found else "")
    assert fence is None, f"{page} leaves a block open"
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("page", [str(page) for page in PAGES if sql_of(page).strip()])
def test_page(cluster, database, db, page):
    script = sql_of(page)
    if re.search(r"^\s*CREATE EXTENSION batchrecon\b", script, re.MULTILINE):
        db.execute("DROP SCHEMA batchrecon CASCADE")
    command = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "-"]
    done = subprocess.run(command, input=script, cwd=ROOT, env=cluster.env(database), capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stderr.replace("<stdin>", page), pytrace=False)


def test_the_reference_gives_every_function_with_its_arguments(db):
    reference = (ROOT / "docs/reference.md").read_text()
    signatures = re.findall(r"^\| `(\w+)\((.*?)\)`", reference, re.MULTILINE)
    functions = """
        SELECT DISTINCT proname::text, coalesce(proargnames[:pronargs], '{}') FROM pg_proc
         WHERE pronamespace = 'batchrecon'::regnamespace AND obj_description(oid, 'pg_proc') NOT LIKE 'Internal%'"""
    assert {name: re.findall(r"\w+", arguments) for name, arguments in signatures} == dict(db.execute(functions))


def test_the_reference_names_every_view_setting_and_sqlstate(db):
    db.execute("SELECT batchrecon.clock()")
    names = db.execute("""SELECT viewname FROM pg_views WHERE schemaname = 'batchrecon'
                          UNION SELECT name FROM pg_settings WHERE name LIKE 'batchrecon.%'""")
    codes = re.findall(r"MAKE_SQLSTATE(.*)", (ROOT / "src/errors.h").read_text())
    wanted = {name for (name,) in names} | {"".join(re.findall(r"\w", code)) for code in codes}
    assert wanted <= set(re.findall(r"`([\w.]+)`", (ROOT / "docs/reference.md").read_text()))


@pytest.mark.parametrize("page", map(str, PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

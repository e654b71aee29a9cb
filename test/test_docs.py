"""The manual says what the extension does. RENEW=1 rewrites the output that its pages print: see manual.py."""

import os
import re

import manual
import pytest
from harness import ROOT

PAGES = [path.relative_to(ROOT) for pattern in ("README.md", "docs/*.md") for path in sorted(ROOT.glob(pattern))]


def sql_of(page):
    return "\n".join(block.sql for block in manual.blocks_of((ROOT / page).read_text()))


@pytest.mark.parametrize("page", [str(page) for page in PAGES if sql_of(page)])
def test_page(cluster, database, db, page):
    if re.search(r"^\s*CREATE EXTENSION batchrecon\b", sql_of(page), re.MULTILINE):
        db.execute("DROP SCHEMA batchrecon CASCADE")
    blocks = manual.run(page, cluster.env(database))
    if os.environ.get("RENEW"):
        manual.renew(page, blocks)
    elif outdated := [block for block in blocks if block.is_outdated()]:
        complaints = (f"{page}:{block.line} shows\n{block.shown}but prints\n{block.actual()}" for block in outdated)
        pytest.fail("\n".join(complaints), pytrace=False)


def test_a_page_whose_output_is_wrong_is_caught_and_renewed(cluster, database, tmp_path):
    page = tmp_path / "page.md"
    clock = "<!-- clock: 2026-03-02 09:00 -->\n```sql\nSELECT 1;\nSELECT batchrecon.clock()::date AS day;\n```\n\n"
    error = "```sql\nSELECT 1 / 0;\n```\n\n```text\nERROR:  division by zero\n```\n"
    page.write_text(f"{clock}```text\n2025\n```\n{error}")
    blocks = manual.run(page, cluster.env(database))
    assert [block.is_outdated() for block in blocks] == [False, True, False]

    manual.renew(page, blocks)
    assert page.read_text() == f"{clock}```text\n    day\n------------\n 2026-03-02\n```\n{error}"

    page.write_text("\n```sql\nSELECT 1 / 0;\n```\n")
    with pytest.raises(AssertionError, match="page.md:2: this block failed"):
        manual.run(page, cluster.env(database))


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

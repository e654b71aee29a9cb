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

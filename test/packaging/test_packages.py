"""Each way of shipping the extension, installed from outside the checkout into a private copy of the server."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest
from harness import ROOT, Cluster, Installation

pytestmark = pytest.mark.once

VERSION = re.search(r"default_version = '(.*)'", (ROOT / "batchrecon.control").read_text())[1]

# A user's own shell, where none of this run's settings reach make. Without optimisation, it builds sooner.
SHELL = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "GIT_"))} | {"COPT": "-O0"}


def run(folder, *command):
    subprocess.run(command, cwd=folder, env=SHELL, check=True)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository that holds the working tree as it is now, committed or not."""
    origin = tmp_path_factory.mktemp("origin")
    shutil.copytree(ROOT, origin, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", "build"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qnm", "Everything"]):
        run(origin, *git, *command)
    return origin.as_uri()


def unpack_archive(clone):
    run(clone, "make", "-s", "dist")
    with zipfile.ZipFile(clone / f"dist/batchrecon-{VERSION}.zip") as archive:
        archive.extractall(clone.parent)
    shutil.rmtree(clone)
    tree = clone.parent / f"batchrecon-{VERSION}"
    provided = json.loads((tree / "META.json").read_text())["provides"]["batchrecon"]
    assert (tree / provided["file"]).exists()
    return tree


def install_source(installation, tree):
    installation.make(tree, env=SHELL)
    installation.make(tree, "install", env=SHELL)


def install_package(installation, tree):
    if not installation.config("bindir").startswith("/usr/lib/postgresql/"):
        pytest.skip("the Debian package is for Debian's server")
    run(tree, "make", "-s", "deb")
    (package,) = tree.glob(f"dist/postgresql-{installation.major}-batchrecon_{VERSION}-*.deb")
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert f"postgresql-{installation.major}" in depends
    run(tree, "dpkg-deb", "--extract", package, installation.folder)


@pytest.fixture(scope="module", params=["git", "zip", "deb"])
def shipped(request, url, tmp_path_factory):
    """A source tree, and a cluster with what that tree installed."""
    tree = tmp_path_factory.mktemp(request.param) / "clone"
    run(tree.parent, "git", "clone", "-q", url, tree)
    if request.param == "zip":
        tree = unpack_archive(tree)
    install = install_package if request.param == "deb" else install_source
    with Installation(install=lambda copy: install(copy, tree)) as installation, Cluster(installation) as cluster:
        yield tree, cluster


def test_first_use(shipped):
    tree, cluster = shipped
    if not (tree / "README.md").exists():
        pytest.skip("there is no README")
    script = re.search(r"^```sql\n(.*?)^```", (tree / "README.md").read_text(), re.MULTILINE | re.DOTALL)[1]
    cluster.create_database("first_use", extension="CREATE EXTENSION" not in script)
    psql = ["psql", "-X", "-v", "ON_ERROR_STOP=1"]
    subprocess.run(psql, input=script, text=True, cwd=tree, env=cluster.env("first_use"), check=True)
    with cluster.connect("first_use") as db:
        assert db.execute("TABLE batchrecon.outbox").fetchall()


@pytest.mark.parametrize("shipped", ["git"], indirect=True)
def test_installcheck(shipped):
    tree, cluster = shipped
    cluster.installation.make(tree, "installcheck", env=cluster.env())
    assert {path.name for path in tree.glob("results/*.out")} == {f"{path.stem}.out" for path in tree.glob("sql/*.sql")}


def test_every_file_gives_the_same_version():
    meta = json.loads((ROOT / "META.json").read_text())
    assert meta["version"] == meta["provides"]["batchrecon"]["version"] == VERSION
    assert f"$libdir/batchrecon-{VERSION}'" in (ROOT / f"batchrecon--{VERSION}.control").read_text()
    assert f"\n## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert (ROOT / "debian/changelog").read_text().startswith(f"batchrecon ({VERSION}-")

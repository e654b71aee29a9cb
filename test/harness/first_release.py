"""The real 0.1.0, built from git."""

import fcntl
import subprocess

from harness.installation import ROOT

COMMIT = "5f3ca1f"


def is_in_git():
    """Not in a source archive, nor in a shallow clone."""
    return subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode == 0


def tree(installation):
    """Its source, unpacked beside the build of this tree, where its objects are kept too."""
    folder = installation.build.with_name(f"{installation.build.name}-0.1.0")
    folder.parent.mkdir(exist_ok=True)
    with open(folder.with_name(f"{folder.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "updates").exists():
            folder.mkdir(exist_ok=True)
            archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
            if "--enable-cassert" in installation.config("configure"):
                _always_wait(folder / "src/store/store.c")
    return folder


def _always_wait(store):
    """0.1.0 updates a row without waiting, which a server with assertions aborts on. One session sees no difference."""
    store.write_text(store.read_text().replace("InvalidSnapshot, payment->locked,", "InvalidSnapshot, true,"))


def install(installation):
    """For Installation(install=...). Its install_this_tree() then puts this tree's files on top."""
    installation.make(tree(installation), "install")

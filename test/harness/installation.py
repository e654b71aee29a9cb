"""A private copy of a PostgreSQL installation, with the extension installed into it.

The server finds its libraries and scripts relative to its own executable. So a copy of that
executable, among links to the rest, needs no root and leaves the real installation alone.
"""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from harness import sanitizers
from harness.scratch import scratch_folder

ROOT = Path(__file__).resolve().parents[2]


class Installation:
    def __init__(self, pg_config=None, install=None):
        """install(installation) puts the extension under installation.folder. By default it builds this tree."""
        name = pg_config or os.environ.get("PG_CONFIG", "pg_config")
        self.pg_config = os.path.abspath(shutil.which(name) or name)
        self.major = int(self.config("version").split()[1].split(".")[0])
        flavour = "-sanitized" if sanitizers.SANITIZED else os.environ.get("BUILD_FLAVOUR", "")
        self.build = ROOT / "build" / f"pg{self.major}{flavour}"
        self._install = install or Installation.install_this_tree

    def config(self, name):
        return subprocess.check_output([self.pg_config, f"--{name}"], text=True).strip()

    def staged(self, name):
        """Where the copy keeps one of pg_config's folders."""
        return self.folder / self.config(name).lstrip("/")

    def __enter__(self):
        self.folder = scratch_folder()
        # The server's account must be able to read all of it.
        umask = os.umask(0o022)
        try:
            self._install(self)
            self._mirror_server()
            self._borrow_pgtap()
        except BaseException:
            self.__exit__()
            raise
        finally:
            os.umask(umask)
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)

    def make(self, tree, *args, env=None):
        """Runs make in a source tree, against this server and with this copy as DESTDIR."""
        env = {**(env or os.environ), "MAKEFLAGS": ""}
        # A compiler that came with the server stands beside it.
        env["PATH"] += f":{self.config('bindir')}"
        if sanitizers.SANITIZED:
            env["COPT"] = f"{env.get('COPT', '')} {sanitizers.COMPILER_FLAGS}"
        command = ["make", "-s", f"-j{os.cpu_count()}", f"PG_CONFIG={self.pg_config}", f"DESTDIR={self.folder}"]
        if not shutil.which(self.config("cc").split()[0], path=env["PATH"]):
            command.append("CC=gcc")
        subprocess.run([*command, *args], cwd=tree, env=env, check=True)

    def install_this_tree(self):
        self.build.mkdir(parents=True, exist_ok=True)
        with open(self.build / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            _copy_sources(self.build)
            self.make(self.build, "install")

    def _mirror_server(self):
        self.bindir = self.staged("bindir")
        self.bindir.mkdir(parents=True)
        for program in ("postgres", "initdb", "pg_ctl", "pg_upgrade"):
            shutil.copy(Path(self.config("bindir")) / program, self.bindir)
        self._repoint(self.bindir / "postgres")
        for name in ("bindir", "pkglibdir", "sharedir"):
            _link_missing(Path(self.config(name)), self.staged(name))

    def _repoint(self, program):
        """A conda build has its folders written into it, padded so that they can be written again."""
        image = program.read_bytes()
        for name in ("pkglibdir", "sharedir"):
            staged = bytes(self.staged(name)) + b"\0"
            image = image.replace(self.config(name).encode().ljust(len(staged), b"\0"), staged)
        program.write_bytes(image)

    def _borrow_pgtap(self):
        """pgTAP is plain SQL, so the copy that Debian packaged for one server serves the others."""
        extensions = self.staged("sharedir") / "extension"
        control = max(Path("/usr/share/postgresql").glob("*/extension/pgtap.control"), default=None)
        if control and not (extensions / control.name).exists():
            for file in control.parent.glob("pgtap*"):
                (extensions / file.name).symlink_to(file)


def _copy_sources(build):
    """Each server version builds in a folder of its own. Times are kept, so make redoes only what changed."""
    for pattern in ("*.[ch]", "*.sql"):
        for stale in build.rglob(pattern):
            stale.unlink()
    for name in ("src", "updates", "proxy"):
        shutil.copytree(ROOT / name, build / name, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.[od]"))
    for file in (ROOT / "Makefile", *ROOT.glob("*.control")):
        shutil.copy2(file, build)


def _link_missing(source, target):
    """Leaves out a batchrecon that the real installation has, so that it cannot stand in for the one under test."""
    for entry in source.iterdir():
        link = target / entry.name
        if link.is_dir():
            _link_missing(entry, link)
        elif not link.exists() and not entry.name.startswith("batchrecon"):
            link.symlink_to(entry)

"""A private copy of a PostgreSQL installation, with the extension installed into it.

The server finds its libraries and scripts relative to its own executable. So a copy of that
executable, among links to the rest, needs no root and leaves the real installation alone.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def scratch_folder():
    """A temporary folder that the server's account can enter."""
    folder = Path(tempfile.mkdtemp(prefix="batchrecon-"))
    folder.chmod(0o755)
    return folder


class Installation:
    def __init__(self, pg_config=None):
        self.pg_config = shutil.which(pg_config or os.environ.get("PG_CONFIG", "pg_config"))
        self.major = int(self.config("version").split()[1].split(".")[0])

    def config(self, name):
        return subprocess.check_output([self.pg_config, f"--{name}"], text=True).strip()

    def staged(self, name):
        """Where the copy keeps one of pg_config's folders."""
        return self.folder / self.config(name).lstrip("/")

    def __enter__(self):
        self.folder = scratch_folder()
        try:
            self._install_extension()
            self._mirror_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)

    def _install_extension(self):
        build = ROOT / "build" / f"pg{self.major}{os.environ.get('BUILD_FLAVOUR', '')}"
        _copy_sources(build)
        # A compiler that came with the server stands beside it.
        env = {**os.environ, "PATH": f"{os.environ['PATH']}:{self.config('bindir')}", "MAKEFLAGS": ""}
        command = ["make", "-s", f"-j{os.cpu_count()}", "-C", build, "install"]
        command += [f"PG_CONFIG={self.pg_config}", f"DESTDIR={self.folder}"]
        if not shutil.which(self.config("cc").split()[0], path=env["PATH"]):
            command.append("CC=gcc")
        subprocess.run(command, env=env, check=True, umask=0o022)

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


def _copy_sources(build):
    """Each server version builds in a folder of its own. Times are kept, so make redoes only what changed."""
    for pattern in ("*.[ch]", "*.sql"):
        for stale in build.rglob(pattern):
            stale.unlink()
    shutil.copytree(ROOT / "src", build / "src", dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.[od]"))
    for name in ("Makefile", "batchrecon.control"):
        shutil.copy2(ROOT / name, build)


def _link_missing(source, target):
    for entry in source.iterdir():
        link = target / entry.name
        if link.is_dir():
            _link_missing(entry, link)
        elif not link.exists():
            link.symlink_to(entry)

"""Temporary folders that do not outlive the tests, however those end.

Run as a program, this is the janitor. It reads folders from its input until that closes, as it does
even when the tests are killed, then stops the servers in those that are left, and removes them.
"""

import functools
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def scratch_folder():
    """A temporary folder that the server's account can enter."""
    folder = Path(tempfile.mkdtemp(prefix="batchrecon-", dir=_parent()))
    print(folder, file=_janitor().stdin, flush=True)
    folder.chmod(0o755)
    return folder


def _parent():
    """TMPDIR, unless it is closed to the server's account or too long for a socket's path."""
    parent = Path(tempfile.gettempdir()).resolve()
    closed = os.geteuid() == 0 and not all(step.stat().st_mode & stat.S_IXOTH for step in (parent, *parent.parents))
    return "/tmp" if closed or len(bytes(parent)) > 60 else parent


@functools.cache
def _janitor():
    command = [sys.executable, "-I", __file__]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, cwd="/", start_new_session=True
    )


def _stop_server(pid_file):
    """A postmaster works in its data folder, which tells it from a process that has reused its id."""
    with suppress(OSError, ValueError):
        pid = int(pid_file.read_text().partition("\n")[0])
        for _ in range(300):
            if not Path(f"/proc/{pid}/cwd").samefile(pid_file.parent):
                return
            os.kill(pid, signal.SIGQUIT)
            time.sleep(0.1)


if __name__ == "__main__":
    for folder in map(Path, reversed(sys.stdin.read().splitlines())):
        for pid_file in folder.glob("*/postmaster.pid"):
            _stop_server(pid_file)
        shutil.rmtree(folder, ignore_errors=True)

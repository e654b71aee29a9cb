"""With SANITIZE=1, the extension is built, and the server run, under ASan and UBSan, with our assertions on."""

import functools
import os
import subprocess

from harness.scratch import scratch_folder

SANITIZED = bool(os.environ.get("SANITIZE"))
COMPILER_FLAGS = "-O1 -DUSE_ASSERT_CHECKING -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"


@functools.cache
def _reports():
    folder = scratch_folder()
    folder.chmod(0o1777)
    return folder


def _preloads():
    """The server is not instrumented, so ASan's runtime is loaded ahead of it, with an empty library that starts it.

    Left to start at the first malloc(), it does so inside setlocale's lock, and the server hangs.
    """
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    starter = scratch_folder() / "starter.so"
    command = ["gcc", "-shared", "-fPIC", "-fsanitize=address", "-Wl,-z,initfirst", "-xc", os.devnull, "-o", starter]
    subprocess.run(command, check=True, umask=0o022)
    return f"{runtime}:{starter}"


@functools.cache
def server_environment():
    if not SANITIZED:
        return {}
    options = f"log_path={_reports()}/report:abort_on_error=1"
    return {
        "LD_PRELOAD": _preloads(),
        # The server frees nothing at exit, and measures its stack by the addresses of variables.
        "ASAN_OPTIONS": f"{options}:detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=16",
        "UBSAN_OPTIONS": f"{options}:print_stacktrace=1",
    }


def take_reports():
    """What any server has reported since the last call. A test that expects crashes would not notice."""
    text = ""
    for report in _reports().iterdir() if SANITIZED else ():
        text += report.read_text(errors="replace")
        report.unlink()
    return text

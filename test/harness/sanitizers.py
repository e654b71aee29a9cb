"""With SANITIZE=1, the extension is built, and the server run, under ASan and UBSan, with our assertions on."""

import functools
import os
import re
import subprocess

from harness.scratch import scratch_folder

SANITIZED = bool(os.environ.get("SANITIZE"))
COMPILER_FLAGS = "-O1 -DUSE_ASSERT_CHECKING -fsanitize=address,undefined -fno-sanitize-recover=all"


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
    return {
        "LD_PRELOAD": _preloads(),
        # The server frees nothing at exit, and measures its stack by the addresses of variables.
        "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=16",
        "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1",
    }


def first_report(log):
    """What a sanitizer or an assertion left in a server's log, if anything."""
    text = log.read_text(errors="replace") if log.exists() else ""
    found = re.search(r"^(==\d+==ERROR: |\S+: runtime error: |TRAP: ).*(\n.*){0,40}", text, re.MULTILINE)
    return found and found[0]

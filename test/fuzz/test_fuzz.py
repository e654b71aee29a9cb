"""A short run of each fuzzer. test/fuzz/run makes a long one."""

import shutil
import subprocess

import pytest
from harness import ROOT

PARSERS = sorted(path.stem.removeprefix("fuzz_") for path in (ROOT / "test/fuzz").glob("fuzz_*.c"))


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
@pytest.mark.parametrize("parser", PARSERS)
def test_fuzz(parser):
    command = [ROOT / "test/fuzz/run", parser, "1", "-seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "\nDone " in done.stderr, done.stderr[-3000:]

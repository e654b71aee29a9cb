"""A short run of each fuzzer. test/fuzz/run makes a long one."""

import shutil
import subprocess

import pytest
from harness import ROOT


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
@pytest.mark.parametrize("parser", ["csv", "amount", "date"])
def test_fuzz(parser):
    command = [ROOT / "test/fuzz/run", parser, "2", "-seed=1"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "\nDone " in done.stderr, done.stderr[-3000:]

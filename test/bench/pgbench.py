"""Runs a script in many sessions at once."""

import subprocess
import tempfile
from pathlib import Path


def latencies(cluster, database, script, clients, seconds):
    """Of every run of the script, in seconds, but for each session's first, which fills its caches."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.sql").write_text(script)
        options = ["-n", "-M", "prepared", "-c", str(clients), "-j", str(min(clients, 2)), "-T", str(seconds), "-l"]
        command = ["pgbench", *options, "-f", "script.sql"]
        subprocess.run(command, cwd=folder, env=cluster.env(database), check=True, capture_output=True)
        lines = [line for log in Path(folder).glob("pgbench_log.*") for line in log.read_text().splitlines()]
        return [int(line.split()[2]) / 1e6 for line in lines if int(line.split()[1]) > 1]

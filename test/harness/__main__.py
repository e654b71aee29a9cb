"""python -m harness COMMAND...: runs a command against a throwaway cluster that has the extension."""

import signal
import subprocess
import sys

from harness import Cluster, Installation

# Leave through the with blocks, which remove the cluster. Ctrl-C is the command's to handle.
for ending in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(ending, lambda number, _: sys.exit(128 + number))

with Installation() as installation, Cluster(installation) as cluster:
    cluster.create_database("batchrecon")
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(sys.argv[1:], env=cluster.env("batchrecon")))

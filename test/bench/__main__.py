"""python -m bench [SUBJECT...] [--scale S]: times batchrecon beside its peers, and prints the ratios.

Each bench_SUBJECT.py has run(cluster, scale), which checks that both sides gave the same answer and
yields (label, ours, peer), in seconds unless a unit follows. With no peer, the figure stands alone.
"""

import argparse
import importlib
from pathlib import Path

from harness import Cluster, Installation

SUBJECTS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))

# The server as anyone would size it for a small machine. Commits are durable.
SETTINGS = {"fsync": "on", "shared_buffers": "4GB", "max_wal_size": "20GB", "checkpoint_timeout": "30min"}


def figure(value, unit):
    if unit:
        return f"{value:,.0f} {unit}"
    scale, name = next((s, n) for s, n in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if value >= s or n == "µs")
    return f"{value / scale:.3g} {name}"


def show(label, ours, peer=None, unit=None):
    beside = f"{figure(peer, unit):>12} {peer / ours:8.2f}x" if peer else ""
    print(f"{label:<72} {figure(ours, unit):>12} {beside}", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("subjects", nargs="*", help=f"any of: {', '.join(SUBJECTS)}")
parser.add_argument("--scale", type=float, default=1.0, help="multiplies the large sizes")
arguments = parser.parse_args()

print(f"{'':<72} {'batchrecon':>12} {'peer':>12} {'peer/ours':>9}")
with Installation() as installation:
    for subject in arguments.subjects or SUBJECTS:
        with Cluster(installation, **SETTINGS) as cluster:
            for row in importlib.import_module(f"bench.bench_{subject}").run(cluster, arguments.scale):
                show(*row)

"""python -m simulator: runs the simulator on a throwaway cluster."""

import argparse
import sys

from harness import Cluster, Installation

from simulator import STEPS_PER_SEED, prepare, simulate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
options = parser.parse_args()
seeds = range(options.seed, options.seed + max(1, options.steps // STEPS_PER_SEED))

with Installation() as installation, Cluster(installation) as cluster:
    cluster.create_database("simulator")
    with cluster.connect("simulator") as db:
        prepare(db)
        try:
            for seed in seeds:
                simulate(db, seed)
        except AssertionError as error:
            sys.exit(str(error))
print(f"{len(seeds) * STEPS_PER_SEED:,} steps, seeds {seeds[0]} to {seeds[-1]}: every promise held")

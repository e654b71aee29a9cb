"""python -m simulator.mutants [--search] [WORD...]: takes out one rule at a time, in a copy of the source.

The simulator must then fail, on a seed that passes with the rule in place. Each mutant starts with the seed
that is recorded for it in seeds.json, and goes on with others. Words choose the rules whose titles have them.
"""

import argparse
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

from harness import Cluster, Installation
from harness.scratch import scratch_folder

from simulator import prepare, simulate
from simulator.rules import RULES

SEEDS = Path(__file__).parent / "seeds.json"
DATABASE = "simulator"


def first_failure(cluster, seeds):
    """The seed and the verdict, or None. A new connection loads the library anew."""
    with cluster.connect(DATABASE) as db:
        prepare(db)
        for seed in seeds:
            try:
                simulate(db, seed)
            except AssertionError as error:
                return seed, str(error).splitlines()[-1]
    return None


def install_scripts(cluster):
    cluster.installation.make(cluster.installation.build, "install")
    with cluster.connect() as db:
        db.execute(f"DROP DATABASE IF EXISTS {DATABASE} WITH (FORCE)")
    cluster.create_database(DATABASE)


def install_library(cluster):
    """Compiles only what has changed, and links."""
    cluster.installation.make(cluster.installation.build, "install-lib")


@contextmanager
def taken_out(cluster, name, rule, stand_in):
    path = cluster.installation.build / "src" / name
    source = path.read_text()
    path.write_text(source.replace(rule, stand_in))
    (install_scripts if path.suffix == ".sql" else install_library)(cluster)
    yield
    path.write_text(source)
    if path.suffix == ".sql":
        install_scripts(cluster)


def is_in_the_source(installation, name, rule, _):
    path = installation.build / "src" / name
    return path.exists() and path.read_text().count(rule) == 1


def run(cluster, titles, seeds, tries):
    """Updates seeds, and returns how many mutants went unnoticed."""
    survivors = 0
    for title in titles:
        failure, verdict = None, "NOT FOUND: the source does not have this rule's text exactly once"
        if is_in_the_source(cluster.installation, *RULES[title]):
            with taken_out(cluster, *RULES[title]):
                failure = first_failure(cluster, dict.fromkeys([seeds.get(title, 0), *range(tries)]))
            verdict = "SURVIVED"
        if failure:
            seeds[title], verdict = failure
        survivors += not failure
        print(f"{title:52} {verdict}", flush=True)

    install_library(cluster)
    if failure := first_failure(cluster, sorted({seeds[title] for title in titles if title in seeds})):
        sys.exit(f"The simulator fails with every rule in place: {failure[1]}")
    return survivors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--search", action="store_true", help="try more seeds, and record those that fail")
    parser.add_argument("--seeds", type=int, help="how many to try for each mutant")
    parser.add_argument("words", nargs="*", default=[""])
    options = parser.parse_args()
    titles = [title for title in RULES if any(word in title for word in options.words)]
    seeds = json.loads(SEEDS.read_text())

    os.environ["COPT"] = "-O0 -g0 -w"
    installation = Installation()
    installation.build = scratch_folder()
    with installation, Cluster(installation) as cluster:
        cluster.create_database(DATABASE)
        survivors = run(cluster, titles, seeds, tries=options.seeds or (500 if options.search else 50))

    if options.search:
        SEEDS.write_text(json.dumps({title: seeds[title] for title in RULES if title in seeds}, indent=2) + "\n")
    print(f"{len(titles) - survivors} passed, {survivors} failed")
    return survivors


if __name__ == "__main__":
    sys.exit(main())

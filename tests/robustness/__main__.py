"""`./dev robustness`: runs the checks, prints what they measured, and fails if any does."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.robustness.damage import check_damage
from tests.robustness.extremes import check_extremes
from tests.robustness.memory import check_memory
from tests.robustness.oracles import (
    check_random_graphs,
    check_random_shaders,
    check_random_subgroups,
)
from tests.robustness.program import Program
from tests.robustness.scaling import check_scaling
from tests.robustness.soak import check_soak

#: Each with its usual number of cases.
CHECKS = {
    "damage": (check_damage, 1_000),
    "extremes": (check_extremes, 2_000),
    "memory": (check_memory, 2_000),
    "soak": (check_soak, 0),
    "scaling": (check_scaling, 0),
    "graphs": (check_random_graphs, 20_000),
    "shaders": (check_random_shaders, 5_000),
    "subgroups": (check_random_subgroups, 1_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev robustness")
    parser.add_argument("checks", nargs="*", choices=list(CHECKS), help="default: all")
    parser.add_argument("--cases", type=int, help="for each seeded check and format")
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.checks or CHECKS:
            check, cases = CHECKS[name]
            seeds = range(options.seed, options.seed + (options.cases or cases))
            if not check(Program(Path(folder), options.jobs), seeds):
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()

"""Runs a conformance suite on Sennit, and prints the passes for each operator."""

import argparse
import os
import random
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.conformance import onnx_nodes, tosa_batches
from tests.conformance.report import Outcome, Progress, format_table
from tests.conformance.suite import FOLDER, Batch, Case, FailedError, Saving, Sennit, Suite
from tools import aarch64
from tools.devices import add_device_option, open_device
from tools.oracles import GPU_ASSISTED

SUITES: dict[str, Suite] = {"tosa": tosa_batches, "onnx": onnx_nodes}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="tosa")
    add_device_option(parser)
    parser.add_argument(
        "--saved",
        choices=["host", *aarch64.CORES],
        help="save each model for this target, and run it by sennit-run: for Arm under qemu",
    )
    parser.add_argument("--disable", default="", metavar="NAMES", help="as for `sennit run`")
    parser.add_argument(
        "--gpu-assisted", action="store_true", help="have the validation layer watch each shader"
    )
    parser.add_argument("--whole", action="store_true", help="also the costly tests")
    parser.add_argument("--operators", nargs="+", type=str.upper, metavar="NAME")
    parser.add_argument("--match", default="", metavar="TEXT", help="only tests named with this")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="only N small tests of each operator and kind"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the sample; default: 0")
    parser.add_argument(
        "--resume", action="store_true", help="keep the passes of earlier runs on this device"
    )
    options = parser.parse_args()
    if options.saved and options.device != "cpu":
        parser.error("--saved needs --device cpu")
    if options.sample is not None and options.sample < 1:
        parser.error("--sample must be at least 1")
    return options


def choose_batches(batches: Sequence[Batch], options: argparse.Namespace) -> list[Batch]:
    known = {batch.operator for batch in batches}
    if unknown := set(options.operators or []) - known:
        sys.exit(f"The suite has no {', '.join(sorted(unknown))}: only {', '.join(sorted(known))}")
    chosen = [batch for batch in batches if batch.operator in (options.operators or known)]
    if options.sample is None:
        return chosen
    random.Random(options.seed).shuffle(chosen)
    by_kind = {(batch.operator, batch.kind): batch for batch in chosen if batch.is_small}
    return [by_kind[key] for key in sorted(by_kind)]


def choose_cases(batch: Batch, options: argparse.Namespace) -> list[Case]:
    cases = [case for case in batch.cases(options.whole) if options.match in case.name]
    if options.device == "swiftshader":
        cases = [case for case in cases if case.has_plain_types]
    random.Random(options.seed).shuffle(cases)
    return cases[: options.sample]


def find_failure(case: Case, sennit: Sennit) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            case.check(sennit, Path(scratch))
        except FailedError as error:
            return str(error)
    return None


class Passes:
    """The tests that passed when they last ran, as an empty file for each."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def __contains__(self, name: str) -> bool:
        return (self.folder / name).exists()

    def record(self, name: str, has_passed: bool) -> None:
        if has_passed:
            (self.folder / name).touch()
        else:
            (self.folder / name).unlink(missing_ok=True)


def open_saving(binary: Path, target: str) -> Saving:
    if target == "host":
        return Saving(target, [str(binary.with_name("sennit-run"))])
    return Saving(target, aarch64.runner(target))


def run(batches: list[Batch], options: argparse.Namespace, passes: Passes) -> list[Outcome]:
    binary = Path(os.environ["SENNIT_BINARY"])
    device = open_device(binary, options.device, validated=True)
    if options.gpu_assisted:
        os.environ.update(GPU_ASSISTED)
    saving = open_saving(binary, options.saved) if options.saved else None
    progress = Progress(len(batches))
    outcomes: dict[str, Outcome] = {}
    for index, batch in enumerate(batches):
        progress.show(index, batch.operator)
        cases = [case for case in choose_cases(batch, options) if case.name not in outcomes]
        with tempfile.TemporaryDirectory() as kernels:
            sennit = Sennit(binary, device.id, Path(kernels), saving, options.disable)
            for case in cases:
                is_kept = options.resume and case.name in passes
                failure = None if is_kept else find_failure(case, sennit)
                outcomes[case.name] = Outcome(batch.operator, case.column, failure)
                passes.record(case.name, failure is None)
                progress.count(case.name, failure)
                progress.show(index, batch.operator)
    progress.finish()
    return list(outcomes.values())


def main() -> None:
    options = parse_options()
    suite = SUITES[options.suite]
    place = f"saved-{options.saved}" if options.saved else options.device + options.disable
    passes = Passes(FOLDER / "passes" / options.suite / place)
    outcomes = run(choose_batches(suite.batches(), options), options, passes)
    if not outcomes:
        sys.exit("No test matches.")
    print(format_table(outcomes, suite.COLUMNS))
    if failures := sum(outcome.failure is not None for outcome in outcomes):
        sys.exit(f"{failures} of {len(outcomes)} tests failed. `--resume` runs only those again.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)

"""What one optimization is worth: Sennit against itself with that pass switched off.

The effect may be a few percent, and a shared machine drifts by more from one second to the next.
So both forms live in one process, and take turns run by run.
"""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from bench.agreement import TOLERANCE, worst_error
from bench.catalog import load_arrays
from bench.contenders import Case, Sennit
from bench.process import SENNIT, input_options, run_process
from bench.report import Row, case_cells, megabytes, milliseconds, table

LEAST_PAIRS = 4


@dataclass
class Duel:
    case: Case
    #: Pairs of neighbouring runs, in ms.
    with_pass: list[float] = field(default_factory=list)
    without_pass: list[float] = field(default_factory=list)


def open_model(case: Case, disabled: list[str]) -> Callable[[], list[Any]]:
    """A function that runs the model into the same arrays each time."""
    sys.path.insert(0, str(SENNIT.parents[1] / "python"))
    import sennit

    model = sennit.compile(
        case.model.file,
        device=case.device.id,
        threads=case.threads,
        precision=None if case.precision == case.model.element else case.precision,
        target=case.target,
        disable=disabled,
    )
    names = [tensor.name for tensor in model.inputs]
    inputs = dict(zip(names, load_arrays(case.model.folder, "input"), strict=True))
    outputs = model.run(inputs)
    return lambda: list(model.run(inputs, out=outputs).values())


def add_round(duel: Duel, name: str, seconds: float) -> None:
    """Compiles both anew, since where their memory happens to lie matters too."""
    case = duel.case
    full, reduced = open_model(case, []), open_model(case, [name])
    error = worst_error(reduced(), full(), detector=case.model.detector)
    if case.precision == "f32" and not error <= TOLERANCE:
        sys.exit(f"Without {name}, the outputs of {case.model.name} change by {error:.1e}.")
    end = time.perf_counter() + 2 * seconds
    enough = len(duel.with_pass) + LEAST_PAIRS
    while time.perf_counter() < end or len(duel.with_pass) < enough:
        for run, times in (full, duel.with_pass), (reduced, duel.without_pass):
            start = time.perf_counter()
            run()
            times.append((time.perf_counter() - start) * 1e3)


def run_duels(cases: Sequence[Case], name: str, rounds: int, seconds: float) -> list[Duel]:
    duels = [Duel(case) for case in cases]
    for duel in tqdm(duels * rounds, unit="round", leave=False, disable=None):
        add_round(duel, name, seconds)
    return duels


def gain_row(duel: Duel) -> Row:
    pairs = zip(duel.with_pass, duel.without_pass, strict=True)
    low, median, high = statistics.quantiles(reduced / full - 1 for full, reduced in pairs)
    return {
        **case_cells(duel.case),
        "Pairs": str(len(duel.with_pass)),
        "With": milliseconds(statistics.median(duel.with_pass)),
        "Without": milliseconds(statistics.median(duel.without_pass)),
        "Gain": f"{median:+.1%}",
        "Quartiles": f"{low:+.1%} to {high:+.1%}",
    }


def explain(sennit: Sennit, case: Case) -> dict[str, Any]:
    command = [*sennit.command("explain", case), *input_options(case.model), "--json"]
    return run_process(command).report()


def plan_row(case: Case, name: str) -> Row:
    plan, plain = explain(Sennit(), case), explain(Sennit(name), case)
    return {
        **case_cells(case),
        "Copies": str(len(plan["copies"])),
        "Copies without": str(len(plain["copies"])),
        "Stored twice": megabytes(plan["duplicated_bytes"], 1),
        "Arena": megabytes(plan["arena_bytes"], 1),
        "Over peak live": f"{plan['arena_bytes'] / plan['peak_live_bytes']:.3f}",
        "Over arena without": f"{plan['arena_bytes'] / plain['arena_bytes']:.3f}",
    }


def ablation(duels: Sequence[Duel], name: str) -> list[str]:
    """The paragraphs that report on the pass."""
    return [
        f"Median latency in ms with and without `{name}`, and the gain in speed.",
        table([gain_row(duel) for duel in duels]),
        "The plans, with sizes in MB.",
        table([plan_row(duel.case, name) for duel in duels]),
    ]

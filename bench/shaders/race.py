"""Times the example shaders on Sennit, on lavapipe and as C++ loops, and compares their results."""

import itertools
import os
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench import report
from bench.catalog import load_arrays
from bench.dispatch import Array, Dispatch, push_bytes, run_on_driver, sennit_arguments
from bench.process import SENNIT, run_process
from bench.race import SENNIT_NAME, Ratio
from bench.shader_cases import Case
from tools.build import open_toolchain
from tools.oracles import driver_variables

DRIVER_NAME = "lavapipe"
LOOPS_NAME = "C++"
PEERS = (DRIVER_NAME, LOOPS_NAME)
CAPTION = (
    "Compute shaders: median latency in ms, and Sennit's speed-up with its range over the rounds.\n"
    "The C++ loops are built with -O3 -march=native."
)


@dataclass(frozen=True)
class Turn:
    dispatch: Dispatch
    threads: int
    seconds: float
    target: str
    folder: Path


type Timed = tuple[float, list[Array]]


def time_sennit(turn: Turn) -> Timed:
    options = [f"--threads={turn.threads}", f"--seconds={turn.seconds}", f"--target={turn.target}"]
    arguments = sennit_arguments(turn.dispatch, turn.folder)
    finished = run_process([SENNIT, "bench", *arguments, *options, "--json", "-o", turn.folder])
    return finished.report()["median_ms"], load_arrays(turn.folder, "output")


def time_driver(turn: Turn) -> Timed:
    run = run_on_driver(turn.dispatch, turn.folder, turn.seconds, turn.threads)
    return run.report["median_ms"], run.outputs


def time_loops(turn: Turn) -> Timed:
    dispatch, push = turn.dispatch, turn.folder / "push.npy"
    np.save(push, np.frombuffer(push_bytes(dispatch), np.uint8))
    files = {number: turn.folder / f"{number}.npy" for number in sorted(dispatch.bindings)}
    for number, file in files.items():
        np.save(file, dispatch.bindings[number].data)
    options = [dispatch.shader.stem, str(turn.threads), str(turn.seconds)]
    finished = run_process([SENNIT.with_name("shader_loops"), *options, push, *files.values()])
    return float(finished.printed), [np.load(files[number]) for number in dispatch.outputs]


CONTENDERS: dict[str, Callable[[Turn], Timed]] = {
    SENNIT_NAME: time_sennit,
    DRIVER_NAME: time_driver,
    LOOPS_NAME: time_loops,
}


@dataclass
class ShaderRace:
    shader: str
    threads: int
    #: For each contender, one time a round.
    samples: dict[str, list[float]] = field(default_factory=dict)
    #: The contenders whose results are not the driver's.
    wrong: list[str] = field(default_factory=list)

    def speedup_over(self, name: str) -> Ratio:
        rounds = zip(self.samples[name], self.samples[SENNIT_NAME], strict=True)
        ratios = sorted(other / own for other, own in rounds)
        return Ratio(statistics.median(ratios), ratios[0], ratios[-1])


def run_race(case: Case, threads: int, rounds: int, seconds: float, target: str) -> ShaderRace:
    race, dispatch = ShaderRace(case.name, threads), case.dispatch()
    outputs: dict[str, list[Array]] = {}
    for index in range(rounds):
        for name in reversed(CONTENDERS) if index % 2 else CONTENDERS:
            with tempfile.TemporaryDirectory() as folder:
                turn = Turn(dispatch, threads, seconds, target, Path(folder))
                milliseconds, outputs[name] = CONTENDERS[name](turn)
            race.samples.setdefault(name, []).append(milliseconds)
    for name, arrays in outputs.items():
        if not all(itertools.starmap(case.agrees, zip(arrays, outputs[DRIVER_NAME], strict=True))):
            race.wrong.append(name)
    return race


def run_shader_races(
    cases: Sequence[Case], threads: Sequence[int], rounds: int, seconds: float, target: str
) -> list[ShaderRace]:
    os.environ.update(driver_variables())
    # The driver's side compiles with the toolchain's glslang.
    os.environ["PATH"] += f"{os.pathsep}{open_toolchain().prefix / 'bin'}"
    wanted = tqdm(list(itertools.product(threads, cases)), unit="shader", leave=False, disable=None)
    return [run_race(case, count, rounds, seconds, target) for count, case in wanted]


def shader_row(race: ShaderRace) -> report.Row:
    times = {name: statistics.median(race.samples[name]) for name in CONTENDERS}
    return {
        "Shader": race.shader,
        "Threads": str(race.threads),
        **{name: report.milliseconds(time) for name, time in times.items()},
        **{f"Over {name}": report.ratio(race.speedup_over(name)) for name in PEERS},
    }


def mean_row(races: Sequence[ShaderRace]) -> report.Row:
    def mean(name: str) -> float:
        return statistics.geometric_mean(race.speedup_over(name).median for race in races)

    return {
        "Shader": "geometric mean",
        "Threads": str(races[0].threads),
        **dict.fromkeys(CONTENDERS, ""),
        **{f"Over {name}": f"{mean(name):.2f}" for name in PEERS},
    }


def shader_comparison(races: Sequence[ShaderRace]) -> list[str]:
    """The paragraphs of the report."""
    rows: list[report.Row] = []
    for _, group in itertools.groupby(races, lambda race: race.threads):
        same_threads = list(group)
        rows += [*map(shader_row, same_threads), mean_row(same_threads)]
    problems = [
        f"- {name} on {race.shader} (threads: {race.threads}): its results are not {DRIVER_NAME}'s"
        for race in races
        for name in race.wrong
    ]
    return [CAPTION, report.table(rows), "\n".join(problems)]

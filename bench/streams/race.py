"""Runs each job on both runtimes in turn, each time in a process of its own."""

import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import report
from bench.agreement import Array, worst_error
from bench.clients.common import python_variables
from bench.process import run_process
from bench.race import Ratio
from bench.streams.catalog import ENTRIES, MODELS, MOST_QUANTIZATION_ERROR, PEER, SENNIT, Entry
from tools.cache import digest, ensure_folder
from tools.environment import Environment

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Outcome:
    first_ms: float
    rest_ms: float
    peak_bytes: int
    results: list[Array]


def open_environment(name: str) -> Environment:
    return Environment(name, HERE / ("environment.yml" if name == "streams" else f"{name}.yml"))


def ensure_export(name: str) -> None:
    tools = "builder" if name in ("smollm2-int4", "minilm") else "optimum"
    recipe = digest((HERE / file).read_bytes() for file in ("export.py", f"{tools}.yml"))
    ensure_folder(
        MODELS / name,
        lambda folder: open_environment(tools).run(
            "python", "-m", "bench.streams.export", name, folder
        ),
        recipe,
    )


def run_job(job: str, runtime: str, threads: int) -> Outcome:
    entry = ENTRIES.get(job, Entry())
    for name in entry.exports:
        ensure_export(name)
    python = open_environment(entry.environment).prefix / "bin" / "python"
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        command = [str(python), "-m", "bench.streams.jobs", job, runtime, str(threads), file.name]
        finished = run_process(command, python_variables())
        with np.load(file.name) as saved:
            results = list(saved.values())
    return Outcome(**finished.report(), peak_bytes=finished.peak_bytes, results=results)


def judge(job: str, threads: int, own: Outcome, peer: Outcome) -> tuple[str, bool]:
    """The error as the table shows it, and whether it is small enough.

    Where activations are quantized in the run, one rounding that differs moves all after it. So a
    quantized model is held to its original, as closely as ONNX Runtime comes to that.
    """
    entry = ENTRIES[job]
    if entry.stand_in is not None:
        # Even their loudness differs between ONNX Runtime's own levels of optimization.
        if not all(0 < np.std(result) < np.inf for result in own.results):
            return "silent, or not finite", False
        own, peer = (run_job(entry.stand_in, runtime, threads) for runtime in (SENNIT, PEER))
    if entry.original is None:
        error = worst_error(own.results, peer.results, detector=False)
        return report.relative_error(error), error <= entry.tolerance
    exact = run_job(entry.original, PEER, threads).results
    errors = [
        statistics.mean(
            worst_error([got], [wanted], detector=False)
            for got, wanted in zip(each.results, exact, strict=True)
        )
        for each in (own, peer)
    ]
    return " / ".join(f"{error:.3f}" for error in errors), errors[
        0
    ] <= MOST_QUANTIZATION_ERROR * errors[1]


def race_job(job: str, threads: int, rounds: int) -> tuple[report.Row, bool]:
    """A row of the table, and whether Sennit's results are right."""
    # This fills the disk cache.
    run_job(job, SENNIT, threads)
    pairs = [[run_job(job, runtime, threads) for runtime in (SENNIT, PEER)] for _ in range(rounds)]
    ratios = [peer.rest_ms / own.rest_ms for own, peer in pairs]
    error, is_right = judge(job, threads, *pairs[-1])

    def medians(field: str) -> Sequence[float]:
        return [statistics.median(getattr(pair[side], field) for pair in pairs) for side in (0, 1)]

    calls = len(pairs[0][0].results) - 1
    row = {
        "Job": job,
        "Threads": str(threads),
        "A call": " / ".join(report.milliseconds(total / calls) for total in medians("rest_ms")),
        "Speed-up": report.ratio(Ratio(statistics.median(ratios), min(ratios), max(ratios))),
        "First result": " / ".join(map(report.milliseconds, medians("first_ms"))),
        "Peak MB": " / ".join(map(report.megabytes, medians("peak_bytes"))),
        "Error": error,
    }
    return row, is_right

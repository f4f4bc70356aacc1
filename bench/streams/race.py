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
from bench.streams.catalog import (
    ENTRIES,
    MODELS,
    MOST_QUANTIZATION_ERROR,
    MOST_SPREAD,
    PEER,
    SENNIT,
    Entry,
)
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


def compare_errors(
    reference: Outcome, own: Outcome, peer: Outcome, most_ratio: float
) -> tuple[str, bool]:
    """By the mean distance of each from `reference`."""
    own_error, peer_error = (
        statistics.mean(
            worst_error([got], [wanted], detector=False)
            for got, wanted in zip(each.results, reference.results, strict=True)
        )
        for each in (own, peer)
    )
    return f"{own_error:.3f} / {peer_error:.3f}", own_error <= most_ratio * peer_error


def compare_results(own: Outcome, peer: Outcome, tolerance: float) -> tuple[str, bool]:
    error = worst_error(own.results, peer.results, detector=False)
    return report.relative_error(error), error <= tolerance


def judge(job: str, threads: int, own: Outcome, peer: Outcome) -> tuple[str, bool]:
    """The error as the table shows it, and whether it is small enough.

    Where activations are quantized in the run, one rounding that differs moves all after it. So a
    quantized model is held to its original, as closely as ONNX Runtime comes to that.
    """
    entry = ENTRIES[job]
    if entry.original is not None:
        exact = run_job(entry.original, PEER, threads)
        return compare_errors(exact, own, peer, MOST_QUANTIZATION_ERROR)
    if entry.unstable is None:
        return compare_results(own, peer, entry.tolerance)
    unoptimized, stable = entry.unstable
    spread, is_near = compare_errors(peer, own, run_job(unoptimized, PEER, threads), MOST_SPREAD)
    own, peer = (run_job(stable, runtime, threads) for runtime in (SENNIT, PEER))
    error, agrees = compare_results(own, peer, entry.tolerance)
    return f"{spread}; {error}", is_near and agrees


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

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
from bench.streams.catalog import LANGUAGE_MODEL, PEER, SENNIT
from tools.cache import digest, ensure_folder
from tools.environment import Environment

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Outcome:
    first_ms: float
    rest_ms: float
    peak_bytes: int
    results: list[Array]


def export_language_model(folder: Path) -> None:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    options = ["--model", name, "--task", "text-generation-with-past", str(folder)]
    Environment("optimum", HERE / "exporter.yml").run("optimum-cli", "export", "onnx", *options)


def run_job(python: Path, job: str, runtime: str, threads: int) -> Outcome:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        command = [str(python), "-m", "bench.streams.jobs", job, runtime, str(threads), file.name]
        finished = run_process(command, python_variables())
        with np.load(file.name) as saved:
            results = list(saved.values())
    return Outcome(**finished.report(), peak_bytes=finished.peak_bytes, results=results)


def race_job(job: str, threads: int, rounds: int) -> tuple[report.Row, float]:
    """A row of the table, and the worst error of any result."""
    if job.startswith("smollm2"):
        recipe = digest([(HERE / "exporter.yml").read_bytes()])
        ensure_folder(LANGUAGE_MODEL, export_language_model, recipe)
    python = Environment("streams", HERE / "environment.yml").prefix / "bin" / "python"
    # This fills the disk cache.
    run_job(python, job, SENNIT, threads)
    pairs = [
        [run_job(python, job, runtime, threads) for runtime in (SENNIT, PEER)]
        for _ in range(rounds)
    ]
    ratios = [peer.rest_ms / own.rest_ms for own, peer in pairs]
    error = max(worst_error(own.results, peer.results, detector=False) for own, peer in pairs)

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
        "Error": report.relative_error(error),
    }
    return row, error

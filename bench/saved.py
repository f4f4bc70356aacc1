"""Saves whole models, and runs each by `sennit-run`, which has no compiler: checks that the bits
are those of the unsaved model, and times the first result and the later ones."""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import report
from bench.agreement import TOLERANCE, Array, worst_error
from bench.catalog import MODELS, Model, load_arrays, save_arrays
from bench.export import ensure_exported
from bench.options import add_list, one_of, positive_integer
from bench.process import SENNIT, Command, run_model, run_process
from bench.zoo.catalog import NETWORKS
from bench.zoo.prepare import ensure_workload
from tools import aarch64
from tools.build import JOBS
from tools.cache import ROOT

RUNNER = SENNIT.with_name("sennit-run")
DEMO = ROOT / "examples" / "sharpen" / "sharpen.spvasm"
#: The options of `sennit compile`.
RANGES = {
    "yolov8n": [],
    "mobilenetv2-int8": [],
    "minilm": ["--shape", "input_ids=1..32x1..512"],
    "piper": ["--shape", "input=1x1..512"],
    "graph-constants": [],
}


@dataclass(frozen=True)
class Demo(Model):
    """The graph of examples/sharpen. ONNX Runtime cannot load it."""

    scratch: Path = Path()

    @property
    def folder(self) -> Path:
        return self.scratch

    @property
    def file(self) -> Path:
        return DEMO


def prepare(name: str, scratch: Path) -> tuple[Model, list[str]]:
    """The model, and the options that give it its graph constants."""
    if name == "piper":
        workload = NETWORKS[name].at(NETWORKS[name].shapes[0])
        ensure_workload(workload)
        return workload, []
    if name in MODELS:
        ensure_exported(MODELS[name])
        return MODELS[name], []
    random = np.random.default_rng(0)
    soft, *constants = (random.random(s, np.float32) for s in ((1, 600, 960, 3), (3, 5, 5, 3), 3))
    save_arrays(scratch, "input", [soft])
    save_arrays(scratch, "constant", constants)
    options = [f"--constant={number}={scratch}/constant_{number}.npy" for number in range(2)]
    return Demo(name, "tosa", name, scratch=scratch), options


def have_same_bits(some: Sequence[Array], others: Sequence[Array]) -> bool:
    return [array.tobytes() for array in some] == [array.tobytes() for array in others]


def race(
    model: Model, constants: list[str], saved: Path, options: argparse.Namespace
) -> report.Row:
    """Each round starts a new process for each contender. Figures are medians over the rounds."""
    timing = ["--threads", str(options.threads), "--seconds", str(options.seconds)]
    commands: dict[str, Command] = {
        "unsaved": [SENNIT, "bench", model.file, *constants, "--json"],
        "saved": [RUNNER, saved, "--json"],
        "mapped": [RUNNER, saved, "--json", "--map"],
    }
    if not isinstance(model, Demo):
        commands["peer"] = [sys.executable, "-m", "bench.peers", "onnxruntime", model.file]
    reports: dict[str, list[dict[str, Any]]] = {name: [] for name in commands}
    outputs = {}
    for _ in range(options.rounds):
        for name, command in commands.items():
            finished, outputs[name] = run_model([*command, *timing], model)
            reports[name].append(finished.report())

    def median(name: str, key: str) -> float | None:
        values: list[float] = [each[key] for each in reports.get(name, [])]
        return statistics.median(values) if values else None

    def ratio(slower: str, key: str) -> str:
        theirs, ours = median(slower, key), median("saved", key)
        return f"{theirs / ours:.2f}×" if theirs and ours else report.ABSENT

    is_same = all(have_same_bits(outputs[name], outputs["unsaved"]) for name in ("saved", "mapped"))
    return {
        "Model": model.name,
        "File, MB": report.megabytes(saved.stat().st_size, 1),
        "Same bits": "yes" if is_same else "NO",
        "Later run": report.milliseconds(median("saved", "median_ms")),
        "Against unsaved": ratio("unsaved", "median_ms"),
        "First result": report.milliseconds(median("saved", "first_result_ms")),
        "With `--map`": report.milliseconds(median("mapped", "first_result_ms")),
        "ONNX Runtime's": report.milliseconds(median("peer", "first_result_ms")),
        "Sooner": ratio("peer", "first_result_ms"),
    }


def check_on_arm(
    model: Model, constants: list[str], saved: Path, options: argparse.Namespace
) -> report.Row:
    """Against ONNX Runtime. Quantized models and the demo must agree with this machine's code."""
    expected = load_arrays(model.folder, "expected")
    if model.element != "f32" or isinstance(model, Demo):
        _, expected = run_model([SENNIT, "run", model.file, *constants], model)
    row = {"Model": model.name}
    for core in aarch64.CORES:
        command: Command = [*aarch64.runner(core), saved, "--threads", str(options.threads)]
        error = worst_error(run_model(command, model)[1], expected, detector=model.detector)
        row[f"Error on {core}"] = f"{error:.1e}" if error <= TOLERANCE else "NO"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench-saved", description=__doc__)
    add_list(parser, "--models", one_of(RANGES), RANGES)
    parser.add_argument("--threads", type=positive_integer, default=JOBS)
    parser.add_argument("--rounds", type=positive_integer, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="of later runs, in each round")
    parser.add_argument(
        "--arm", action="store_true", help="check them under qemu, and time nothing"
    )
    options = parser.parse_args()

    rows = []
    for name in options.models:
        with tempfile.TemporaryDirectory() as scratch:
            model, constants = prepare(name, Path(scratch))
            saved = Path(scratch, "model.sennit")
            settings = ["--target", "neon" if options.arm else "host", *RANGES[name], *constants]
            threads = ["--threads", str(options.threads)]
            run_process([SENNIT, "compile", model.file, "-o", saved, *settings, *threads])
            rows.append((check_on_arm if options.arm else race)(model, constants, saved, options))
    if not options.arm:
        print(f"{report.cpu_name()}, {options.threads} threads. Times are in ms.\n")
    print(report.table(rows))
    if any("NO" in row.values() for row in rows):
        sys.exit("A saved model gave wrong results.")


if __name__ == "__main__":
    main()

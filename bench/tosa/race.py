"""Times a model as `.tosa` and `.vgf` against its ONNX form, and against the reference model."""

import itertools
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from bench.agreement import TOLERANCE, Array
from bench.catalog import Model, load_arrays
from bench.process import SENNIT, Command, output_error, run_process
from bench.report import ABSENT, Row, milliseconds
from bench.tosa.export import ensure_translated


class Forms:
    """One model in its three files."""

    def __init__(self, model: Model, target: str) -> None:
        self.model = model
        self.target = target
        self.folder = ensure_translated(model)
        self.files = {
            "ONNX": model.file,
            "TOSA": self.folder / "model.tosa",
            "VGF": self.folder / "model.vgf",
        }

    def command(self, subcommand: str, form: str) -> Command:
        file = self.files[form]
        options = ["--target", self.target, "--json"]
        return [SENNIT, subcommand, file, "-i", file.with_name("input_0.npy"), *options]

    def outputs(self, form: str) -> list[Array]:
        with tempfile.TemporaryDirectory() as folder:
            run_process([*self.command("run", form), "-o", folder])
            return load_arrays(Path(folder), "output")

    def median_ms(self, form: str, threads: int, seconds: float) -> float:
        options = ["--threads", str(threads), "--seconds", str(seconds)]
        return float(run_process([*self.command("bench", form), *options]).report()["median_ms"])

    def run_reference(self, threads: int) -> tuple[float, list[Array]]:
        """The reference model's time in ms, and its outputs."""
        with tempfile.TemporaryDirectory() as folder:
            command: Command = [sys.executable, "-m", "bench.tosa.reference", self.folder, folder]
            finished = run_process(command, {"OMP_NUM_THREADS": str(threads)})
            return finished.report()["ms"], load_arrays(Path(folder), "output")

    def copies(self) -> int:
        reports = (run_process(self.command("explain", form)).report() for form in ("TOSA", "VGF"))
        return max(len(report["copies"]) for report in reports)


def are_identical(outputs: Sequence[Array], others: Sequence[Array]) -> bool:
    """A run that left no outputs matches nothing."""
    return 0 < len(outputs) == len(others) and all(map(np.array_equal, outputs, others))


def judge(forms: Forms, reference: list[Array] | None) -> str:
    """How the outputs were found right. Without the reference model's, ONNX Runtime's serve."""
    name, outputs = forms.model.name, forms.outputs("TOSA")
    if not are_identical(outputs, forms.outputs("VGF")):
        sys.exit(f"{name}: the outputs of the .tosa and the .vgf file differ.")
    if reference is not None:
        if not are_identical(outputs, reference):
            sys.exit(f"{name}: the outputs differ from the reference model's.")
        return "bit-exact"
    if not (error := output_error(outputs, forms.model)) <= TOLERANCE:
        sys.exit(f"{name}: the outputs are off by {error:.1e}, past {TOLERANCE:.1e}.")
    return f"off by {error:.0e}"


def race(forms: Forms, threads: int, rounds: int, seconds: float) -> Row:
    samples: dict[str, list[float]] = {form: [] for form in forms.files}
    reference_times, reference = [], None
    # The order reverses every round, so that none always runs on a machine warmed by another.
    for index in range(rounds):
        for form in reversed(samples) if index % 2 else samples:
            samples[form].append(forms.median_ms(form, threads, seconds))
        # For floats the reference model is no better an oracle than ONNX Runtime, only slower.
        if forms.model.element == "int8":
            time, reference = forms.run_reference(threads)
            reference_times.append(time)
    medians = {form: statistics.median(times) for form, times in samples.items()}
    reference_ms = statistics.median(reference_times) if reference_times else None
    return {
        "Model": forms.model.name,
        "Threads": str(threads),
        **{form: milliseconds(median) for form, median in medians.items()},
        "TOSA / ONNX": f"{statistics.median(np.divide(samples['TOSA'], samples['ONNX'])):.2f}",
        "Reference": milliseconds(reference_ms),
        "Reference / TOSA": f"{reference_ms / medians['TOSA']:.0f}" if reference_ms else ABSENT,
        "Copies": str(forms.copies()),
        "Outputs": judge(forms, reference),
    }


def compare_forms(
    models: Sequence[Model], threads: Sequence[int], rounds: int, seconds: float, target: str
) -> list[Row]:
    every = [Forms(model, target) for model in models]
    cases = tqdm(list(itertools.product(every, threads)), unit="case", leave=False, disable=None)
    return [race(forms, count, rounds, seconds) for forms, count in cases]

"""Runs `sennit`, or a peer with the same command line, on a model in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.agreement import Array, worst_error
from bench.catalog import Model, array_files, load_arrays
from tools.cache import ROOT

type Command = Sequence[str | Path]

SENNIT = Path(os.environ.get("SENNIT_BINARY") or ROOT / "build" / "bin" / "sennit")


class RunError(Exception):
    """A runtime could not run a model."""


@dataclass(frozen=True)
class Finished:
    printed: str
    peak_bytes: int

    def report(self) -> dict[str, Any]:
        """The JSON object that the process printed."""
        return dict(json.loads(self.printed))


def run_process(command: Command, variables: Mapping[str, str] | None = None) -> Finished:
    with tempfile.NamedTemporaryFile("r") as peak:
        parent: Command = [sys.executable, "-IS", ROOT / "bench" / "peak_memory.py", peak.name]
        result = subprocess.run(
            [*parent, *command],
            env={**os.environ, **(variables or {})},
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            message = " ".join(result.stderr.strip().splitlines()[-3:])
            raise RunError(message or f"exit status {result.returncode}")
        return Finished(result.stdout, int(peak.read()))


def input_options(model: Model) -> Command:
    return [word for file in array_files(model.folder, "input") for word in ("-i", str(file))]


def run_model(
    command: Command, model: Model, variables: Mapping[str, str] | None = None
) -> tuple[Finished, list[Array]]:
    """Gives the command the model's inputs and a folder for the outputs, and reads those back."""
    with tempfile.TemporaryDirectory() as folder:
        finished = run_process([*command, *input_options(model), "-o", folder], variables)
        return finished, load_arrays(Path(folder), "output")


def output_error(outputs: Sequence[Array], model: Model) -> float:
    """How far the outputs are from those of ONNX Runtime on the f32 model."""
    expected = load_arrays(model.in_f32().folder, "expected")
    return worst_error(outputs, expected, detector=model.detector)

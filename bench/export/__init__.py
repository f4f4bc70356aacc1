"""Writes the benchmark models into the cache folder, each with inputs and expected outputs."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.catalog import Model
from tools.cache import ROOT, digest, ensure_folder


def recipe(model: Model) -> str:
    """Changes with anything that could change the exported files."""
    files = [ROOT / "bench" / "environment.yml", *sorted(Path(__file__).parent.glob("*.py"))]
    return digest([repr(model).encode(), *(file.read_bytes() for file in files)])


def run_exporter(model: Model, folder: Path) -> None:
    """Exports in a process of its own, whose chatter and stray files are thrown away."""
    print(f"Exporting {model.name} to {folder}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "bench.export", model.name]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"Exporting {model.name} failed:\n{result.stderr}")


def ensure_exported(model: Model) -> None:
    if model.element != "f32":
        ensure_exported(model.in_f32())
    ensure_folder(model.folder, partial(run_exporter, model), recipe(model))

"""Writes the zoo's networks into the cache folder, and each workload's inputs and outputs."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench.agreement import TOLERANCE, part_errors
from bench.catalog import save_arrays
from bench.export.samples import CALIBRATION_SEED, MEASURED_SEED
from bench.peers import open_onnxruntime
from bench.zoo.catalog import Network, Workload
from tools.cache import ROOT, digest, ensure_folder

HERE = Path(__file__).parent


def run_exporter(network: Network, folder: Path) -> None:
    """Exports in a process of its own, whose chatter and stray files are thrown away."""
    print(f"Exporting {network.name} to {folder}", file=sys.stderr)
    folder.mkdir()
    command = [sys.executable, "-m", "bench.zoo.networks", network.name]
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"Exporting {network.name} failed:\n{result.stderr}")


def ensure_network(network: Network) -> None:
    files = [ROOT / "bench" / "environment.yml", HERE / "networks" / f"{network.exporter}.py"]
    recipe = digest(file.read_bytes() for file in files)
    ensure_folder(network.folder, partial(run_exporter, network), recipe)


def write_expectations(workload: Workload, folder: Path) -> None:
    """Saves inputs and ONNX Runtime's outputs, if other inputs would be told from those."""
    run = open_onnxruntime(workload.file, threads=1, precision="f32")
    inputs, other_inputs = (
        workload.network.draw(np.random.default_rng(seed), workload.shape)
        for seed in (MEASURED_SEED, CALIBRATION_SEED)
    )
    expected = run(inputs)
    for other, output in zip(run(other_inputs), expected, strict=True):
        least = part_errors(other, output, detector=workload.detector).min()
        if not least > TOLERANCE:
            sys.exit(f"{workload.name}: another input changes an output by only {least:.1e}.")
    folder.mkdir()
    save_arrays(folder, "input", inputs)
    save_arrays(folder, "expected", expected)


def ensure_workload(workload: Workload) -> None:
    ensure_network(workload.network)
    recipe = digest([(HERE / "samples.py").read_bytes()])
    ensure_folder(workload.folder, partial(write_expectations, workload), recipe)

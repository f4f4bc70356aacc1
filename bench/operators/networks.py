"""Networks that lean on a rare operator. They have random weights, and are exported on demand."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

from bench.operators.graphs import Workload
from tools.cache import CACHE, digest, ensure_folder

NAMES = ("faster-rcnn", "r3d-18", "unet-3d", "large-kernels", "keypoints", "dgcnn")
EXPORTER = Path(__file__).with_name("export.py")


def export(name: str, folder: Path) -> None:
    command = [sys.executable, "-m", "bench.operators.export", name, str(folder)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"Exporting {name} failed:\n{result.stderr}")


def workload(name: str) -> Workload:
    recipe = digest([EXPORTER.read_bytes()])
    folder = ensure_folder(CACHE / "operators" / name, partial(export, name), recipe)
    return Workload((folder / "model.onnx").read_bytes(), {"x": np.load(folder / "x.npy")})

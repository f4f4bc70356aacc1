"""Scores a folder with examples/ray on two actors, and compares the scores with ONNX Runtime's."""

import csv
import math
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

from bench.catalog import MODELS
from bench.clients.common import python_variables, require
from bench.export import ensure_exported, samples
from tools.cache import ROOT
from tools.environment import Environment

IMAGES = 48


def write_images(folder: Path, model: Path, side: int) -> dict[str, tuple[int, float]]:
    """Returns each file's likeliest class and its probability."""
    session = onnxruntime.InferenceSession(model)
    random = np.random.default_rng(0)
    expected = {}
    for number in range(IMAGES):
        planes = (255 * samples.noise_image(random, side)).astype(np.uint8)
        path = folder / f"{number}.png"
        Image.fromarray(planes.transpose(1, 2, 0)).save(path, compress_level=0)
        pixels = (planes / np.float32(255) - samples.IMAGENET_MEAN) / samples.IMAGENET_STD
        (logits,) = session.run(None, {"images": pixels[None]})
        odds = np.exp(logits.ravel().astype(np.float64))
        expected[str(path)] = (int(odds.argmax()), float(odds.max() / odds.sum()))
    return expected


def main() -> None:
    model = MODELS["mobilenetv2"]
    ensure_exported(model)
    ray = Environment("ray", ROOT / "tests" / "ray.yml")
    ray.variables["PYTHONPATH"] = python_variables()["PYTHONPATH"]
    with tempfile.TemporaryDirectory() as folder:
        expected = write_images(Path(folder), model.file, model.size)
        script, scores = ROOT / "examples" / "ray" / "score.py", Path(folder, "scores.csv")
        ray.run("python", "-m", "bench.clients.local_ray", script, model.file, folder, "-o", scores)
        rows = list(csv.DictReader(scores.read_text().splitlines()))
    require(sorted(row["path"] for row in rows) == sorted(expected), "the files differ")
    for row in rows:
        label, probability = expected[row["path"]]
        is_close = math.isclose(float(row["probability"]), probability, rel_tol=1e-3)
        require(int(row["label"]) == label and is_close, f"{row}: expected {label}, {probability}")
    classes = len({row["label"] for row in rows})
    print(f"  {len(rows)} scores, in {classes} classes, are ONNX Runtime's")


if __name__ == "__main__":
    main()

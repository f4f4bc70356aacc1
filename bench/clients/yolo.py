"""Compares Ultralytics' predictions and their times on ONNX Runtime and on `sennit.ort`."""

import json
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.agreement import Array
from bench.catalog import MODELS
from bench.clients.common import python_variables, require
from bench.export import ensure_exported
from examples.detect.detect import Detector

ROUNDS = 7
#: In pixels, and in score.
BOX_TOLERANCE = np.array([0.05] * 4 + [1e-4, 0])


class Predictor:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def read(self) -> dict[str, Any]:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        require(line, "a predictor has ended")
        return dict(json.loads(line))

    def predict(self) -> dict[str, Any]:
        print(file=self.process.stdin, flush=True)
        return self.read()


@contextmanager
def start(engine: str, model: Path, packages: Path | None = None) -> Iterator[Predictor]:
    """With `packages`, Python sees those in place of the environment's."""
    flags, paths = (["-S"], [packages]) if packages else ([], [])
    command = [sys.executable, *flags, "-m", "bench.clients.predictor", engine, str(model)]
    pipe = subprocess.PIPE
    variables = python_variables(*paths)
    with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True) as process:
        yield Predictor(process)


def link_all_but_onnx_runtime(folder: Path) -> Path:
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith("onnxruntime"):
            (folder / entry.name).symlink_to(entry)
    return folder


def share_found(boxes: Array, expected: Array, tolerance: Array) -> float:
    """Boxes of nearly equal score may change places."""
    close = (np.abs(boxes[:, None] - expected) <= tolerance).all(axis=2)
    return float(close.any(axis=0).sum() / max(len(boxes), len(expected)))


def compare_boxes(answer: dict[str, Any], expected: dict[str, list[Any]]) -> None:
    require(answer["session"].startswith("sennit."), "the session is not Sennit's")
    require(answer["is_satisfied"], "Ultralytics would install ONNX Runtime")
    for photo, boxes in expected.items():
        require(boxes, f"ONNX Runtime finds nothing in {photo}")
        share = share_found(np.array(answer["boxes"][photo]), np.array(boxes), BOX_TOLERANCE)
        require(share == 1, f"{share:.1%} of the boxes in {photo} are ONNX Runtime's")


def check_example(model: Path, expected: dict[str, list[Any]]) -> None:
    """OpenCV rounds the letterboxed picture to bytes and the shader does not, so on a photo the two
    differ. A picture that needs no scaling gives the network the same input."""
    from ultralytics import YOLO

    with Image.open(next(iter(expected))) as photo:
        picture = photo.convert("RGB").resize((480, 640))
    wanted = YOLO(model, task="detect")(picture, verbose=False)[0].boxes.data.numpy().copy()
    boxes = Detector(model).detect(np.asarray(picture), 0.25, 0.7)
    for each in (boxes, wanted):
        # The untrained network saturates, and two classes then tie in all but the last bits.
        each[each[:, 4] > 1 - 1e-5, 5] = -1
    share = share_found(boxes, wanted, BOX_TOLERANCE)
    print(f"  examples/detect gives {share:.1%} of Ultralytics' {len(wanted)} boxes")
    require(share == 1, "examples/detect differs")


def compare_engines(model: Path) -> dict[str, list[Any]]:
    """Returns ONNX Runtime's boxes for each photo."""
    with ExitStack() as stack:
        bare = link_all_but_onnx_runtime(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        predictors = {
            "ONNX Runtime": stack.enter_context(start("onnxruntime", model)),
            "Sennit": stack.enter_context(start("sennit", model)),
            "Sennit, no ONNX Runtime": stack.enter_context(start("sennit", model, bare)),
        }
        installed = [each.read()["has_onnx_runtime"] for each in predictors.values()]
        require(installed == [True, True, False], "ONNX Runtime is not where it should be")
        rounds = [[each.predict() for each in predictors.values()] for _ in range(1 + ROUNDS)]

    expected: dict[str, list[Any]] = rounds[0][0]["boxes"]
    medians = []
    for name, (first, *later) in zip(predictors, zip(*rounds, strict=True), strict=True):
        medians.append(1e3 * statistics.median(each["seconds"] for each in later) / len(expected))
        print(
            f"  {name:24}{medians[-1]:6.1f} ms a photo; {first['seconds']:.2f} s for the first two"
        )
    for answer in rounds[-1][1:]:
        compare_boxes(answer, expected)
    print(f"  the same {sum(map(len, expected.values()))} boxes")
    require(max(medians[1:]) < medians[0], "ONNX Runtime is faster")
    return expected


def main() -> None:
    model = MODELS["yolov8n"]
    ensure_exported(model)
    check_example(model.file, compare_engines(model.file))


if __name__ == "__main__":
    main()

"""A YOLO with calibrated random weights, whose batch, rows and columns are open."""

import shutil
from pathlib import Path

import torch
import ultralytics

from bench.catalog import Model
from bench.export.networks import make_responsive


def export(name: str, file: Path) -> None:
    torch.manual_seed(0)
    detector = ultralytics.YOLO(f"{name}.yaml")
    heads = [branch[-1] for branch in detector.model.model[-1].cv3]
    make_responsive(detector.model, heads, Model(name, "ultralytics", name, 320))
    shutil.move(detector.export(format="onnx", imgsz=320, dynamic=True, simplify=False), file)

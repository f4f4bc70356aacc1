"""The benchmark models, and where their exported files lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from bench.agreement import Array
from tools.cache import CACHE

type Source = Literal[
    "ultralytics", "torchvision", "timm", "timm-trained", "encoder", "tosa", "zoo"
]


@dataclass(frozen=True)
class Model:
    name: str
    source: Source
    #: What the source calls the network.
    architecture: str
    #: The side of an image, or the number of tokens.
    size: int = 224
    batch: int = 1
    element: Literal["f32", "f16", "int8"] = "f32"

    @property
    def detector(self) -> bool:
        return self.source == "ultralytics"

    @property
    def folder(self) -> Path:
        return CACHE / "models" / self.name

    @property
    def file(self) -> Path:
        return self.folder / ("model.vgf" if self.source == "tosa" else "model.onnx")

    def quantized(self) -> "Model":
        return replace(self, name=f"{self.name}-int8", element="int8")

    def in_f32(self) -> "Model":
        """The model with the same weights and inputs, before any loss of precision."""
        return replace(self, name=self.name.removesuffix(f"-{self.element}"), element="f32")

    def single_image(self) -> "Model":
        """The f32 model with the same weights at batch 1."""
        return MODELS[self.in_f32().name.removesuffix(f"-b{self.batch}")]


TRAINED_RESNET = Model("resnet18-trained", "timm-trained", "resnet18.a1_in1k")

#: For the comparison with Arm's emulation layer.
CONVOLUTION = Model("convolution", "tosa", "CONV2D", 80)

#: What `./dev bench` times unless told otherwise.
TIMED = (
    Model("yolov8s", "ultralytics", "yolov8s", 640),
    Model("yolov8s-b8", "ultralytics", "yolov8s", 640, batch=8),
    Model("yolov8n", "ultralytics", "yolov8n", 640),
    Model("yolo11n", "ultralytics", "yolo11n", 640),
    Model("resnet50", "torchvision", "resnet50"),
    Model("densenet121", "torchvision", "densenet121"),
    Model("mobilenetv2", "torchvision", "mobilenet_v2"),
    Model("vit-b16", "timm", "vit_base_patch16_224"),
    Model("minilm", "encoder", "Xenova/all-MiniLM-L6-v2", 128),
)

#: What `./dev agree` checks unless told otherwise.
CHECKED = (*TIMED, Model("yolov8s-b2", "ultralytics", "yolov8s", 640, batch=2), TRAINED_RESNET)

ON_REQUEST = (
    Model("yolov8s-f16", "ultralytics", "yolov8s", 640, element="f16"),
    Model("efficientnet-b0", "torchvision", "efficientnet_b0"),
    Model("convnext-t", "torchvision", "convnext_tiny"),
    Model("inception-v3", "torchvision", "inception_v3", 299),
)

QUANTIZED = tuple(
    model.quantized()
    for model in CHECKED
    if model.name in {"yolov8s", "yolov8s-b8", "resnet50", "mobilenetv2", TRAINED_RESNET.name}
)

MODELS = {model.name: model for model in (*CHECKED, *ON_REQUEST, *QUANTIZED)}


def array_files(folder: Path, stem: str) -> list[Path]:
    """STEM_0.npy, STEM_1.npy, ... in that order."""
    count = len(list(folder.glob(f"{stem}_*.npy")))
    return [folder / f"{stem}_{index}.npy" for index in range(count)]


def load_arrays(folder: Path, stem: str) -> list[Array]:
    return [np.load(file) for file in array_files(folder, stem)]


def save_arrays(folder: Path, stem: str, arrays: Sequence[Array]) -> None:
    for index, array in enumerate(arrays):
        np.save(folder / f"{stem}_{index}.npy", array)

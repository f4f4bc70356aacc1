"""The zoo's networks, and the input shapes at which each is checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.agreement import Array
from bench.catalog import Model
from bench.zoo import samples
from bench.zoo.samples import Shape
from tools.cache import CACHE


@dataclass(frozen=True)
class Network:
    """One ONNX file, which `export` in bench/zoo/networks/EXPORTER.py writes."""

    name: str
    exporter: str
    #: Makes all inputs from the sizes that vary.
    draw: Callable[[np.random.Generator, Shape], list[Array]]
    shapes: tuple[Shape, ...]
    #: Whether each row of each image must agree on its own.
    detector: bool = False

    @property
    def folder(self) -> Path:
        return CACHE / "zoo" / self.name

    @property
    def file(self) -> Path:
        return self.folder / "model.onnx"

    def at(self, shape: Shape) -> "Workload":
        name = f"{self.name} {'×'.join(map(str, shape))}"
        return Workload(name, "zoo", self.name, network=self, shape=shape)


@dataclass(frozen=True)
class Workload(Model):
    """A network with inputs of one shape."""

    network: Network = field(kw_only=True)
    shape: Shape = field(kw_only=True)

    @property
    def detector(self) -> bool:
        return self.network.detector

    @property
    def folder(self) -> Path:
        return self.network.folder / "x".join(map(str, self.shape))

    @property
    def file(self) -> Path:
        return self.network.file


MINILM = Network("minilm", "minilm", samples.sentences, ((1, 12), (1, 128), (1, 384), (8, 45)))
YOLO = Network("yolov8n", "yolo", samples.pictures, ((1, 3, 384, 640), (2, 3, 320, 256)), True)
YOLO_NMS = Network("yolov8n-nms", "yolo_nms", samples.scenes, ((1, 3, 640, 640),))

NETWORKS = {
    network.name: network
    for network in (
        MINILM,
        YOLO,
        YOLO_NMS,
        Network("deeplabv3", "deeplab", samples.normalized_pictures, ((1, 3, 390, 520),)),
        Network("espcn", "super_resolution", samples.pictures, ((1, 1, 240, 320),)),
        Network("edsr", "super_resolution", samples.pictures, ((1, 3, 90, 120),)),
        Network("detr", "detr", samples.normalized_photos, ((1, 3, 480, 640),), True),
        Network("whisper-encoder", "whisper", samples.spectrograms, ((1, 80, 3000),)),
        Network("piper", "piper", samples.phonemes, ((1, 81),)),
    )
}

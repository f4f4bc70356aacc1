"""Stand-ins of YOLOv8s and ResNet-50: their layers, with any weights.

They are written once, against `Layers`, for ONNX and for PyTorch. Like the check, this runs on any
Python from 3.8 on.
"""

from __future__ import annotations

from typing import Callable, Protocol, Sequence, TypeVar

T = TypeVar("T")


class Layers(Protocol[T]):
    def convolve(self, x: T, outputs: int, taps: int = 1, stride: int = 1, then: str = "") -> T:
        """With a bias, padded by half its taps, and then through "relu" or "silu"."""

    def relu(self, x: T) -> T: ...
    def add(self, a: T, b: T) -> T: ...
    def concat(self, parts: Sequence[T]) -> T: ...
    def halves(self, x: T) -> Sequence[T]: ...
    def max_pool(self, x: T, taps: int, stride: int) -> T: ...
    def mean_pool(self, x: T) -> T: ...
    def upsample(self, x: T) -> T: ...


def resnet50(net: Layers[T], x: T) -> list[T]:
    x = net.max_pool(net.convolve(x, 64, 7, 2, "relu"), 3, 2)
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = net.convolve(net.convolve(x, width, then="relu"), width, 3, stride, "relu")
            shortcut = net.convolve(x, 4 * width, 1, stride) if block == 0 else x
            x = net.relu(net.add(net.convolve(y, 4 * width), shortcut))
    return [net.convolve(net.mean_pool(x), 1000)]


def yolov8s(net: Layers[T], x: T) -> list[T]:
    """Up to the three maps of boxes and scores, which are not decoded."""

    def layer(x: T, outputs: int, taps: int = 1, stride: int = 1) -> T:
        return net.convolve(x, outputs, taps, stride, "silu")

    def stage(x: T, outputs: int, blocks: int = 1, *, adds: bool = False) -> T:
        parts = list(net.halves(layer(x, outputs)))
        for _ in range(blocks):
            y = layer(layer(parts[-1], outputs // 2, 3), outputs // 2, 3)
            parts.append(net.add(parts[-1], y) if adds else y)
        return layer(net.concat(parts), outputs)

    def head(x: T) -> T:
        widths = ((64, 64), (128, 80))
        return net.concat([net.convolve(layer(layer(x, n, 3), n, 3), last) for n, last in widths])

    x, maps = layer(x, 32, 3, 2), []
    for width, blocks in ((64, 1), (128, 2), (256, 2), (512, 1)):
        x = stage(layer(x, width, 3, 2), width, blocks, adds=True)
        maps.append(x)
    pooled = [layer(x, 256)]
    for _ in range(3):
        pooled.append(net.max_pool(pooled[-1], 5, 1))
    top = layer(net.concat(pooled), 512)
    middle = stage(net.concat([net.upsample(top), maps[2]]), 256)
    fine = stage(net.concat([net.upsample(middle), maps[1]]), 128)
    medium = stage(net.concat([layer(fine, 128, 3, 2), middle]), 256)
    coarse = stage(net.concat([layer(medium, 256, 3, 2), top]), 512)
    return [head(fine), head(medium), head(coarse)]


def all_networks() -> dict[str, tuple[Callable[[Layers[T], T], list[T]], int]]:
    """Each with the side of its images."""
    return {"yolov8s": (yolov8s, 640), "resnet50": (resnet50, 224)}

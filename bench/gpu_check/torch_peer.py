"""Times a stand-in in PyTorch with cuDNN, and prints JSON. Arguments: NAME BATCH SIDE f32|f16"""

from __future__ import annotations

import json
import statistics
import sys
import time
from typing import Any, Callable, Sequence

import torch
from torch.nn import functional

from bench.gpu_check.networks import all_networks

RUNS = 20


class TorchLayers:
    """Makes up the weights in the first run, and takes them in the same order afterwards."""

    def __init__(self) -> None:
        self.weights: list[tuple[Any, Any]] = []
        self.taken = 0

    def convolve(self, x: Any, outputs: int, taps: int = 1, stride: int = 1, then: str = "") -> Any:
        if self.taken == len(self.weights):
            filters = torch.randn(outputs, x.shape[1], taps, taps) / (x.shape[1] ** 0.5 * taps)
            filters = filters.to(x).contiguous(memory_format=torch.channels_last)
            self.weights.append((filters, torch.zeros(outputs).to(x)))
        self.taken += 1
        y = functional.conv2d(x, *self.weights[self.taken - 1], stride, taps // 2)
        return getattr(functional, then)(y, inplace=True) if then else y

    def relu(self, x: Any) -> Any:
        return functional.relu(x, inplace=True)

    def add(self, a: Any, b: Any) -> Any:
        return a + b

    def concat(self, parts: Sequence[Any]) -> Any:
        return torch.cat(list(parts), 1)

    def halves(self, x: Any) -> Any:
        return x.chunk(2, 1)

    def max_pool(self, x: Any, taps: int, stride: int) -> Any:
        return functional.max_pool2d(x, taps, stride, taps // 2)

    def mean_pool(self, x: Any) -> Any:
        return functional.adaptive_avg_pool2d(x, 1)

    def upsample(self, x: Any) -> Any:
        return functional.interpolate(x, scale_factor=2)


def median_ms(action: Callable[[], object]) -> float:
    samples = []
    for _ in range(RUNS):
        start = time.perf_counter()
        action()
        torch.cuda.synchronize()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples)


def main(name: str, batch: str, side: str, precision: str) -> None:
    torch.backends.cudnn.benchmark = True
    # TensorFloat-32 would round the factors as f16 does.
    torch.backends.cudnn.allow_tf32 = False
    element = torch.float16 if precision == "f16" else torch.float32
    layers = TorchLayers()

    def upload(images: Any) -> Any:
        return images.cuda().to(element, memory_format=torch.channels_last)

    def run(images: Any) -> list[Any]:
        layers.taken = 0
        outputs: list[Any] = all_networks()[name][0](layers, images)
        return outputs

    images = torch.rand(int(batch), 3, int(side), int(side))
    with torch.inference_mode():
        uploaded = upload(images)
        result = {
            "whole_ms": median_ms(lambda: [y.float().cpu() for y in run(upload(images))]),
            "device_ms": median_ms(lambda: run(uploaded)),
            "name": f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}",
        }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])

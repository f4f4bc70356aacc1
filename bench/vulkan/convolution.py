"""Writes one 3×3 convolution as a `.vgf` file, the only form that Arm's layer runs."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.catalog import CONVOLUTION, save_arrays
from bench.tosa import arm
from bench.tosa.graph import Graph, element_type
from tools.cache import digest, ensure_folder

CHANNELS = 64
TAPS = 3


def write(folder: Path) -> None:
    random = np.random.default_rng(0)
    image = random.standard_normal((1, CONVOLUTION.size, CONVOLUTION.size, CHANNELS), np.float32)
    weights = random.standard_normal((CHANNELS, TAPS, TAPS, CHANNELS), np.float32)
    bias = random.standard_normal(CHANNELS, np.float32)

    graph = Graph()
    zero = graph.constant([0], "FP32")
    operands = [graph.input(image.shape, "FP32"), *map(graph.constant, (weights, bias)), zero, zero]
    pad, stride, dilation, local_bound = [1] * 4, [1, 1], [1, 1], False
    result = graph.apply(
        "CONV2D", operands, pad, stride, dilation, local_bound, element_type("FP32")
    )
    folder.mkdir()
    (folder / "model.tosa").write_bytes(graph.serialize([result]))
    arm.convert_to_vgf(folder / "model.tosa")

    padded = np.pad(image.astype(np.float64), [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(padded, (TAPS, TAPS), axis=(1, 2))
    save_arrays(folder, "input", [image])
    save_arrays(folder, "expected", [np.tensordot(windows, weights, ([4, 5, 3], [1, 2, 3])) + bias])


def ensure_written() -> None:
    recipe = digest([Path(__file__).read_bytes(), arm.prefix().name.encode()])
    ensure_folder(CONVOLUTION.folder, write, recipe)

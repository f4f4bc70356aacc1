"""The shaders in examples/shaders with realistic inputs, for the tests and for the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.dispatch import Array, Binding, Dispatch, output, rgba8_output
from tools.cache import ROOT

Random = np.random.Generator


@dataclass(frozen=True)
class Case:
    name: str
    arguments: Callable[[Random], dict[str, Any]]
    tolerance: float = 0
    """How far an element may be from a driver's, since multiply-adds may or may not be fused."""
    outliers: float = 0
    """The share of elements that may be further, where iteration magnifies those roundings."""

    def dispatch(self) -> Dispatch:
        shader = ROOT / "examples" / "shaders" / f"{self.name}.comp"
        return Dispatch(shader, **self.arguments(np.random.default_rng(0)))

    def agrees(self, actual: Array, expected: Array) -> bool:
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return False
        # Equal bits count even where they are no number, such as integers in a buffer of floats.
        bits = f"u{actual.itemsize}"
        with np.errstate(invalid="ignore"):
            near = np.abs(actual.astype(np.float64) - expected) <= self.tolerance
        return bool(np.mean(~near & (actual.view(bits) != expected.view(bits))) <= self.outliers)


def _floats(values: Any) -> Array:
    return np.asarray(values, np.float32)


def _letterbox(random: Random) -> dict[str, Any]:
    picture = random.integers(0, 256, (720, 1280, 4), np.uint8)
    return {
        "groups": (40, 40, 1),
        "bindings": {
            0: Binding(picture, "image", normalized=True),
            1: output(np.float32, 1, 3, 640, 640),
        },
        "push": {
            "mean": _floats([0.485, 0.456, 0.406]),
            "side": np.int32(640),
            "deviation": _floats([0.229, 0.224, 0.225]),
        },
    }


def _yuv_to_rgb(random: Random) -> dict[str, Any]:
    return {
        "groups": (80, 90, 1),
        "bindings": {
            0: Binding(random.integers(16, 236, (720, 1280), np.uint8)),
            1: Binding(random.integers(16, 241, (360, 640, 2), np.uint8)),
            2: rgba8_output(720, 1280),
        },
    }


def _grid_sample(random: Random) -> dict[str, Any]:
    y, x = np.meshgrid(np.linspace(-1, 1, 256), np.linspace(-1, 1, 256), indexing="ij")
    swirl = (x + 1j * y) * np.exp(0.5j * np.exp(-(x * x + y * y))) * 1.05
    return {
        "groups": (16, 32, 1),
        "bindings": {
            0: Binding(random.random((1, 8, 256, 256), np.float32)),
            1: Binding(_floats(np.stack([swirl.real, swirl.imag], axis=-1))),
            2: output(np.float32, 1, 8, 256, 256),
        },
        "push": {"size": np.array([256, 256], np.int32), "channels": np.int32(8)},
    }


def _box_decode(random: Random) -> dict[str, Any]:
    head = random.standard_normal((84, 8400), np.float32)
    head[4:] = 2 * head[4:] - 7
    anchors = random.random((8400, 4)) * [1, 1, 0.3, 0.3]
    return {
        "groups": (132, 1, 1),
        "bindings": {
            0: Binding(head),
            1: Binding(_floats(anchors)),
            2: output(np.float32, 8400, 8),
        },
        "push": {"threshold": np.float32(0.25)},
    }


def _piecewise_activation(random: Random) -> dict[str, Any]:
    shape = (1, 64, 112, 112)
    return {
        "groups": (3136, 1, 1),
        "bindings": {
            0: Binding(2 * random.standard_normal(shape, np.float32)),
            1: output(np.float32, *shape),
        },
    }


def _tone_map(random: Random) -> dict[str, Any]:
    scene = np.exp(2 * random.standard_normal((720, 1280, 4)) - 2).astype(np.float16)
    return {
        "groups": (160, 90, 1),
        "bindings": {
            0: Binding(scene, "image"),
            1: rgba8_output(720, 1280),
            2: Binding(_floats([0.8, 1, 0, 0]), "uniform"),
        },
    }


def _first_match(random: Random) -> dict[str, Any]:
    corners = random.random((100, 2))
    boxes = np.hstack([corners - 0.1, corners + 0.2 * random.random((100, 2))])
    return {
        "groups": (782, 1, 1),
        "bindings": {
            0: Binding(random.random((100_000, 2), np.float32)),
            1: Binding(_floats(boxes)),
            2: output(np.int32, 100_000),
        },
    }


def _mandelbrot(_: Random) -> dict[str, Any]:
    return {
        "groups": (40, 30, 1),
        "bindings": {0: output(np.uint32, 480, 640)},
        "push": {
            "corner": _floats([-2.2, -1.2]),
            "size": np.array([640, 480], np.uint32),
            "spacing": np.float32(0.005),
            "limit": np.uint32(128),
        },
    }


def _reduction(random: Random) -> dict[str, Any]:
    return {
        "groups": (512, 1, 1),
        "bindings": {
            0: Binding(random.standard_normal((512, 2048), np.float32)),
            1: output(np.float32, 512),
        },
        "push": {"columns": np.uint32(2048)},
    }


def _draw_tensors(random: Random) -> dict[str, Any]:
    return {
        "groups": (80, 45, 1),
        "bindings": {
            0: Binding(random.random((1, 200, 200, 3), np.float32)),
            1: Binding(random.random((1, 200, 200, 3), np.float32)),
            2: rgba8_output(720, 1280),
        },
        "push": {"rows": np.int32(200), "columns": np.int32(200)},
    }


CASES = [
    Case("letterbox", _letterbox, tolerance=1e-5),
    Case("yuv_to_rgb", _yuv_to_rgb, tolerance=1),
    Case("grid_sample", _grid_sample, tolerance=1e-5),
    Case("box_decode", _box_decode, tolerance=1e-5),
    Case("piecewise_activation", _piecewise_activation, tolerance=1e-5),
    Case("tone_map", _tone_map, tolerance=1),
    Case("first_match", _first_match),
    Case("mandelbrot", _mandelbrot, outliers=0.002),
    # Four ULP of a sum near 2048.
    Case("reduction", _reduction, tolerance=1e-3),
    Case("draw_tensors", _draw_tensors, tolerance=1),
]

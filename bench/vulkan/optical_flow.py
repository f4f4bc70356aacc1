"""Pairs of generated pictures with a known motion, as scenarios for Arm's scenario runner."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.agreement import Array

#: Of a DDS file that names a DXGI format.
DDS_HEADER_BYTES = 148
#: In pixels. Nothing this near an edge, before or after it has moved, is judged.
MARGIN = 8


def texture(shape: tuple[int, int], shift: tuple[float, float], slope: float, seed: int) -> Array:
    """Noise whose amplitudes fall as frequency ** -slope, moved by any fraction of a pixel."""
    # It repeats beyond the picture, so that other content comes in at the edges.
    whole = (shape[0] + 256, shape[1] + 256)
    down, across = np.fft.fftfreq(whole[0])[:, None], np.fft.rfftfreq(whole[1])
    spectrum = np.fft.rfft2(np.random.default_rng(seed).standard_normal(whole))
    spectrum *= np.maximum(np.hypot(down, across), 0.01) ** -slope
    spectrum *= np.exp(-2j * np.pi * (across * shift[0] + down * shift[1]))
    values = np.fft.irfft2(spectrum, whole)
    picture: Array = (128 + 40 * values / values.std())[: shape[0], : shape[1]]
    return picture.round().clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Scene:
    """A background that moves by `shift`, to the right and down, and perhaps a square before it."""

    shape: tuple[int, int]
    shift: tuple[float, float]
    slope: float = 1
    square_shift: tuple[int, int] | None = None

    def _square(self, time: int) -> tuple[slice, slice]:
        across, down = self.square_shift or (0, 0)
        side = min(self.shape) // 2 if self.square_shift else 0
        top, left = side // 2 + time * down, side // 2 + time * across
        return slice(top, top + side), slice(left, left + side)

    def picture(self, time: int) -> Array:
        """The input at time 0, and the reference at 1."""
        result = texture(self.shape, (time * self.shift[0], time * self.shift[1]), self.slope, 0)
        if self.square_shift:
            result[self._square(time)] = texture(self.shape, (0, 0), self.slope, 1)[self._square(0)]
        return result

    def error(self, flow: Array, grid: int) -> float:
        """The mean distance from the true vectors, in pixels."""
        truth = np.full((*self.shape, 2), self.shift, np.float32)
        truth[self._square(0)] = self.square_shift or 0
        start = np.indices(self.shape)[::-1].transpose(1, 2, 0)
        last = np.array(self.shape[::-1]) - MARGIN
        is_judged = np.all([(at >= MARGIN) & (at < last) for at in (start, start + truth)], (0, -1))
        dense = flow.repeat(grid, 0).repeat(grid, 1)[: self.shape[0], : self.shape[1]]
        return float(np.linalg.norm(dense - truth, axis=-1)[is_judged].mean())


def write_scenario(folder: Path, scene: Scene, grid: int, level: str = "medium") -> Path:
    rows, columns = scene.shape
    images: dict[str, dict[str, Any]] = {}
    # The runner's search image is the extension's input, and its template the reference.
    for time, name in enumerate(["search_image", "template_image"]):
        np.save(folder / f"{name}.npy", scene.picture(time)[None, ..., None].repeat(4, -1))
        images[name] = {
            "dims": [1, columns, rows, 1],
            "format": "VK_FORMAT_R8G8B8A8_UNORM",
            "shader_access": "readonly",
            "src": str(folder / f"{name}.npy"),
        }
    images["output_image"] = {
        "dims": [1, -(-columns // grid), -(-rows // grid), 1],
        "format": "VK_FORMAT_R16G16_SFLOAT",
        "shader_access": "writeonly",
        "dst": str(folder / "flow.dds"),
    }
    command = {
        "width": columns,
        "height": rows,
        "grid_size": f"{grid}x{grid}",
        "performance_level": level,
        "bindings": {
            name: {"set": 0, "id": i, "resource_ref": name} for i, name in enumerate(images)
        },
    }
    resources = [{"image": {"uid": name, **fields}} for name, fields in images.items()]
    file = folder / "flow.json"
    file.write_text(
        json.dumps({"resources": resources, "commands": [{"dispatch_optical_flow": command}]})
    )
    return file


def read_flow(folder: Path, scene: Scene, grid: int) -> Array:
    values = np.fromfile(folder / "flow.dds", np.float16, offset=DDS_HEADER_BYTES)
    return values.reshape(-(-scene.shape[0] // grid), -1, 2).astype(np.float32)

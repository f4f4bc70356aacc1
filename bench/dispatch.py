"""One dispatch of a compute shader, as `sennit` and a Vulkan driver are each told of it."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tools.cache import ROOT

Array = NDArray[Any]


@dataclass(frozen=True)
class Binding:
    """A descriptor of set 0. Images and textures are rows × columns × channels."""

    data: Array
    kind: Literal["storage", "uniform", "image", "texture", "address"] = "storage"
    """The addresses of buffers of the last kind come first among the push constants."""
    access: Literal["read", "update", "write"] = "read"
    """With "write", the data are zeros, and Sennit is told only their type."""
    normalized: bool = False
    """Whether the shader sees an image's integers as fractions."""
    filter: Literal["nearest", "linear"] = "nearest"
    edge: Literal["clamp", "repeat", "mirror", "border"] = "clamp"
    packed: str | None = None
    """An image's format as GLSL names it, if its texels are single words."""


def output(element: type[np.generic], *shape: int) -> Binding:
    return Binding(np.zeros(shape, element), access="write")


def rgba8_output(rows: int, columns: int) -> Binding:
    return Binding(np.zeros((rows, columns, 4), np.uint8), "image", "write", normalized=True)


@dataclass(frozen=True)
class Dispatch:
    shader: Path
    groups: tuple[int, int, int]
    bindings: Mapping[int, Binding]
    push: Mapping[str, Array | np.generic] = field(default_factory=dict)
    """Every member, in the order and the types of its declaration."""
    specialization: Mapping[int, np.generic] = field(default_factory=dict)

    @property
    def outputs(self) -> list[int]:
        """The bindings behind `output_0.npy`, `output_1.npy` and so on."""
        return sorted(number for number, each in self.bindings.items() if each.access != "read")


def _numbers(value: Array | np.generic) -> str:
    return ",".join(str(number) for number in np.ravel(value).tolist())


def sennit_arguments(dispatch: Dispatch, folder: Path) -> list[str]:
    """What follows `sennit run` or `sennit bench`. Writes the inputs to `folder`."""
    arguments = [str(dispatch.shader), "--groups", ",".join(map(str, dispatch.groups))]
    for number, binding in dispatch.bindings.items():
        data = binding.data
        if binding.access == "write":
            shape = "x".join(map(str, data.shape))
            arguments += ["--output", f"{number}={data.dtype.kind}{8 * data.itemsize}:{shape}"]
        else:
            np.save(folder / f"input_{number}.npy", data)
            arguments += ["-i", f"{number}={folder}/input_{number}.npy"]
        if binding.kind == "texture":
            arguments += ["--sampler", f"{number}={binding.filter},{binding.edge}"]
    for name, value in dispatch.push.items():
        arguments += ["--push", f"{name}={_numbers(value)}"]
    for number, constant in dispatch.specialization.items():
        arguments += ["--spec", f"{number}={_numbers(constant)}"]
    return arguments


def push_bytes(dispatch: Dispatch) -> bytes:
    """The push constants, laid out by std430."""
    packed = b""
    for value in dispatch.push.values():
        components = np.shape(value)[-1] if np.ndim(value) else 1
        alignment = value.itemsize * {2: 2, 3: 4, 4: 4}.get(components, 1)
        packed += bytes(-len(packed) % alignment) + value.tobytes()
    return packed + bytes(-len(packed) % 4)


@dataclass(frozen=True)
class DriverRun:
    outputs: list[Array]
    """After one dispatch, in the order of `Dispatch.outputs`."""
    report: dict[str, Any]
    """`device`, `subgroup_size`, and if it was timed `median_ms`, `min_ms` and `runs`."""


def run_on_driver(
    dispatch: Dispatch, folder: Path, seconds: float = 0, threads: int | None = None
) -> DriverRun:
    """Compiles the shader with glslang, and runs it through tests/driver. `threads` is lavapipe's.

    The harness is looked for next to `$SENNIT_BINARY`, or else in the build folder.
    """
    module = folder / "module.spv"
    compiler = ["glslang", "--quiet", "--target-env", "vulkan1.3", "-o", str(module)]
    subprocess.run([*compiler, str(dispatch.shader)], check=True)
    np.save(folder / "module.npy", np.fromfile(module, np.uint32))
    files = {number: folder / f"binding_{number}.npy" for number in dispatch.bindings}
    for number, binding in dispatch.bindings.items():
        np.save(files[number], binding.data)
    job = {
        "module": str(folder / "module.npy"),
        "groups": dispatch.groups,
        "bindings": [
            {**vars(binding), "data": None, "binding": number, "file": str(files[number])}
            for number, binding in dispatch.bindings.items()
        ],
        "push": list(push_bytes(dispatch)),
        "specialization": [
            {"id": number, "bytes": list(value.tobytes())}
            for number, value in dispatch.specialization.items()
        ],
        "seconds": seconds,
    }
    (folder / "job.json").write_text(json.dumps(job))
    sennit = Path(os.environ.get("SENNIT_BINARY", ROOT / "build" / "bin" / "sennit"))
    # Thousands of random shaders, each run once, would only fill the user's cache.
    variables = {"MESA_SHADER_CACHE_DISABLE": "true"}
    if threads is not None:
        variables["LP_NUM_THREADS"] = str(threads)
    report = subprocess.check_output(
        [sennit.with_name("vulkan_dispatch"), folder / "job.json"], env={**os.environ, **variables}
    )
    return DriverRun([np.load(files[number]) for number in dispatch.outputs], json.loads(report))

"""What Sennit tells about models, plans and devices."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sennit import _arrays, _native


@dataclass(frozen=True)
class TensorInfo:
    """An input, output or graph constant as the model declares it."""

    name: str
    #: "f32", "u8", "bool" and so on.
    element: str
    #: An open size is its name, or None. The whole is None when not even the rank is declared.
    shape: tuple[int | str | None, ...] | None
    #: The descriptor set and binding, in SPIR-V.
    binding: tuple[int, int] | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return _arrays.dtype_of(self.element)

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        """The shape, if every size is declared."""
        sizes = tuple(size for size in self.shape or () if isinstance(size, int))
        return sizes if sizes == self.shape else None


@dataclass(frozen=True)
class Step:
    """One launch of one kernel."""

    node: str
    kind: str
    fused: tuple[str, ...]
    layout: str
    flops: float
    #: The "element" and the "shape" of what it makes.
    result: dict[str, Any] = field(hash=False)
    kernel: str
    #: Positions among the plan's buffers.
    reads: tuple[int, ...]
    writes: tuple[int, ...]


@dataclass(frozen=True)
class Buffer:
    name: str
    space: str
    bytes: int
    offset: int
    first_step: int
    last_step: int


@dataclass(frozen=True)
class Placement:
    """What became of one operand of a concat, or of one slice."""

    node: str
    kind: str
    operand: str
    outcome: str
    reason: str
    bytes: int


@dataclass(frozen=True)
class Copy:
    """A step that only moves elements."""

    node: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class OpenSize:
    """A size that may differ from run to run."""

    name: str
    value: int
    #: What needed the very number, so that each new one is planned anew. Empty if nothing did.
    pinned_by: str


@dataclass(frozen=True)
class Explanation:
    """The plan for one set of input shapes, with the fields of `sennit explain --json`."""

    target: str
    steps: tuple[Step, ...]
    copies: tuple[Copy, ...]
    duplicated_bytes: int
    arena_bytes: int
    constant_bytes: int
    buffers: tuple[Buffer, ...]
    placements: tuple[Placement, ...]
    peak_live_bytes: int
    #: What predication added to shaders. None without any.
    selects: int | None
    mask_ops: int | None
    open_sizes: tuple[OpenSize, ...]
    #: What other shapes must meet to share the plan.
    guards: tuple[str, ...]


@dataclass(frozen=True)
class Statistics:
    """The work that a compiled model has done over all its plans."""

    plans: int
    kernels_compiled: int
    kernels_loaded: int
    constants_packed: int


@dataclass(frozen=True)
class Device:
    #: What `device=` takes.
    id: str
    name: str
    features: tuple[str, ...]
    threads: int


def read_explanation(fields: dict[str, Any]) -> Explanation:
    kinds = {
        "steps": Step,
        "copies": Copy,
        "buffers": Buffer,
        "placements": Placement,
        "open_sizes": OpenSize,
    }
    for key, kind in kinds.items():
        fields[key] = tuple(kind(**item) for item in fields[key])
    return Explanation(**fields)


def devices() -> list[Device]:
    """The CPU, and the Vulkan devices."""
    return [Device(**fields) for fields in _native.devices()]

"""What Sennit tells about models, plans and devices."""

from __future__ import annotations

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Copy:
    """A step that only moves elements."""

    node: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class Explanation:
    """The plan for one set of input shapes, with the fields of `sennit explain --json`."""

    target: str
    steps: tuple[Step, ...]
    copies: tuple[Copy, ...]
    duplicated_bytes: int
    arena_bytes: int
    constant_bytes: int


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
    fields["steps"] = tuple(Step(**step) for step in fields["steps"])
    fields["copies"] = tuple(Copy(**copy) for copy in fields["copies"])
    return Explanation(**fields)


def devices() -> list[Device]:
    """The CPU, and the Vulkan devices."""
    return [Device(**fields) for fields in _native.devices()]

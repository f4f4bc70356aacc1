"""The options of `CompiledModel.save`, and what a saved model tells about itself."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sennit._arrays import Array
from sennit._errors import InvalidError
from sennit._options import read_shape

_Value = TypeVar("_Value")
#: For each axis a size, or the least and the greatest; or a text such as "1x3x32..640x32..640".
ShapeRange = Sequence[int | tuple[int, int]] | Array | str


@dataclass(frozen=True)
class SavedInfo:
    """What the file of a saved model holds."""

    #: Of the file's format.
    version: int
    bytes: int
    #: The "name" of each, the "features" that its CPU must have, and its number of "plans".
    targets: tuple[dict[str, Any], ...]
    #: The numbers of threads that the work is divided for. Any number can run it.
    threads: tuple[int, ...]
    #: Each entry has a range for every input, such as "f32[1x3x32..640x32..640]".
    shapes: tuple[tuple[str, ...], ...]
    #: The runs within those ranges that have no plan.
    gaps: tuple[str, ...]


def read_range(shape: ShapeRange, what: str) -> list[tuple[int, int]]:
    """The least and the greatest size of each axis."""
    axes: Any = getattr(shape, "shape", shape)
    if isinstance(shape, str):
        if not re.fullmatch(r"\d+(\.\.\d+)?(x\d+(\.\.\d+)?)*", shape):
            raise InvalidError(f"{what}: expected a shape such as 1x3x32..640, found '{shape}'")
        axes = [[int(end) for end in axis.split("..")] for axis in shape.split("x")]
    ends = [read_shape(axis if isinstance(axis, tuple | list) else [axis], what) for axis in axes]
    if any(len(pair) not in (1, 2) for pair in ends):
        raise InvalidError(f"{what}: expected a size or a pair for each axis, but got {shape}")
    return [(pair[0], pair[-1]) for pair in ends]


def as_list(
    given: Mapping[Any, _Value] | Sequence[Mapping[Any, _Value]] | None,
) -> list[Mapping[Any, _Value]]:
    return [] if given is None else [given] if isinstance(given, Mapping) else list(given)

"""The options of loading and compiling, and the plain form in which the extension reads them."""

from __future__ import annotations

import numbers
import operator
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from sennit._arrays import element_of
from sennit._errors import InvalidError

# These are in the order of the C++ enumerations.
_PRECISIONS = ("f32", "bf16", "f16")
_LAYOUTS = ("channels-last", "blocked16")
_FILTERS = ("nearest", "linear")
_EDGES = ("clamp", "repeat", "mirror", "border")


class LoadOptions(TypedDict, total=False):
    """What a model's file leaves open. A binding goes by its name, its number or "SET.BINDING"."""

    #: The SPIR-V entry point.
    entry_point: str
    #: SPIR-V specialization constants by id.
    specialization: Mapping[int, float]
    #: A shader's workgroup counts along up to three axes.
    groups: int | Sequence[int]
    #: What `gl_SubgroupSize` is: 4, 8 (the default), 16 or 32.
    subgroup_size: int
    #: Push constants by member name or index.
    push: Mapping[Any, float | Iterable[float]]
    #: The element type and shape of each writable binding that starts as zeros.
    outputs: Mapping[Any, tuple[DTypeLike, Sequence[int]]]
    #: The filter and edge mode of sampled images, such as "linear,clamp".
    samplers: Mapping[Any, str]
    #: ONNX custom operators by "Name" or "domain.Name": GLSL that defines the function `Name`.
    functions: Mapping[str, str]
    #: Where a GLSL shader's `#include` may look, beside the shader's own folder.
    include_folders: Sequence[str | os.PathLike[str]]
    #: The content of ONNX external data by its location, in place of files.
    external_data: Mapping[str, bytes | bytearray | memoryview]
    #: Where an ONNX model in memory finds its other external data.
    external_data_folder: str | os.PathLike[str]
    #: Maps the model's files in place of copying them. They must not change while the model lives.
    map: bool
    #: A saved model holds machine code. Set this to False for files from others.
    allow_saved: bool


def _position(word: str, known: Sequence[str], what: str) -> int:
    if word not in known:
        raise InvalidError(f"unknown {what} '{word}': expected one of {', '.join(known)}")
    return known.index(word)


def _natural(value: SupportsIndex, what: str, bits: int = 32) -> int:
    number = operator.index(value)
    if not 0 <= number < 2**bits:
        raise InvalidError(f"{what}: expected a number from 0 to {2**bits - 1}, but got {number}")
    return number


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what}: expected a string, but got {type(value).__name__}")
    return value


def _number(value: SupportsFloat, what: str) -> float:
    """Whole numbers keep all their 64 bits."""
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{what}: expected a number, but got {type(value).__name__}")
    return float(value)


def _components(value: object, what: str) -> list[float]:
    return [_number(each, what) for each in np.asarray(value, object).flat]


def read_shape(sizes: Iterable[SupportsIndex], what: str) -> tuple[int, ...]:
    return tuple(_natural(size, what, bits=63) for size in sizes)


def _groups(value: int | Sequence[int]) -> list[int]:
    counts = [_natural(count, "groups") for count in np.asarray(value, object).flat]
    if not 1 <= len(counts) <= 3:
        raise InvalidError(f"expected workgroup counts such as (80, 45, 1), but got {value}")
    return [*counts, 1, 1][:3]


def _sampler(modes: str) -> tuple[int, int]:
    chosen_filter, chosen_edge = 0, 0
    for mode in _text(modes, "samplers").split(","):
        position = _position(mode.strip(), _FILTERS + _EDGES, "sampler mode")
        if position < len(_FILTERS):
            chosen_filter = position
        else:
            chosen_edge = position - len(_FILTERS)
    return chosen_filter, chosen_edge


def encode_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidError("a file's name cannot hold a null character")
    return encoded


def _folders(folders: Sequence[str | os.PathLike[str]]) -> list[bytes]:
    if isinstance(folders, str | bytes | os.PathLike):
        raise TypeError("include_folders: expected a list of folders")
    return [encode_path(folder) for folder in folders]


def load_settings(options: LoadOptions) -> dict[str, Any]:
    for name in options:
        if name not in LoadOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument '{name}'")
    return {
        "entry_point": _text(options.get("entry_point", ""), "entry_point"),
        "specialization": {
            _natural(number, "specialization"): _number(value, f"specialization constant {number}")
            for number, value in options.get("specialization", {}).items()
        },
        "groups": _groups(options["groups"]) if "groups" in options else None,
        "subgroup_size": _natural(options["subgroup_size"], "subgroup_size", 8)
        if "subgroup_size" in options
        else None,
        "push": {
            str(name): _components(value, f"push constant '{name}'")
            for name, value in options.get("push", {}).items()
        },
        "outputs": {
            str(name): (
                element_of(dtype, f"output '{name}'"),
                read_shape(shape, f"output '{name}'"),
            )
            for name, (dtype, shape) in options.get("outputs", {}).items()
        },
        "samplers": {
            str(name): _sampler(each) for name, each in options.get("samplers", {}).items()
        },
        "functions": {
            str(name): _text(code, f"function '{name}'")
            for name, code in options.get("functions", {}).items()
        },
        "include_folders": _folders(options.get("include_folders", ())),
        "external_data": {
            encode_path(location): bytes(memoryview(data))
            for location, data in options.get("external_data", {}).items()
        },
        "external_data_folder": encode_path(options.get("external_data_folder", "")),
        "map": bool(options.get("map", False)),
        "allow_saved": bool(options.get("allow_saved", True)),
    }


def compile_settings(
    device: str | None,
    threads: int | None,
    precision: str | None,
    target: str | None,
    layout: str | None,
    disable: Collection[str] | None,
    seed: int | None,
) -> dict[str, Any]:
    """Has only the options that were given."""
    settings: dict[str, Any] = {}
    if device is not None:
        settings["device"] = _text(device, "device")
    if threads is not None:
        settings["threads"] = _natural(threads, "threads", bits=31)
    if precision is not None:
        settings["precision"] = _position(precision, _PRECISIONS, "precision")
    if target is not None:
        settings["target"] = _text(target, "target")
    if layout is not None:
        settings["layout"] = _position(layout, _LAYOUTS, "layout")
    if disable is not None:
        names = [disable] if isinstance(disable, str) else disable
        settings["disable"] = frozenset(_text(name, "disable") for name in names)
    if seed is not None:
        settings["seed"] = _natural(seed, "seed", bits=64)
    return settings


def save_settings(
    targets: str | Sequence[str], threads: Sequence[int], largest_size: int
) -> dict[str, Any]:
    names = [targets] if isinstance(targets, str) else targets
    return {
        "targets": [_text(name, "targets") for name in names],
        "threads": [_natural(count, "threads", bits=31) for count in threads],
        "largest_size": _natural(largest_size, "largest_size", bits=63),
    }


DEFAULT_SETTINGS = {
    **compile_settings(None, 0, None, "host", "channels-last", (), None),
    "device": None,
    "precision": None,
    "seed": None,
}

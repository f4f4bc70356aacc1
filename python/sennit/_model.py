"""Models that are parsed but not compiled, and how they travel through pickle."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from sennit import _native
from sennit._options import LoadOptions, encode_path, load_settings
from sennit._reports import TensorInfo
from sennit._saving import SavedInfo

if TYPE_CHECKING:
    from typing_extensions import Unpack


@runtime_checkable
class Message(Protocol):
    """Such as an `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Message
_Recipe = tuple[Callable[..., "Model"], tuple[Any, ...]]


def _tensors(described: Sequence[dict[str, Any]], share_names: bool) -> list[TensorInfo]:
    """ONNX may list one value twice. Elsewhere two tensors may have one name, which runs need to
    tell them apart, so the later one gets its position in front."""
    tensors: list[TensorInfo] = []
    for position, fields in enumerate(described):
        while not share_names and any(each.name == fields["name"] for each in tensors):
            fields["name"] = f"{position}/{fields['name']}"
        tensors.append(TensorInfo(**fields))
    return tensors


class Model:
    """A parsed model, which `load` gives and `compile` and `chain` take."""

    def __init__(self, native: _native.Model, recipe: Callable[[], _Recipe]) -> None:
        self._native = native
        self._recipe = recipe
        info = native.describe()
        #: "onnx", "spirv-graph", "tosa", "vgf", "shader" or "chain".
        self.format: str = info["format"]
        self.inputs = _tensors(info["inputs"], self.format == "onnx")
        self.outputs = _tensors(info["outputs"], self.format == "onnx")
        #: The ONNX inputs that have a default. A run may give them too.
        self.defaults = _tensors(info["defaults"], share_names=True)
        #: The graph constants that `compile` needs, by id.
        self.constants: Mapping[int, TensorInfo] = {
            number: TensorInfo(**fields) for number, fields in info["constants"].items()
        }
        self.metadata: dict[str, str] = info["metadata"]
        self.entry_points: tuple[str, ...] = info["entry_points"]
        #: How often each operator occurs.
        self.operators: dict[str, int] = info["operators"]
        self.unsupported_operators: tuple[str, ...] = info["unsupported_operators"]
        saved = native.saved()
        #: None unless `CompiledModel.save` wrote it. `format` is then what it was compiled from.
        self.saved = None if saved is None else SavedInfo(**saved)

    def __reduce__(self) -> _Recipe:
        return self._recipe()

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(t.name for t in side) for side in (self.inputs, self.outputs))
        return f"<sennit.Model {self.format}: ({inputs}) -> ({outputs})>"


def _picklable(native: _native.Model, name: str, settings: dict[str, Any]) -> Model:
    """A pickle holds the content as it was loaded, and refers to no file."""
    kept: dict[str, Any] = settings | {
        "include_folders": [],
        "external_data": {},
        "external_data_folder": b"",
    }

    def recipe() -> _Recipe:
        content, external_data = native.content()
        data = {location: array.tobytes() for location, array in external_data.items()}
        return _from_bytes, (content.tobytes(), name, kept | {"external_data": data})

    return Model(native, recipe)


def _from_bytes(content: bytes, name: str, settings: dict[str, Any]) -> Model:
    """Pickles name this function. They lack the settings that were added after they were made."""
    settings = load_settings({}) | settings
    return _picklable(_native.load_bytes(content, os.fsencode(name), settings), name, settings)


def _from_file(path: str, settings: dict[str, Any]) -> Model:
    return _picklable(_native.load_file(encode_path(path), settings), path, settings)


def _restore(path: str, content: bytes, settings: dict[str, Any]) -> Model:
    """Opens a pickle of format 1, whose external data and includes lie beside the original file."""
    try:
        is_there = Path(path).is_file() and Path(path).read_bytes() == content
    except OSError:
        is_there = False
    if not is_there:
        return _from_bytes(content, path, settings)
    # Format 1 let a shader include headers from anywhere.
    return _from_file(path, load_settings({"include_folders": [Path(path).anchor]}) | settings)


def with_inputs(model: Model, names: list[str]) -> Model:
    return Model(model._native.with_inputs(names), lambda: (with_inputs, (model, names)))


def join(parts: Sequence[Model]) -> Model:
    if len(parts) == 1:
        return parts[0]
    return Model(_native.chain([part._native for part in parts]), lambda: (join, (parts,)))


def load(source: Source, **options: Unpack[LoadOptions]) -> Model:
    """Parses a file, its content as bytes, or an `onnx.ModelProto`. The content tells the format:
    ONNX, TOSA, VGF, a SPIR-V graph, a compute shader in GLSL or SPIR-V, or a saved model."""
    settings = load_settings(options)
    if isinstance(source, str | os.PathLike):
        return _from_file(os.fsdecode(source), settings)
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), "model", settings)
    if isinstance(source, Message):
        return _from_bytes(source.SerializeToString(), "model", settings)
    raise TypeError(f"expected a path, bytes or an ONNX model, but got {type(source).__name__}")

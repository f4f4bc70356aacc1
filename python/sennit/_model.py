"""Models that are parsed but not compiled, and how they travel through pickle."""

from __future__ import annotations

import mmap
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from sennit import _native
from sennit._errors import InvalidError
from sennit._options import LoadOptions, load_settings
from sennit._reports import TensorInfo

if TYPE_CHECKING:
    from typing_extensions import Unpack


@runtime_checkable
class Message(Protocol):
    """Such as an `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Message
#: How ONNX encodes the key under which a tensor names its file.
_EXTERNAL_DATA_KEY = b"\x0a\x08location"
_Recipe = tuple[Callable[..., "Model"], tuple[Any, ...]]


def _stamp_of(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


class _OpenFile:
    """Holds on to a model's file, so that it can be pickled after it was moved or deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._descriptor = os.open(path, os.O_RDONLY) if path.is_file() else None
        if self._descriptor is not None:
            weakref.finalize(self, os.close, self._descriptor)
            self._stamp = _stamp_of(self._descriptor)

    def content(self) -> mmap.mmap:
        if self._descriptor is None:
            raise InvalidError(f"{self.path}: a pipe cannot be read again")
        if _stamp_of(self._descriptor) != self._stamp:
            raise InvalidError(f"{self.path}: the file was overwritten after it was loaded")
        return mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)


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

    def __init__(
        self,
        native: _native.Model,
        recipe: Callable[[], _Recipe],
        content: Callable[[], bytes | mmap.mmap] = bytes,
    ) -> None:
        self._native = native
        self._recipe = recipe
        self._content = content
        info = native.describe()
        #: "onnx", "spirv-graph", "tosa", "vgf", "shader" or "chain".
        self.format: str = info["format"]
        self.inputs = _tensors(info["inputs"], self.format == "onnx")
        self.outputs = _tensors(info["outputs"], self.format == "onnx")
        #: The graph constants that `compile` needs, by id.
        self.constants: Mapping[int, TensorInfo] = {
            number: TensorInfo(**fields) for number, fields in info["constants"].items()
        }
        self.metadata: dict[str, str] = info["metadata"]
        self.entry_points: tuple[str, ...] = info["entry_points"]
        #: How often each operator occurs.
        self.operators: dict[str, int] = info["operators"]
        self.unsupported_operators: tuple[str, ...] = info["unsupported_operators"]

    def __reduce__(self) -> _Recipe:
        return self._recipe()

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(t.name for t in side) for side in (self.inputs, self.outputs))
        return f"<sennit.Model {self.format}: ({inputs}) -> ({outputs})>"


def _from_bytes(content: bytes, name: str, settings: dict[str, Any]) -> Model:
    native = _native.load_bytes(content, os.fsencode(name), settings)
    return Model(native, lambda: (_from_bytes, (content, name, settings)), lambda: content)


def _from_file(path: str, settings: dict[str, Any]) -> Model:
    if "\0" in path:
        raise InvalidError("a file's name cannot hold a null character")
    native = _native.load_file(os.fsencode(path), settings)
    file = _OpenFile(Path(path))
    return Model(
        native, lambda: (_restore, (str(file.path), file.content()[:], settings)), file.content
    )


def load_detached(path: str) -> Model:
    """Reads an ONNX file into memory of its own, so that overwriting the file changes nothing. One
    that has external data stays mapped, since only its path leads to that."""
    settings = load_settings({})
    mapped = _from_file(path, settings)
    if mapped.format != "onnx" or not Path(path).is_file():
        return mapped
    content = mapped._content()
    if content.find(_EXTERNAL_DATA_KEY) >= 0:
        return mapped
    native = _native.load_bytes(content[:], os.fsencode(path), settings)
    return Model(native, mapped._recipe, mapped._content)


def _restore(path: str, content: bytes, settings: dict[str, Any]) -> Model:
    """Prefers the same file in the same place: processes share its pages, and it can refer to
    external data or includes."""
    try:
        is_there = Path(path).is_file() and Path(path).read_bytes() == content
    except OSError:
        is_there = False
    return _from_file(path, settings) if is_there else _from_bytes(content, path, settings)


def join(parts: Sequence[Model]) -> Model:
    if len(parts) == 1:
        return parts[0]
    return Model(_native.chain([part._native for part in parts]), lambda: (join, (parts,)))


def load(source: Source, **options: Unpack[LoadOptions]) -> Model:
    """Parses a file, its content as bytes, or an `onnx.ModelProto`. The content tells the format:
    ONNX, TOSA, VGF, a SPIR-V graph, or a compute shader in GLSL or SPIR-V."""
    settings = load_settings(options)
    if isinstance(source, str | os.PathLike):
        return _from_file(os.fsdecode(source), settings)
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), "model", settings)
    if isinstance(source, Message):
        return _from_bytes(source.SerializeToString(), "model", settings)
    raise TypeError(f"expected a path, bytes or an ONNX model, but got {type(source).__name__}")

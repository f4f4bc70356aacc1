"""Makes `import onnxruntime`, and questions about that package, lead to `sennit.ort`."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from sennit.ort import _errors, _original
from sennit.ort._original import NAME

#: The release whose interface this follows. Callers parse and compare it.
VERSION = "1.32.0"
#: Where callers find the exceptions, and older ones the classes too.
_INNER_MODULES = ("_pybind_state", "onnxruntime_pybind11_state", "onnxruntime_inference_collection")


class _Distribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        fields = f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {VERSION}\nSummary: sennit.ort\n"
        return fields if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path


class _Finder(metadata.DistributionFinder):
    """Ultralytics and Transformers ask `importlib.metadata` whether ONNX Runtime is installed, and
    the former installs it if not."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Subpackages such as `quantization` are those of the installed ONNX Runtime."""
        parent = name.rpartition(".")[0]
        folder = _original.find_folder() if parent in _original.stand_ins else None
        if folder is None:
            return None
        return PathFinder.find_spec(name, [str(folder.joinpath(*parent.split(".")[1:]))])

    def find_distributions(
        self, context: metadata.DistributionFinder.Context | None = None
    ) -> Iterator[metadata.Distribution]:
        if context is not None and (context.name or "").lower() == NAME:
            yield _Distribution()


def _add_module(parent: ModuleType, name: str, contents: dict[str, object]) -> ModuleType:
    module = ModuleType(name)
    _original.displace(name, module)
    vars(module)["__getattr__"] = partial(_original.attribute, name)
    vars(module).update(contents, __spec__=ModuleSpec(name, None, is_package=True), __path__=[])
    setattr(parent, name.rpartition(".")[2], module)
    return module


def install() -> None:
    """Makes `import onnxruntime` give `sennit.ort` in this process, whether ONNX Runtime is
    installed or not. Call it before anything imports that."""
    replacement = sys.modules["sennit.ort"]
    present = sys.modules.get(NAME)
    if present is replacement:
        return
    if present is not None:
        message = "onnxruntime was imported before sennit.ort.install(), and its importers keep it"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    _original.displace(NAME, replacement)
    contents = {name: getattr(replacement, name) for name in replacement.__all__}
    contents |= {name: value for name, value in vars(_errors).items() if isinstance(value, type)}
    inner = _add_module(replacement, f"{NAME}.capi", {})
    for name in _INNER_MODULES:
        _add_module(inner, f"{NAME}.capi.{name}", contents)
    sys.meta_path.insert(0, _Finder())

"""The installed ONNX Runtime, which stays within reach after `install` has taken its name."""

from __future__ import annotations

import functools
import sys
import threading
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

NAME = "onnxruntime"
#: By the names that they have in ONNX Runtime.
stand_ins: dict[str, ModuleType] = {}
_originals: dict[str, ModuleType] = {}
_lock = threading.RLock()


@functools.cache
def find_folder() -> Path | None:
    spec = PathFinder.find_spec(NAME)
    return Path(spec.origin).parent if spec is not None and spec.origin else None


def displace(name: str, stand_in: ModuleType) -> None:
    with _lock:
        if name in sys.modules:
            _originals[name] = sys.modules[name]
        sys.modules[name] = stand_ins[name] = stand_in


def load(name: str = NAME) -> ModuleType:
    """One of its modules. They import each other by name, so the stand-ins step aside meanwhile."""
    with _lock:
        if name not in _originals:
            for taken in stand_ins:
                del sys.modules[taken]
            sys.modules.update(_originals)
            try:
                _originals[name] = import_module(name)
            finally:
                _originals.update(
                    {each: sys.modules[each] for each in stand_ins if each in sys.modules}
                )
                sys.modules.update(stand_ins)
        return _originals[name]


def attribute(module: str, name: str) -> object:
    """For a stand-in's `__getattr__`: what Sennit lacks is ONNX Runtime's own."""
    if name.startswith("__") or find_folder() is None:
        raise AttributeError(f"module '{module}' has no attribute '{name}' in Sennit")
    return getattr(load(module), name)

"""A compiler and runtime for neural-network graphs and compute shaders.

model = sennit.compile("model.onnx")
outputs = model.run({"images": array})
"""

from sennit import _native
from sennit._compiled import CompiledModel, chain, compile  # noqa: A004
from sennit._errors import (
    CancelledError,
    Error,
    InternalError,
    InvalidError,
    ResourceError,
    UnsupportedError,
)
from sennit._model import Model, load
from sennit._options import LoadOptions
from sennit._reports import (
    Buffer,
    Copy,
    Device,
    Explanation,
    OpenSize,
    Placement,
    Statistics,
    Step,
    TensorInfo,
    devices,
)
from sennit._saving import SavedInfo

__version__ = _native.version

__all__ = [
    "Buffer",
    "CancelledError",
    "CompiledModel",
    "Copy",
    "Device",
    "Error",
    "Explanation",
    "InternalError",
    "InvalidError",
    "LoadOptions",
    "Model",
    "OpenSize",
    "Placement",
    "ResourceError",
    "SavedInfo",
    "Statistics",
    "Step",
    "TensorInfo",
    "UnsupportedError",
    "chain",
    "compile",
    "devices",
    "load",
]

# Tracebacks then name the exceptions as users import them.
for _exception in (Error, *Error.__subclasses__()):
    _exception.__module__ = __name__

"""ONNX Runtime's Python interface, on Sennit.

import sennit.ort as onnxruntime
sennit.ort.install()  # or this, for libraries that import onnxruntime themselves
"""

from pathlib import Path

import sennit
from sennit.ort import _original
from sennit.ort._errors import (
    Fail,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    RuntimeException,
)
from sennit.ort._install import VERSION, install
from sennit.ort._metadata import ModelMetadata, NodeArg
from sennit.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtArenaCfg,
    OrtMemoryInfo,
    OrtMemType,
    RunOptions,
    SessionOptions,
)
from sennit.ort._session import PROVIDER, InferenceSession, set_seed
from sennit.ort._values import IOBinding, OrtValue

__version__ = version = VERSION
package_name = _original.NAME
SessionIOBinding = IOBinding

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelMetadata",
    "NoSuchFile",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "RuntimeException",
    "SessionIOBinding",
    "SessionOptions",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "provider_library",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return VERSION


def get_build_info() -> str:
    return f"Sennit {sennit.__version__}"


def provider_library() -> str:
    """The path of `SennitExecutionProvider`'s library, for the real ONNX Runtime to register."""
    return str(Path(sennit.__file__).with_name("lib") / "libsennit_provider.so")


def _ignore(*arguments: object, **options: object) -> None:
    """Sennit has no log, telemetry, CUDA libraries, or arena and thread pool to configure."""


set_default_logger_severity = set_default_logger_verbosity = _ignore
enable_telemetry_events = disable_telemetry_events = preload_dlls = _ignore
create_and_register_allocator = create_and_register_allocator_v2 = _ignore
set_global_thread_pool_sizes = _ignore


def __getattr__(name: str) -> object:
    # A name with an underscore may be a module here that is not imported yet.
    if name.startswith("_"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return _original.attribute(_original.NAME, name)

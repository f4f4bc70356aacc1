"""ONNX Runtime's options. Those that only tune it are kept and have no effect. Those that only it
can heed send the model there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum
from types import ModuleType
from typing import Any

from sennit import _native
from sennit.ort._values import OrtValue


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType


class OrtArenaCfg:
    """Has no effect: Sennit plans its memory ahead of each run."""

    def __init__(self, *settings: object) -> None:
        self._settings = settings


def _look_up(entries: dict[str, str], key: str, owner: str) -> str:
    if key not in entries:
        raise RuntimeError(f"{owner} does not have configuration with key: {key}")
    return entries[key]


@dataclass(eq=False)
class SessionOptions:
    #: Sennit's `threads`. As in ONNX Runtime, a negative number means the default too.
    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _denoted_sizes: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _external_data: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)
    #: The methods that only ONNX Runtime has, with the arguments that they were called with.
    _foreign_calls: list[tuple[str, tuple[Any, ...]]] = field(
        default_factory=list, init=False, repr=False
    )

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sennit reads "sennit.device" and "sennit.precision"."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key, "SessionOptions")

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._denoted_sizes[denotation.lower()] = size

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._external_data[name] = bytes(buffer)[:length]

    def has_providers(self) -> bool:
        return False

    def register_custom_ops_library(self, path: str) -> None:
        self._foreign_calls.append(("register_custom_ops_library", (path,)))

    def add_initializer(self, name: str, value: OrtValue) -> None:
        self._foreign_calls.append(("add_initializer", (name, value)))

    def add_external_initializers(self, names: list[str], values: list[OrtValue]) -> None:
        self._foreign_calls.append(("add_external_initializers", (names, values)))

    def _translate(self, runtime: ModuleType, kept: list[object]) -> Any:
        """For the installed ONNX Runtime. What it only borrows is added to `kept`."""

        def lend(value: object) -> object:
            if isinstance(value, list):
                return [lend(item) for item in value]
            kept.append(
                runtime.OrtValue.ortvalue_from_numpy(value.numpy())
                if isinstance(value, OrtValue)
                else value
            )
            return kept[-1]

        options = runtime.SessionOptions()
        for name in (each.name for each in fields(self) if each.init):
            setattr(options, name, type(getattr(options, name))(getattr(self, name)))
        for key, value in self._entries.items():
            options.add_session_config_entry(key, value)
        for name, size in self._sizes.items():
            options.add_free_dimension_override_by_name(name, size)
        for name, size in self._denoted_sizes.items():
            options.add_free_dimension_override_by_denotation(name, size)
        for name, data in self._external_data.items():
            options.add_external_initializers_from_files_in_memory(
                [name], [lend(data)], [len(data)]
            )
        for name, arguments in self._foreign_calls:
            getattr(options, name)(*map(lend, arguments))
        return options


class RunOptions:
    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminator = _native.Terminator()

    @property
    def terminate(self) -> bool:
        """Setting it, from any thread, stops the runs that have these options."""
        return self._terminator.is_set

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminator.is_set = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key, "RunOptions")

"""ONNX Runtime's options. Those that only tune it are kept and have no effect. Those that would
change the results are refused."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NoReturn

from sennit import _native
from sennit.ort import _errors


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


def _look_up(entries: dict[str, str], key: str, owner: str) -> str:
    if key not in entries:
        raise RuntimeError(f"{owner} does not have configuration with key: {key}")
    return entries[key]


def _refuse(what: str) -> NoReturn:
    raise _errors.NotImplemented(what)


@dataclass(eq=False)
class SessionOptions:
    #: Sennit's `threads`.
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

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Sennit reads "sennit.device" and "sennit.precision"."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key, "SessionOptions")

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Has no effect: every run is specialized for its shapes anyway."""

    def has_providers(self) -> bool:
        return False

    def register_custom_ops_library(self, path: str) -> None:
        _refuse(f"{path}: Sennit takes custom operators as GLSL, in sennit.compile(functions=...)")

    def add_initializer(self, name: str, value: Any) -> None:
        _refuse(f"the initializer '{name}' cannot be replaced: Sennit takes it from the model")

    def add_external_initializers(self, names: list[str], values: list[Any]) -> None:
        _refuse("Sennit takes initializers from the model's files only")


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

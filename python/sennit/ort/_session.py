"""`InferenceSession`, on top of a compiled model."""

from __future__ import annotations

import operator
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import sennit
from sennit._arrays import Array
from sennit.ort import _errors, _original
from sennit.ort._engines import OriginalEngine, SennitEngine, copy_result, may_fall_back
from sennit.ort._metadata import ModelMetadata, NodeArg
from sennit.ort._options import RunOptions, SessionOptions
from sennit.ort._values import IOBinding, OrtValue

#: Callers look for this name, and it is true of where Sennit runs.
PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, dict[Any, Any]]]

_seed: int | None = None


def set_seed(seed: int) -> None:
    """Seeds the random operators without a `seed` attribute, in the sessions made from now on."""
    global _seed  # noqa: PLW0603 (ONNX Runtime's seed belongs to the process)
    _seed = operator.index(seed) % 2**64


def _check_providers(providers: Providers | None) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            message = f"Specified provider '{name}' is not in available provider names."
            warnings.warn(f"{message} Available providers: '{PROVIDER}'", stacklevel=3)


def _overlaps(target: Array, inputs: Mapping[str, Array]) -> bool:
    return any(np.may_share_memory(target, array) for array in inputs.values())


class InferenceSession:
    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        _check_providers(providers)
        self._options = sess_options or SessionOptions()
        source = self._source = (
            path_or_bytes if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        )
        # Hugging Face's Optimum and others read this private attribute.
        self._model_path = None if isinstance(source, bytes) else source
        self._engine: SennitEngine | OriginalEngine
        try:
            self._engine = SennitEngine(source, self._options, _seed)
        except _errors.NotImplemented as refusal:
            self._fall_back(refusal)
            return
        if self._options.enable_profiling:
            warnings.warn("Sennit writes no file for SessionOptions.enable_profiling", stacklevel=2)
        if self._options.optimized_model_filepath:
            self._write_optimized_model()

    def _fall_back(self, refusal: _errors.NotImplemented) -> None:
        if not may_fall_back():
            raise refusal
        warnings.warn(
            f"ONNX Runtime runs this model, since Sennit cannot: {refusal}",
            RuntimeWarning,
            stacklevel=3,
        )
        self._engine = OriginalEngine(self._source, self._options)

    def _write_optimized_model(self) -> None:
        """ONNX Runtime's own optimizer and quantizer make a session only for that file."""
        if _original.find_folder() is not None:
            OriginalEngine(self._source, self._options)
        else:
            warnings.warn(
                "Sennit writes no file for SessionOptions.optimized_model_filepath", stacklevel=3
            )

    def get_inputs(self) -> list[NodeArg]:
        return list(self._engine.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._engine.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return list(self._engine.defaults)

    def get_modelmeta(self) -> ModelMetadata:
        return self._engine.metadata

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        _check_providers(providers)

    def enable_fallback(self) -> None:
        """There is one provider, and nothing to fall back to."""

    disable_fallback = enable_fallback

    def end_profiling(self) -> str:
        """Sennit writes no profile, and then the file's name is empty."""
        engine = self._engine
        return str(engine.session.end_profiling()) if isinstance(engine, OriginalEngine) else ""

    def get_profiling_start_time_ns(self) -> int:
        return 0

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        return self._run(output_names, input_feed, None, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        results = self.run(output_names, input_dict_ort_values, run_options)
        return [OrtValue(result) for result in results]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(results, user_data, error)` on another thread."""
        inputs = dict(input_feed)

        def work() -> None:
            try:
                results, message = self.run(output_names, inputs, run_options), ""
            except (sennit.Error, TypeError, ValueError) as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        if iobinding._session is not self:
            raise ValueError("IOBinding must be used with the session that created it.")
        inputs, targets = iobinding._inputs, iobinding._targets
        if not targets:
            raise _errors.InvalidArgument("At least one output should be requested.")
        given = {name: target for name, target in targets.items() if target is not None}
        # A recurrent state is often bound as both input and output, and is written afterwards.
        direct = {name: target for name, target in given.items() if not _overlaps(target, inputs)}
        results = dict(
            zip(targets, self._run([*targets], inputs, direct, run_options), strict=True)
        )
        for name in given.keys() - direct.keys():
            copy_result(name, results[name], given[name])
        iobinding._results = list((results | given).values())

    def _run(
        self,
        output_names: Sequence[str] | None,
        feed: Mapping[str, Any],
        out: Mapping[str, Array] | None,
        options: RunOptions | None,
    ) -> list[Array]:
        if not hasattr(feed, "items"):
            raise TypeError(f"expected a dictionary of inputs, but got {type(feed).__name__}")
        # ONNX Runtime passes over a feed that is None.
        arrays = {
            name: value._array if type(value) is OrtValue else value
            for name, value in feed.items()
            if value is not None
        }
        engine = self._engine
        try:
            return engine.run(output_names, arrays, out, options)
        except _errors.NotImplemented as refusal:
            # With open sizes, the first run is where a model meets its types.
            if isinstance(engine, OriginalEngine):
                raise
            if self._engine is engine:
                self._fall_back(refusal)
        return self._engine.run(output_names, arrays, out, options)

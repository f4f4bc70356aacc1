"""`InferenceSession`, on top of a compiled model."""

from __future__ import annotations

import operator
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import sennit
from sennit._arrays import Array
from sennit.ort import _errors
from sennit.ort._metadata import ModelMetadata, NodeArg, describe_tensor, read_header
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
    if isinstance(providers, str):
        raise ValueError("'providers' should be a sequence.")
    for provider in providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            message = f"Specified provider '{name}' is not in available provider names."
            warnings.warn(f"{message} Available providers: '{PROVIDER}'", stacklevel=3)


def _load(source: str | bytes | os.PathLike[str]) -> sennit.Model:
    try:
        return sennit.load(source)
    except sennit.Error as error:
        is_missing = not isinstance(source, bytes) and not Path(source).exists()
        invalid = _errors.NoSuchFile if is_missing else _errors.InvalidProtobuf
        raise _errors.translate(error, invalid) from None


def _compile(model: sennit.Model, options: SessionOptions) -> sennit.CompiledModel:
    try:
        compiled = sennit.compile(
            model,
            device=options._entries.get("sennit.device"),
            threads=options.intra_op_num_threads,
            precision=options._entries.get("sennit.precision"),
            seed=_seed,
        )
        # Callers expect a session to find faults, and to do its slow work, before the first run.
        shapes = {tensor.name: tensor.fixed_shape for tensor in model.inputs}
        if None not in shapes.values():
            compiled.prepare()
    except sennit.Error as error:
        raise _errors.translate(error, _errors.InvalidGraph) from None
    return compiled


def _describe_model(model: sennit.Model) -> ModelMetadata:
    properties = dict(model.metadata)
    if model.format != "onnx":
        return ModelMetadata(properties)
    return read_header(model._native.content()[0].data, properties)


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
        for name in ("enable_profiling", "optimized_model_filepath"):
            if getattr(self._options, name):
                warnings.warn(f"Sennit writes no file for SessionOptions.{name}", stacklevel=2)
        # Hugging Face's Optimum and others read this private attribute.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        model = _load(path_or_bytes)
        self._metadata = _describe_model(model)
        self._compiled = _compile(model, self._options)
        self._inputs = [describe_tensor(each, self._options._sizes) for each in model.inputs]
        self._outputs = [describe_tensor(each, self._options._sizes) for each in model.outputs]
        self._positions = {each.name: position for position, each in enumerate(model.outputs)}

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """There are none: Sennit compiles every initializer in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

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
        """No profile is written, so the file's name is empty."""
        return ""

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
            except (sennit.Error, TypeError) as error:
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
            if (given[name].dtype, given[name].shape) != (results[name].dtype, results[name].shape):
                raise _errors.InvalidArgument(f"output '{name}' does not fit its buffer")
            given[name][...] = results[name]
        iobinding._results = list((results | given).values())

    def _run(
        self,
        output_names: Sequence[str] | None,
        feed: Mapping[str, Any],
        out: Mapping[str, Array] | None,
        options: RunOptions | None,
    ) -> list[Array]:
        try:
            wanted = [self._positions[name] for name in output_names] if output_names else None
        except KeyError as error:
            raise _errors.InvalidArgument(f"Invalid output name:{error.args[0]}") from None
        compiled = self._compiled
        try:
            inputs = [
                value._array if type(value) is OrtValue else value
                for value in compiled._ordered(feed)
            ]
            targets = compiled._targets(out) if out else None
            terminator = None if options is None else options._terminator
            results = compiled._runner.run(inputs, targets, None, terminator)
        except sennit.Error as error:
            raise _errors.translate(error, _errors.InvalidArgument) from None
        return results if wanted is None else [results[position] for position in wanted]

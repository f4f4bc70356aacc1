"""What runs a session's model: Sennit, or the installed ONNX Runtime if Sennit refuses it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import sennit
from sennit._arrays import Array
from sennit.ort import _errors, _original
from sennit.ort._metadata import ModelMetadata, NodeArg, describe_tensor, read_header
from sennit.ort._options import RunOptions, SessionOptions
from sennit.ort._shapes import describe_inputs, describe_outputs

Source = str | bytes
_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"


def _load(source: Source, options: SessionOptions) -> sennit.Model:
    if options._foreign_calls:
        raise _errors.NotImplemented(f"Sennit lacks SessionOptions.{options._foreign_calls[0][0]}")
    try:
        folder = options._entries.get(_FOLDER_ENTRY) or "."
        return sennit.load(
            source,
            external_data=options._external_data,
            external_data_folder=folder,
            allow_saved=False,
        )
    except sennit.Error as error:
        is_missing = not isinstance(source, bytes) and not Path(source).exists()
        invalid = _errors.NoSuchFile if is_missing else _errors.InvalidProtobuf
        raise _errors.translate(error, invalid) from None


def _compile(
    model: sennit.Model, options: SessionOptions, seed: int | None
) -> sennit.CompiledModel:
    try:
        compiled = sennit.compile(
            model,
            device=options._entries.get("sennit.device"),
            threads=max(options.intra_op_num_threads, 0),
            precision=options._entries.get("sennit.precision"),
            seed=seed,
        )
        # Callers expect a session to find faults, and to do its slow work, before the first run.
        if all(tensor.fixed_shape is not None for tensor in model.inputs):
            compiled.prepare()
    except sennit.Error as error:
        raise _errors.translate(error, _errors.InvalidGraph) from None
    return compiled


def copy_result(name: str, result: Array, target: Array) -> None:
    if (target.dtype, target.shape) != (result.dtype, result.shape):
        raise _errors.InvalidArgument(f"output '{name}' does not fit its buffer")
    target[...] = result


class SennitEngine:
    def __init__(self, source: Source, options: SessionOptions, seed: int | None) -> None:
        self._options = options
        model = self._model = _load(source, options)
        self.compiled = _compile(model, options, seed)
        self.inputs = describe_inputs(model, options)
        self.defaults = [describe_tensor(tensor) for tensor in model.defaults]
        self._positions = {each.name: position for position, each in enumerate(model.outputs)}
        #: The name, the axis and the extent of each override.
        self._overrides = [
            (given.name, axis, size)
            for given, tensor in zip(self.inputs, model.inputs, strict=True)
            for axis, (size, declared) in enumerate(
                zip(given.shape, tensor.shape or (), strict=True)
            )
            if size != declared
        ]

    @cached_property
    def outputs(self) -> list[NodeArg]:
        return describe_outputs(self.compiled, self.inputs, self._options)

    @cached_property
    def metadata(self) -> ModelMetadata:
        properties = dict(self._model.metadata)
        if self._model.format != "onnx":
            return ModelMetadata(properties)
        return read_header(self._model._native.content()[0].data, properties)

    def run(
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
        for name, axis, size in self._overrides:
            if name in feed and np.shape(feed[name])[axis : axis + 1] != (size,):
                raise _errors.InvalidArgument(
                    f"input '{name}': the session's options set axis {axis} to {size}"
                )
        try:
            compiled = self.compiled._variant_for(feed) if self.defaults else self.compiled
            targets = compiled._targets(out) if out else None
            terminator = None if options is None else options._terminator
            results = compiled._runner.run(compiled._ordered(feed), targets, None, terminator)
        except sennit.Error as error:
            raise _errors.translate(error, _errors.InvalidArgument) from None
        return results if wanted is None else [results[position] for position in wanted]


def may_fall_back() -> bool:
    return os.environ.get("SENNIT_ORT_FALLBACK") != "0" and _original.find_folder() is not None


class OriginalEngine:
    def __init__(self, source: Source, options: SessionOptions) -> None:
        runtime = _original.load()
        self._borrowed: list[object] = []
        try:
            self.session = runtime.InferenceSession(
                source, options._translate(runtime, self._borrowed), ["CPUExecutionProvider"]
            )
        except Exception as error:
            raise _errors.adopt(error) from error
        self.inputs: list[NodeArg] = self.session.get_inputs()
        self.outputs: list[NodeArg] = self.session.get_outputs()
        self.defaults: list[NodeArg] = self.session.get_overridable_initializers()
        self.metadata: ModelMetadata = self.session.get_modelmeta()

    def run(
        self,
        output_names: Sequence[str] | None,
        feed: Mapping[str, Any],
        out: Mapping[str, Array] | None,
        options: RunOptions | None,
    ) -> list[Array]:
        if options is not None and options.terminate:
            raise _errors.Fail(_errors.TERMINATED)
        try:
            results: list[Array] = self.session.run(output_names, feed)
        except Exception as error:
            raise _errors.adopt(error) from error
        for name, result in zip(output_names or (), results, strict=False):
            if out and name in out:
                copy_result(name, result, out[name])
        return results

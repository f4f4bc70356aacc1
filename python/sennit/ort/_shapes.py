"""The shapes that a session reports and accepts: with overrides, and inferred for the outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sennit
from sennit.ort._metadata import NodeArg, describe_tensor, read_denotations, type_string
from sennit.ort._options import SessionOptions

#: Each gives the first open size, and the step to the next. Most strides of pictures divide them.
_PROBES = ((32, 0), (64, 32), (224, -32), (3, 1))

_Sizes = dict[object, int]


def describe_inputs(model: sennit.Model, options: SessionOptions) -> list[NodeArg]:
    has_denotations = options._denoted_sizes and model.format == "onnx"
    denotations = read_denotations(model._native.content()[0].data) if has_denotations else {}
    inputs = [describe_tensor(tensor) for tensor in model.inputs]
    for each in inputs:
        for axis, meaning in enumerate(denotations.get(each.name, ())):
            if meaning in options._denoted_sizes and not isinstance(each.shape[axis], int):
                each.shape[axis] = options._denoted_sizes[meaning]
        each.shape = [
            options._sizes.get(size, size) if isinstance(size, str) else size for size in each.shape
        ]
    return inputs


def _probe(
    compiled: sennit.CompiledModel, inputs: Sequence[NodeArg]
) -> Iterator[tuple[_Sizes, list[tuple[str, list[int]] | None]]]:
    """The outputs' types for some values of the open sizes. The model may refuse any of those."""
    keys = [
        [(each.name, axis) if size is None else size for axis, size in enumerate(each.shape)]
        for each in inputs
    ]
    symbols = dict.fromkeys(key for shape in keys for key in shape if not isinstance(key, int))
    for first, step in _PROBES if symbols else _PROBES[:1]:
        sizes: _Sizes = {
            symbol: max(2, first + step * place) for place, symbol in enumerate(symbols)
        }
        types = [
            (tensor.element, tuple(key if isinstance(key, int) else sizes[key] for key in shape))
            for tensor, shape in zip(compiled.inputs, keys, strict=True)
        ]
        try:
            yield sizes, compiled._runner.infer_outputs(types)
        except sennit.Error:
            continue


def _explain(extents: Sequence[int], probes: Sequence[_Sizes]) -> int | str | None:
    """The constant, or the name of the input's size, that an extent has been in every probe."""
    if len(set(extents)) == 1:
        return extents[0]
    names = (name for name in probes[0] if [sizes[name] for sizes in probes] == list(extents))
    return next((name for name in names if isinstance(name, str)), None)


def describe_outputs(
    compiled: sennit.CompiledModel, inputs: Sequence[NodeArg], options: SessionOptions
) -> list[NodeArg]:
    """Inferred, where the file leaves something unsaid."""
    outputs = [describe_tensor(tensor) for tensor in compiled.outputs]
    is_said = all(each.shape and None not in each.shape for each in outputs)
    has_overrides = options._sizes or options._denoted_sizes
    is_fixed = all(isinstance(size, int) for each in inputs for size in each.shape)
    if (is_said and not has_overrides and not is_fixed) or any(
        each.shape is None for each in compiled.inputs
    ):
        return outputs
    probes = list(_probe(compiled, inputs))
    if len(probes) < (1 if is_fixed else 3):
        return outputs
    for position, output in enumerate(outputs):
        types = [found for _, results in probes if (found := results[position]) is not None]
        if len(types) != len(probes) or len({len(shape) for _, shape in types}) != 1:
            continue
        output.type = type_string(types[0][0])
        axes = zip(*(shape for _, shape in types), strict=True)
        inferred = [_explain(extents, [sizes for sizes, _ in probes]) for extents in axes]
        declared = output.shape if len(output.shape) == len(inferred) else [None] * len(inferred)
        output.shape = [
            said if size is None else size for size, said in zip(inferred, declared, strict=True)
        ]
    return outputs

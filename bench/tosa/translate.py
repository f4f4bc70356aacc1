"""Translates the benchmark's ONNX models to TOSA, in the manner of the frameworks' converters.

Feature maps, the input among them, are channels-last, and are transposed back where a reshape or
an output needs ONNX's order. It knows only the operators and attributes that these models use.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from bench.agreement import Array
from bench.tosa.graph import PROPAGATE, Graph, Tensor, element_type, serializer

CHANNELS_LAST = (0, 2, 3, 1)


@dataclass(frozen=True)
class Value:
    """An ONNX tensor. Its real values are `(tensor - zero_point) * scale`."""

    tensor: Tensor
    #: For each axis of `tensor`, the ONNX axis that it is.
    order: tuple[int, ...]
    scale: Array = field(default_factory=lambda: np.ones(1))
    zero_point: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape[self.axis(axis)] for axis in range(len(self.order)))

    def axis(self, onnx_axis: int) -> int:
        return self.order.index(onnx_axis % len(self.order))


class Translator:
    """For f32 models. The method for an operator takes its inputs, and then its attributes."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.graph = Graph()
        self.operators: dict[str, Callable[..., Any]] = {
            "Add": lambda a, b: self.combine("ADD", a, b),
            "Concat": self.concat,
            "Conv": self.convolve,
            "Div": lambda a, divisor: self.combine("MUL", a, 1 / divisor),
            "MaxPool": self.max_pool,
            "Mul": lambda a, b: self.combine("MUL", a, b),
            "Reshape": self.reshape,
            "Resize": self.upsample,
            "Shape": lambda x: np.array(x.shape),
            "Sigmoid": lambda x: replace(x, tensor=self.graph.apply("SIGMOID", [x.tensor])),
            "Slice": lambda x, start, end, axis: self.slice(x, axis[0], start[0], end[0]),
            "Softmax": self.softmax,
            "Split": self.split,
            "Sub": lambda a, b: self.combine("SUB", a, b),
            "Transpose": lambda x, perm: replace(x, order=tuple(map(perm.index, x.order))),
        }

    def translate(self, image: Array) -> tuple[bytes, Array]:
        """The `.tosa` file of a model with one input, and what `image` is as its input."""
        graph = self.model.graph
        values: dict[str, Any] = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
        values[""] = None
        values[graph.input[0].name], given = self.declare(image.transpose(CHANNELS_LAST))
        for node in graph.node:
            results = self.translate_node(node, [values[name] for name in node.input])
            values.update(zip(node.output, results, strict=True))
        outputs = [self.in_onnx_order(values[output.name]) for output in graph.output]
        return self.graph.serialize(outputs), np.ascontiguousarray(given)

    def declare(self, image: Array) -> tuple[Value, Array]:
        return Value(self.graph.input(image.shape, "FP32"), CHANNELS_LAST), image

    def translate_node(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        if self.folds(node, inputs):
            feeds = dict(zip(node.input, inputs, strict=True))
            return list(ReferenceEvaluator(node).run(None, feeds))
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        results = self.operators[node.op_type](*inputs, **attributes)
        return results if isinstance(results, list) else [results]

    def folds(self, node: onnx.NodeProto, inputs: list[Any]) -> bool:
        return not any(isinstance(value, Value) for value in inputs)

    def in_order(self, x: Value | Array, order: Sequence[int]) -> Tensor:
        if not isinstance(x, Value):
            padded = np.reshape(x, (1,) * (len(order) - x.ndim) + x.shape)
            return self.graph.constant(padded.transpose(order))
        if x.order == tuple(order):
            return x.tensor
        return self.graph.transpose(x.tensor, [x.axis(axis) for axis in order])

    def in_onnx_order(self, x: Value) -> Tensor:
        return self.in_order(x, range(len(x.order)))

    def combine(self, op: str, a: Value | Array, b: Value | Array) -> Value:
        first = next(x for x in (a, b) if isinstance(x, Value))
        return replace(
            first, tensor=self.broadcast(op, *(self.in_order(x, first.order) for x in (a, b)))
        )

    def broadcast(self, op: str, a: Tensor, b: Tensor) -> Tensor:
        shift = [self.graph.constant([0], "INT8")] if op == "MUL" else []
        return self.graph.apply(op, [a, b, *shift], shape=np.broadcast_shapes(a.shape, b.shape))

    def concat(self, *parts: Value, axis: int) -> Value:
        first = parts[0]
        tensors = [self.in_order(part, first.order) for part in parts]
        shape = list(first.tensor.shape)
        shape[first.axis(axis)] = sum(part.shape[axis] for part in parts)
        return replace(
            first, tensor=self.graph.apply("CONCAT", tensors, first.axis(axis), shape=shape)
        )

    def slice(self, x: Value, axis: int, start: int, end: int) -> Value:
        starts, sizes = [0] * len(x.order), list(x.tensor.shape)
        starts[x.axis(axis)], sizes[x.axis(axis)] = start, end - start
        operands = [x.tensor, self.graph.shape(*starts), self.graph.shape(*sizes)]
        return replace(x, tensor=self.graph.apply("SLICE", operands, shape=sizes))

    def split(self, x: Value, sizes: Array, axis: int) -> list[Value]:
        ends = np.cumsum(sizes)
        return [self.slice(x, axis, end - size, end) for size, end in zip(sizes, ends, strict=True)]

    def reshape(self, x: Value, shape: Array | Sequence[int], **_: object) -> Value:
        sizes = np.empty(x.shape, bool).reshape(shape).shape
        tensor = self.graph.reshape(self.in_onnx_order(x), sizes)
        return replace(x, tensor=tensor, order=tuple(range(len(sizes))))

    def softmax(self, x: Value, axis: int) -> Value:
        graph = self.graph
        greatest = graph.reduce("REDUCE_MAX", x.tensor, x.axis(axis), PROPAGATE)
        powers = graph.apply("EXP", [self.broadcast("SUB", x.tensor, greatest)])
        share = graph.apply("RECIPROCAL", [graph.reduce("REDUCE_SUM", powers, x.axis(axis))])
        return replace(x, tensor=self.broadcast("MUL", powers, share))

    def upsample(self, x: Value, _region: None, scales: Array, **_: object) -> Value:
        """To the nearest pixel, by a whole factor."""
        factor = int(scales[-1])
        batch, channels, rows, columns = x.shape
        operands = [
            self.in_order(x, CHANNELS_LAST),
            self.graph.shape(2 * factor, 2, 2 * factor, 2),
            self.graph.shape(1 - factor, 1 - factor),
            self.graph.shape(factor - 1, factor - 1),
        ]
        shape = (batch, rows * factor, columns * factor, channels)
        tensor = self.graph.apply("RESIZE", operands, serializer.ResizeMode.NEAREST, shape=shape)
        return replace(x, tensor=tensor, order=CHANNELS_LAST)

    def max_pool(
        self, x: Value, kernel_shape: list[int], strides: list[int], pads: list[int], **_: object
    ) -> Value:
        pad, sizes = exact_window(x.shape[2:], kernel_shape, strides, pads)
        tensor = self.graph.apply(
            "MAX_POOL2D",
            [self.in_order(x, CHANNELS_LAST)],
            *(kernel_shape, strides, pad, PROPAGATE),
            shape=(x.shape[0], *sizes, x.shape[1]),
        )
        return replace(x, tensor=tensor, order=CHANNELS_LAST)

    def convolve(
        self,
        x: Value,
        weights: Array,
        bias: Array | None = None,
        *,
        group: int = 1,
        strides: Sequence[int] = (1, 1),
        pads: Sequence[int] = (0, 0, 0, 0),
        **_: object,
    ) -> Value:
        """Dense, or else depthwise."""
        graph, maps = self.graph, self.in_order(x, CHANNELS_LAST)
        sums = "FP32" if maps.element == "FP32" else "INT32"
        pad, sizes = exact_window(x.shape[2:], weights.shape[2:], strides, pads)
        operands = [
            maps,
            graph.constant(weights.transpose(CHANNELS_LAST if group == 1 else (2, 3, 0, 1))),
            graph.constant([0] if bias is None else bias, sums),
            graph.constant([x.zero_point], maps.element),
            graph.constant([0], maps.element),
        ]
        tensor = graph.apply(
            "CONV2D" if group == 1 else "DEPTHWISE_CONV2D",
            operands,
            *(pad, strides, [1, 1], False, element_type(sums)),
            shape=(x.shape[0], *sizes, len(weights)),
            element=sums,
        )
        return Value(tensor, CHANNELS_LAST)


def exact_window(
    sizes: Sequence[int], taps: Sequence[int], strides: Sequence[int], pads: Sequence[int]
) -> tuple[list[int], list[int]]:
    """TOSA's padding, which may have nothing that no window reads, and the result's sizes."""
    pad, results = [], []
    for axis in range(2):
        room = pads[axis] + sizes[axis] + pads[axis + 2] - taps[axis]
        pad += [pads[axis], pads[axis + 2] - room % strides[axis]]
        results.append(room // strides[axis] + 1)
    return pad, results

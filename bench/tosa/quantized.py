"""Translates a model with QuantizeLinear and DequantizeLinear nodes to TOSA's integer profile."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from bench.agreement import Array
from bench.tosa.graph import Tensor
from bench.tosa.translate import CHANNELS_LAST, Translator, Value

#: The model's activations are unsigned, and TOSA's are signed.
SIGNED_OFFSET = -128
#: The fraction bits that operands get before they are added, as in LiteRT.
SUM_BITS = 20


@dataclass(frozen=True)
class Weights:
    """Symmetric, with a scale for each output channel."""

    integers: Array
    scale: Array


class QuantizedTranslator(Translator):
    """Operators leave 32-bit sums with their scale, and the QuantizeLinear after them rescales."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__(model)
        self.operators = {
            "Add": self.add,
            "Conv": self.convolve_integers,
            "DequantizeLinear": self.dequantize,
            "Flatten": lambda x, axis: self.reshape(x, (*x.shape[:axis], -1)),
            "Gemm": self.dense_layer,
            "GlobalAveragePool": self.average,
            "QuantizeLinear": self.quantize,
        }

    def folds(self, node: onnx.NodeProto, inputs: list[Any]) -> bool:
        return False

    def declare(self, image: Array) -> tuple[Value, Array]:
        graph = self.model.graph
        first = next(node for node in graph.node if graph.input[0].name in node.input)
        constants = {tensor.name: tensor for tensor in graph.initializer}
        scale, unsigned_zero = (numpy_helper.to_array(constants[name]) for name in first.input[1:])
        zero_point = int(unsigned_zero) + SIGNED_OFFSET
        levels = np.clip(np.rint(image / scale) + zero_point, -128, 127).astype(np.int8)
        return Value(
            self.graph.input(image.shape, "INT8"), CHANNELS_LAST, scale, zero_point
        ), levels

    def dequantize(
        self, x: Value | Array, scale: Array, *_: Array, axis: int = 1
    ) -> Value | Weights:
        return x if isinstance(x, Value) else Weights(x, scale)

    def quantize(self, x: Value, scale: Array, unsigned_zero: Array) -> Value:
        zero_point = int(unsigned_zero) + SIGNED_OFFSET
        if x.tensor.element == "INT8" and (x.scale, x.zero_point) == (scale, zero_point):
            return x
        tensor = self.graph.rescale(x.tensor, x.scale / scale, "INT8", (x.zero_point, zero_point))
        return Value(tensor, x.order, scale, zero_point)

    def widen(self, x: Value, scale: Array) -> Tensor:
        return self.graph.rescale(x.tensor, x.scale / scale, "INT32", (x.zero_point, 0))

    def add(self, a: Value, b: Value) -> Value:
        scale = 2 * np.maximum(a.scale, b.scale) / 2**SUM_BITS
        return Value(
            self.broadcast("ADD", self.widen(a, scale), self.widen(b, scale)), a.order, scale
        )

    def average(self, x: Value) -> Value:
        sums = self.widen(x, x.scale)
        for axis in (2, 3):
            sums = self.graph.reduce("REDUCE_SUM", sums, x.axis(axis))
        return Value(sums, x.order, x.scale / (x.shape[2] * x.shape[3]))

    def convolve_integers(self, x: Value, weights: Weights, bias: Weights, **window: Any) -> Value:
        sums = self.convolve(x, weights.integers, bias.integers, **window)
        return replace(sums, scale=x.scale * weights.scale)

    def dense_layer(self, x: Value, weights: Weights, bias: Weights, **_: object) -> Value:
        """The weights have a row for each output."""
        batch, channels = x.shape
        pixel = self.graph.reshape(x.tensor, (batch, 1, 1, channels))
        filters = replace(weights, integers=weights.integers[:, :, None, None])
        sums = self.convolve_integers(replace(x, tensor=pixel, order=CHANNELS_LAST), filters, bias)
        return replace(
            sums,
            tensor=self.graph.reshape(sums.tensor, (batch, len(filters.integers))),
            order=(0, 1),
        )

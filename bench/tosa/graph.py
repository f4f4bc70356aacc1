"""Builds a TOSA graph, one operator at a time."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.agreement import Array
from bench.tosa import arm

serializer = arm.module("tosa_tools.tosa_serializer")

PROPAGATE = serializer.NanPropagationMode.PROPAGATE

#: TOSA's name for the elements of each NumPy type.
ELEMENTS = {
    "bool": "BOOL",
    "int8": "INT8",
    "int16": "INT16",
    "int32": "INT32",
    "int64": "INT48",
    "float16": "FP16",
    "float32": "FP32",
}


def element_type(name: str) -> Any:
    return getattr(serializer.DType, name)


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    #: Such as "INT8".
    element: str


class Graph:
    def __init__(self, **options: int) -> None:
        """The options are those of Arm's serializer."""
        self._writer = serializer.TosaSerializer(**options)
        self._declared: dict[str, Any] = {}
        self._numbers = itertools.count()

    def input(self, shape: Sequence[int], element: str) -> Tensor:
        name = f"input_{next(self._numbers)}"
        self._declared[name] = serializer.TosaSerializerTensor(name, shape, element_type(element))
        self._writer.addInputTensor(self._declared[name])
        return Tensor(name, tuple(shape), element)

    def constant(self, values: Array | Sequence[float], element: str | None = None) -> Tensor:
        array = np.asarray(values, order="C")
        element = element or ELEMENTS[array.dtype.name]
        written = self._writer.addConst(array.shape, element_type(element), array)
        return Tensor(written.name, array.shape, element)

    def shape(self, *sizes: int) -> Tensor:
        return self.constant(np.array(sizes, np.int64), "SHAPE")

    def apply_for_several(
        self,
        op: str,
        inputs: Sequence[Tensor],
        attributes: Sequence[object],
        results: Sequence[tuple[Sequence[int], str]],
    ) -> list[Tensor]:
        """The attributes are in the order of the file's schema."""
        outputs = []
        for shape, element in results:
            declared = self._writer.addIntermediate(shape, element_type(element))
            self._declared[declared.name] = declared
            outputs.append(Tensor(declared.name, tuple(shape), element))
        code = getattr(serializer.Op, op)
        table = serializer.TosaSerializerAttribute()
        table.setAttribute(code, *attributes)
        names = ([tensor.name for tensor in tensors] for tensors in (inputs, outputs))
        self._writer.addOperator(code, *names, table)
        return outputs

    def apply(
        self,
        op: str,
        inputs: Sequence[Tensor],
        *attributes: object,
        shape: Sequence[int] | None = None,
        element: str | None = None,
    ) -> Tensor:
        """Unless it is told otherwise, the result is like the first input."""
        result = (inputs[0].shape if shape is None else shape, element or inputs[0].element)
        return self.apply_for_several(op, inputs, attributes, [result])[0]

    def reshape(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        return self.apply("RESHAPE", [tensor, self.shape(*shape)], shape=shape)

    def transpose(self, tensor: Tensor, order: Sequence[int]) -> Tensor:
        return self.apply("TRANSPOSE", [tensor], order, shape=[tensor.shape[i] for i in order])

    def reduce(self, op: str, tensor: Tensor, axis: int, *attributes: object) -> Tensor:
        shape = [1 if i == axis else size for i, size in enumerate(tensor.shape)]
        return self.apply(op, [tensor], axis, *attributes, shape=shape)

    def rescale(
        self, tensor: Tensor, factors: Array | float, element: str, zero_points: tuple[int, int]
    ) -> Tensor:
        """Multiplies by one factor, or by one for each channel, and rounds twice as LiteRT does."""
        fractions, exponents = np.frexp(np.atleast_1d(factors).astype(np.float64))
        operands = [
            tensor,
            self.constant(np.floor(fractions * 2**31).astype(np.int32)),
            self.constant((31 - exponents).astype(np.int8)),
            self.constant([zero_points[0]], tensor.element),
            self.constant([zero_points[1]], element),
        ]
        attributes = (True, serializer.RoundingMode.DOUBLE_ROUND, len(fractions) > 1, False, False)
        return self.apply("RESCALE", operands, *attributes, element=element)

    def serialize(self, outputs: Sequence[Tensor]) -> bytes:
        for tensor in outputs:
            self._writer.addOutputTensor(self._declared[tensor.name])
        return bytes(self._writer.serialize())

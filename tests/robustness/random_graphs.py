"""Grows a valid random ONNX graph node by node, and has an oracle compute each node as it is added.

A value is exact while no rounding can have touched it, and must then agree to the bit. Only exact
values reach an operator that jumps, such as a comparison or a cast to an integer. The others are
also computed from slightly disturbed operands, which tells how far roundings may move each element.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as onnxruntime_errors

from bench.agreement import Array

OPSET = 21
#: Around the widths of vectors and tiles.
EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17)
CHANNELS = (*EXTENTS, 7, 15, 31, 32, 33, 47, 48, 49, 63, 64, 65)
MOST_ELEMENTS = 20_000
#: Those that NumPy has, and which can so be a file's.
PLAIN_TYPES = [np.dtype(code) for code in "?BbHhIiLlefd"]
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
#: Of each element that is not exact, as a share of itself or of 1.
TOLERANCE = 1e-3
#: The relative size of a disturbance, which is that of a hundred roundings.
DISTURBANCE = 1e-5
DISTURBED_RUNS = 3
#: An element may also be off by this many times what the disturbances did to it.
SPREADS = 8
#: Anything larger comes from an outlier.
LARGEST_ORDINARY = 1000
#: The operators for which ONNX's own evaluator stands in, where ONNX Runtime lacks a type.
SIMPLE_OPERATORS = {
    "Abs", "Add", "Cast", "Concat", "Equal", "Gather", "Greater", "Max", "Min", "Mul", "Neg", "Pad",
    "Relu", "Reshape", "Slice", "Sub", "Tile", "Transpose", "Where",
}  # fmt: skip


class UnsuitableError(Exception):
    """The layer that was drawn does not fit its input."""


def require(holds: object) -> None:
    if not holds:
        raise UnsuitableError


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu"


def limits_of(dtype: np.dtype[Any]) -> Any:
    """Like `np.finfo`, for bfloat16 too."""
    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Value:
    name: str
    array: Array
    #: None if it is exact.
    disturbed: Sequence[Array] | None = None
    is_constant: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def is_exact(self) -> bool:
        return self.disturbed is None

    @property
    def largest(self) -> float:
        return float(np.abs(self.array.astype(float)).max(initial=0))

    @property
    def grain(self) -> float:
        """The largest power of two, up to 1, of which each element is a multiple."""
        numbers = self.array.astype(float)
        return next((2.0**-n for n in range(24) if not np.any(numbers * 2**n % 1)), 2.0**-60)

    def declare(self) -> onnx.ValueInfoProto:
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, element, self.shape)

    def agrees_with(self, actual: Array) -> bool:
        if (actual.shape, actual.dtype) != (self.shape, self.dtype):
            return False
        if self.disturbed is None:
            return np.array_equal(actual, self.array)
        spread = np.max([np.abs(each - self.array) for each in self.disturbed], axis=0)
        margin = TOLERANCE * np.maximum(1, np.abs(self.array)) + SPREADS * spread
        return bool(np.all(np.abs(actual - self.array) <= margin))


def make_model(
    nodes: Sequence[onnx.NodeProto], operands: Sequence[Value], outputs: list[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    inputs = [each.declare() for each in operands if not each.is_constant]
    constants = [numpy_helper.from_array(v.array, v.name) for v in operands if v.is_constant]
    graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)


def open_oracle(node: onnx.NodeProto, operands: Sequence[Value]) -> Any:
    model = make_model([node], operands, [helper.make_empty_tensor_value_info(node.output[0])])
    try:
        model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        raise UnsuitableError from error
    result = model.graph.output[0].type.tensor_type
    sizes = [size.dim_value for size in result.shape.dim]
    require(min(sizes, default=0) >= 0 and math.prod(sizes) <= MOST_ELEMENTS)
    types = [helper.tensor_dtype_to_np_dtype(result.elem_type), *(v.dtype for v in operands)]
    if all(each in PLAIN_TYPES for each in types):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            return onnxruntime.InferenceSession(model.SerializeToString(), options)
        except onnxruntime_errors.NotImplemented:
            pass
    require(node.op_type in SIMPLE_OPERATORS)
    return ReferenceEvaluator(model)


def winograd_bound(convolution: onnx.NodeProto, operands: Sequence[Value]) -> Array:
    """Beside an outlier, an output may err by 1e-3 of the sum of |x| |w| over its own window."""
    sizes = [Value(each.name, np.abs(each.array), is_constant=True) for each in operands]
    return np.asarray(1e-3 * open_oracle(convolution, sizes).run(None, {})[0])


class RandomGraph:
    def __init__(self, seed: int) -> None:
        self.choose = random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[Value] = []
        self.input = self._draw_input()
        self.values = [self.input]

    def try_layer(self, layer: Any) -> None:
        """Adds `layer(graph, source)` for a recent value, unless that is unsuitable."""
        nodes, constants = len(self._nodes), len(self._constants)
        try:
            self.values.append(layer(self, self.choose.choice(self.values[-3:])))
        except UnsuitableError:
            del self._nodes[nodes:], self._constants[constants:]

    def finish(self) -> tuple[onnx.ModelProto, list[Value]]:
        """What nothing reads is an output, and now and then so is what something does."""
        read = {name for node in self._nodes for name in node.input}
        outputs = [
            self.move("Cast", v, to=TensorProto.FLOAT) if v.dtype == BFLOAT16 else v
            for v in self.values[1:]
            if v.name not in read or self.choose.random() < 0.1
        ]
        declared = [value.declare() for value in outputs]
        return make_model(self._nodes, [self.input, *self._constants], declared), outputs

    def constant(self, array: Any, dtype: DTypeLike | None = None) -> Value:
        name = f"c{len(self._constants)}"
        self._constants.append(Value(name, np.asarray(array, dtype), is_constant=True))
        return self._constants[-1]

    def integers(self, *values: int) -> Value:
        return self.constant(values, np.int64)

    def whole_numbers(self, shape: Sequence[int], dtype: DTypeLike, most: int) -> Array:
        kind = np.dtype(dtype).kind
        least, most = (0, 1) if kind == "b" else (0 if kind == "u" else -most, most)
        return np.asarray(self._numbers.integers(least, most, shape, endpoint=True)).astype(dtype)

    def weights(self, like: Value, *shape: int, terms: int = 1) -> Value:
        """Mostly such as keep an exact value exact."""
        if like.is_exact and (like.dtype != np.float32 or self.choose.random() < 0.8):
            return self.constant(self.whole_numbers(shape, like.dtype, 2))
        return self.constant(self._numbers.standard_normal(shape) / math.sqrt(terms), like.dtype)

    def move(self, op: str, *inputs: Value | None, **attributes: object) -> Value:
        """For an operator that rounds nothing."""
        return self._apply(op, inputs, attributes, rounds=False)

    def jump(self, op: str, *inputs: Value | None, **attributes: object) -> Value:
        """For one that magnifies the least difference."""
        require(all(each is None or each.is_exact for each in inputs))
        return self.move(op, *inputs, **attributes)

    def approximate(self, op: str, *inputs: Value | None, **attributes: object) -> Value:
        return self._apply(op, inputs, attributes, rounds=True)

    def accumulate(self, op: str, *inputs: Value, terms: int = 1, **attributes: object) -> Value:
        """For one that adds up `terms` products of its inputs, or the inputs themselves. That is
        exact in any order if the type has enough digits."""
        digits = math.prod((each.largest + 1) / each.grain for each in inputs) * (terms + 1)
        dtype = inputs[0].dtype
        rounds = is_float(dtype) and digits > 2.0 ** limits_of(dtype).nmant
        return self._apply(op, inputs, attributes, rounds)

    def pair(self, least: int, most: int) -> list[int]:
        return [self.choose.randint(least, most) for _ in range(2)]

    def axis(self) -> int:
        return self.choose.randrange(-3, 4)

    def _apply(
        self, op: str, inputs: Sequence[Value | None], attributes: dict[str, Any], rounds: bool
    ) -> Value:
        name = f"t{len(self._nodes)}"
        node = helper.make_node(op, [v.name if v else "" for v in inputs], [name], **attributes)
        operands = list({each.name: each for each in inputs if each}.values())
        fed = [each for each in operands if not each.is_constant]
        is_exact = not rounds and all(each.is_exact for each in fed)
        # Narrower floats round by more than the tolerance.
        require(is_exact or all(v.dtype in (np.float32, np.float64, np.bool_) for v in fed))
        oracle = open_oracle(node, operands)
        try:
            with np.errstate(all="ignore"):
                array = np.asarray(oracle.run(None, {each.name: each.array for each in fed})[0])
        except (onnxruntime_errors.InvalidArgument, onnxruntime_errors.Fail) as error:
            raise UnsuitableError from error
        require(np.all(np.abs(array.astype(float)) < 1e20))
        disturbed = None
        if not is_exact:
            feeds = ({v.name: self._disturb(v, run) for v in fed} for run in range(DISTURBED_RUNS))
            disturbed = [oracle.run(None, feed)[0] for feed in feeds]
            if op in ("Conv", "ConvTranspose") and operands[0].largest > LARGEST_ORDINARY:
                disturbed[0] = disturbed[0] + winograd_bound(node, operands) / SPREADS
        self._nodes.append(node)
        return Value(name, array, disturbed)

    def _disturb(self, value: Value, run: int) -> Array:
        array = value.disturbed[run] if value.disturbed else value.array
        if not is_float(value.dtype):
            return array
        noise = self._numbers.normal(1, DISTURBANCE, value.shape)
        return np.asarray(array * noise, value.dtype)

    def _draw_input(self) -> Value:
        shape = [MOST_ELEMENTS + 1]
        while math.prod(shape) > MOST_ELEMENTS:
            batch = self.choose.choice([1, 1, 2])
            shape = [batch, self.choose.choice(CHANNELS), *self.choose.choices(EXTENTS, k=2)]
        if self.choose.random() < 0.03:
            shape[self.choose.randrange(4)] = 0
        is_exact = self.choose.random() < 0.6
        dtype = self.choose.choice([np.dtype("f4"), self.choose.choice(PLAIN_TYPES)])
        array = (
            self.whole_numbers(shape, dtype, self.choose.choice([1, 9, 127]))
            if is_exact
            else self._numbers.standard_normal(shape, np.float32)
        )
        if self.choose.random() < 0.2:
            array[..., self.choose.randint(0, shape[3]) :] = 0
        if self.choose.random() < 0.2 and array.size and array.dtype == np.float32:
            array.flat[self.choose.randrange(array.size)] = self.choose.choice([1e4, -65536, -1e9])
        return Value("x", array, None if is_exact else [array] * DISTURBED_RUNS)

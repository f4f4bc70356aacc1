"""Valid random ONNX graphs of f32 layers. None has a jump, at which roundings could decide."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.agreement import Array

OPSET = 19
#: Around the widths of vectors and tiles.
EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17)
MOST_ELEMENTS = 20_000


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[int, ...]


class RandomGraph:
    def __init__(self, seed: int) -> None:
        self.choose = random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self.input = self._floats(
            [self.choose.choice([1, 1, 2]), *self.choose.choices(EXTENTS, k=3)]
        )
        self.values = [Value("x", self.input.shape)]

    def grow(self, count: int) -> None:
        """Draws layers until so many have been valid."""
        while len(self.values) <= count:
            nodes, constants = len(self._nodes), len(self._constants)
            source = self.choose.choice(self.values[-3:])
            try:
                self.values.append(self.choose.choice(LAYERS)(self, source))
            except UnsuitableError:
                del self._nodes[nodes:], self._constants[constants:]

    def finish(self) -> onnx.ModelProto:
        """What nothing reads is an output, and now and then so is what something does."""
        read = {name for node in self._nodes for name in node.input}
        outputs = [v for v in self.values[1:] if v.name not in read or self.choose.random() < 0.1]
        return self._model([declare(value) for value in outputs])

    def weights(self, *shape: int, terms: int = 1) -> str:
        return self.constant(self._floats(shape) / np.float32(math.sqrt(terms)))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, array: Array) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def apply(self, op: str, *inputs: Value | str, **attributes: object) -> Value:
        name = f"t{len(self._nodes)}"
        names = [each if isinstance(each, str) else each.name for each in inputs]
        self._nodes.append(
            helper.make_node(op, names, [name], None, None, None, None, **attributes)
        )
        try:
            model = onnx.shape_inference.infer_shapes(self._model([]), strict_mode=True)
        except onnx.shape_inference.InferenceError as error:
            raise UnsuitableError from error
        (found,) = (info for info in model.graph.value_info if info.name == name)
        shape = tuple(size.dim_value for size in found.type.tensor_type.shape.dim)
        require(min(shape) > 0 and math.prod(shape) <= MOST_ELEMENTS)
        return Value(name, shape)

    def pair(self, least: int, most: int) -> list[int]:
        return [self.choose.randint(least, most) for _ in range(2)]

    def axis(self) -> int:
        return self.choose.randrange(-3, 4)

    def _floats(self, shape: Sequence[int]) -> Array:
        return np.asarray(self._numbers.standard_normal(shape), np.float32)

    def _model(self, outputs: list[onnx.ValueInfoProto]) -> onnx.ModelProto:
        inputs = [declare(self.values[0])]
        graph = helper.make_graph(self._nodes, "random", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class UnsuitableError(Exception):
    """The layer that was drawn does not fit its input."""


def require(holds: bool) -> None:
    if not holds:
        raise UnsuitableError


def declare(value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, TensorProto.FLOAT, value.shape)


# Each layer gives four axes, so that any can follow any other.


def activation(g: RandomGraph, x: Value) -> Value:
    names = "Relu Sigmoid Tanh LeakyRelu HardSwish Erf Abs Neg Softplus Elu"
    return g.apply(g.choose.choice(names.split()), x)


def arithmetic(g: RandomGraph, x: Value) -> Value:
    op = g.choose.choice(["Add", "Add", "Mul", "Min", "Max"])
    if g.choose.random() < 0.5:
        return g.apply(op, x, g.choose.choice(g.values))
    shape = [g.choose.choice([1, extent]) for extent in x.shape[g.choose.randint(0, 4) :]]
    return g.apply(op, g.weights(*shape), x)


def window(g: RandomGraph, x: Value, dilations: list[int]) -> tuple[list[int], dict[str, object]]:
    """The taps and the other attributes of a window that fits."""
    taps = g.choose.choice([[1, 1], [3, 3], g.pair(1, 4)])
    pads = [g.choose.randrange(count) for count in taps * 2]
    for axis in range(2):
        require(
            (taps[axis] - 1) * dilations[axis] < x.shape[2 + axis] + pads[axis] + pads[axis + 2]
        )
    strides = g.choose.choice([[1, 1], g.pair(1, 3)])
    return taps, {"kernel_shape": taps, "pads": pads, "strides": strides, "dilations": dilations}


def convolution(g: RandomGraph, x: Value) -> Value:
    channels = x.shape[1]
    groups = g.choose.choice([1, 1, channels, math.gcd(channels, 2)])
    outputs = groups * g.choose.choice(EXTENTS if groups == 1 else [1, 2])
    taps, attributes = window(g, x, g.choose.choice([[1, 1], g.pair(1, 2)]))
    weights = g.weights(outputs, channels // groups, *taps, terms=channels * math.prod(taps))
    return g.apply("Conv", x, weights, g.weights(outputs), group=groups, **attributes)


def transposed_convolution(g: RandomGraph, x: Value) -> Value:
    taps, attributes = window(g, x, [1, 1])
    weights = g.weights(x.shape[1], g.choose.choice(EXTENTS), *taps, terms=x.shape[1])
    return g.apply("ConvTranspose", x, weights, **attributes)


def pool(g: RandomGraph, x: Value) -> Value:
    _, attributes = window(g, x, [1, 1])
    if g.choose.random() < 0.5:
        return g.apply("MaxPool", x, **attributes)
    return g.apply("AveragePool", x, count_include_pad=g.choose.randrange(2), **attributes)


def resize(g: RandomGraph, x: Value) -> Value:
    scales = g.constant(np.array([1, 1, *g.choose.choices([1, 2, 4], k=2)], np.float32))
    rule = g.choose.choice(["half_pixel", "asymmetric"])
    mode = g.choose.choice(["nearest", "linear", "cubic"])
    return g.apply("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=rule)


def product(g: RandomGraph, x: Value) -> Value:
    extent = g.choose.choice(EXTENTS)
    match g.choose.randrange(3):
        case 0:
            return g.apply("MatMul", x, g.weights(x.shape[3], extent, terms=x.shape[3]))
        case 1:
            return g.apply("MatMul", g.weights(extent, x.shape[2], terms=x.shape[2]), x)
    scores = g.apply("MatMul", g.apply("Tanh", x), g.apply("Transpose", x, perm=[0, 1, 3, 2]))
    return g.apply("MatMul", g.apply("Softmax", scores, axis=3), x)


def reduction(g: RandomGraph, x: Value) -> Value:
    axes = g.integers(*g.choose.sample(range(4), g.choose.randint(1, 2)))
    return g.apply(g.choose.choice(["ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"]), x, axes)


def normalization(g: RandomGraph, x: Value) -> Value:
    """A large epsilon keeps the roundings of nearly equal elements from being magnified."""
    match g.choose.randrange(3):
        case 0:
            return g.apply(g.choose.choice(["Softmax", "LogSoftmax"]), x, axis=g.axis())
        case 1:
            factors = g.weights(x.shape[1]), g.weights(x.shape[1])
            return g.apply("InstanceNormalization", x, *factors, epsilon=0.1)
    axis = g.choose.randint(1, 3)
    factors = g.weights(*x.shape[axis:]), g.weights(*x.shape[axis:])
    return g.apply("LayerNormalization", x, *factors, axis=axis, epsilon=0.1)


def concat(g: RandomGraph, x: Value) -> Value:
    axis = g.choose.choice([1, 1, 0, 2, 3])
    fitting = [v for v in g.values if np.array_equal(*np.delete([v.shape, x.shape], axis, 1))]
    parts = [x, *g.choose.choices(fitting, k=g.choose.randint(1, 3))]
    return g.apply("Concat", *g.choose.sample(parts, len(parts)), axis=axis)


def part(g: RandomGraph, x: Value) -> Value:
    axis = g.axis()
    extent = x.shape[axis]
    if g.choose.random() < 0.3:
        picks = g.choose.choices(range(-extent, extent), k=g.choose.choice(EXTENTS))
        return g.apply("Gather", x, g.integers(*picks), axis=axis)
    bounds = *g.pair(-extent - 1, extent + 1), axis, g.choose.choice([1, 1, 1, 2, -1, -3])
    return g.apply("Slice", x, *map(g.integers, bounds))


def pad(g: RandomGraph, x: Value) -> Value:
    pads = [g.choose.choice([0, min(g.choose.randint(1, 3), size - 1)]) for size in x.shape * 2]
    mode = g.choose.choice(["constant", "constant", "edge", "reflect"])
    return g.apply("Pad", x, g.integers(*pads), mode=mode)


def rearrangement(g: RandomGraph, x: Value) -> Value:
    match g.choose.randrange(5):
        case 0 | 1:
            return g.apply("Transpose", x, perm=g.choose.sample(range(4), 4))
        case 2:
            return g.apply("Tile", x, g.integers(*g.choose.choices([1, 1, 1, 2], k=4)))
        case 3:
            require(x.shape[1] % 4 == 0)
            return g.apply("DepthToSpace", x, blocksize=2, mode=g.choose.choice(["DCR", "CRD"]))
    shape = list(x.shape)
    giver, taker = g.choose.sample(range(4), 2)
    factor = math.gcd(shape[giver], g.choose.choice([2, 3, 4, shape[giver]]))
    shape[giver] //= factor
    shape[taker] *= factor
    return g.apply("Reshape", x, g.integers(*shape))


LAYERS: list[Callable[[RandomGraph, Value], Value]] = [
    *[activation, arithmetic, convolution, concat, part, rearrangement] * 2,
    *[transposed_convolution, pool, resize, product, reduction, normalization, pad],
]

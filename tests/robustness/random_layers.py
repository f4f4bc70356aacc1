"""The layers of random graphs. Each gives four axes, so that any can follow any other."""

import math
from collections.abc import Callable

import numpy as np
from onnx import helper

from tests.robustness.random_graphs import (
    BFLOAT16,
    CHANNELS,
    EXTENTS,
    LARGEST_ORDINARY,
    PLAIN_TYPES,
    RandomGraph,
    Value,
    is_float,
    limits_of,
    require,
)

Layer = Callable[[RandomGraph, Value], Value]


def require_feature_map(x: Value) -> None:
    """ONNX Runtime has windows and normalizations for these, and Sennit for no wider type."""
    require(x.dtype in (np.float32, np.float16) and min(x.shape[1:]) > 0)


def activation(g: RandomGraph, x: Value) -> Value:
    if g.choose.random() < 0.5:
        return g.move(g.choose.choice(["Relu", "Abs", "Neg"]), x)
    require(x.dtype == np.float32)
    return g.approximate(
        g.choose.choice(["Sigmoid", "Tanh", "LeakyRelu", "HardSwish", "Erf", "Softplus", "Elu"]), x
    )


def operand_for(g: RandomGraph, x: Value) -> Value:
    if g.choose.random() < 0.5:
        return g.choose.choice([value for value in [x, *g.values] if value.dtype == x.dtype])
    shape = [g.choose.choice([1, extent]) for extent in x.shape[g.choose.randint(0, 4) :]]
    return g.weights(x, *shape)


def arithmetic(g: RandomGraph, x: Value) -> Value:
    op = g.choose.choice(["Add", "Add", "Sub", "Mul", "Min", "Max"])
    operands = g.choose.sample([x, operand_for(g, x)], 2)
    return g.move(op, *operands) if op in ("Min", "Max") else g.accumulate(op, *operands)


def integer_arithmetic(g: RandomGraph, x: Value) -> Value:
    require(x.dtype.kind in "iu")
    if g.choose.random() < 0.5:
        op = g.choose.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
        return g.move(op, x, operand_for(g, x))
    divisors = [g.choose.randint(1, 9) for _ in range(g.choose.choice([1, x.shape[3]]))]
    return g.move(g.choose.choice(["Div", "Mod"]), x, g.constant(divisors, x.dtype))


def choice(g: RandomGraph, x: Value) -> Value:
    condition = g.jump(g.choose.choice(["Greater", "Equal"]), x, operand_for(g, x))
    return (
        g.move("Where", condition, x, operand_for(g, x)) if g.choose.random() < 0.7 else condition
    )


def cast(g: RandomGraph, x: Value) -> Value:
    target = g.choose.choice([*PLAIN_TYPES, BFLOAT16, *map(np.dtype, ["f4", "f4", "u1", "i1"])])
    if is_float(target):
        # Beyond 2^24, a cast may round twice.
        require(x.largest <= min(2**24, float(limits_of(target).max)) and x.grain > 2**-10)
    elif is_float(x.dtype) and target.kind != "b":
        # ONNX leaves open what becomes of a float outside the type.
        limits = np.iinfo(target)
        bounds = (g.constant(each, x.dtype) for each in (max(limits.min, -96), min(limits.max, 96)))
        x = g.move("Min", g.move("Max", x, next(bounds)), next(bounds))
    return g.jump("Cast", x, to=helper.np_dtype_to_tensor_dtype(target))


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


def filters(g: RandomGraph, x: Value) -> tuple[list[int], dict[str, object]]:
    """The shape of a convolution's weights, and its attributes."""
    channels = x.shape[1]
    require(min(x.shape[1:]) > 0)
    groups = g.choose.choice([1, 1, channels, channels, math.gcd(channels, 2)])
    outputs = groups * g.choose.choice(CHANNELS if groups == 1 else [1, 1, 2])
    taps, attributes = window(g, x, g.choose.choice([[1, 1], [1, 1], g.pair(1, 2)]))
    return [outputs, channels // groups, *taps], {"group": groups, **attributes}


def convolution(g: RandomGraph, x: Value) -> Value:
    require_feature_map(x)
    shape, attributes = filters(g, x)
    terms = math.prod(shape[1:])
    weights = g.weights(x, *shape, terms=terms)
    return g.accumulate("Conv", x, weights, g.weights(x, shape[0]), terms=terms, **attributes)


def transposed_convolution(g: RandomGraph, x: Value) -> Value:
    require_feature_map(x)
    taps, attributes = window(g, x, [1, 1])
    weights = g.weights(x, x.shape[1], g.choose.choice(EXTENTS), *taps, terms=x.shape[1])
    return g.accumulate("ConvTranspose", x, weights, terms=x.shape[1] * 16, **attributes)


def pool(g: RandomGraph, x: Value) -> Value:
    require(x.dtype in (np.float32, np.float16, np.uint8, np.int8) and min(x.shape[1:]) > 0)
    _, attributes = window(g, x, [1, 1])
    if g.choose.random() < 0.5:
        return g.move("MaxPool", x, **attributes)
    return g.approximate("AveragePool", x, count_include_pad=g.choose.randrange(2), **attributes)


def resize(g: RandomGraph, x: Value) -> Value:
    require(x.dtype in (np.float32, np.uint8, np.int8, np.int32) and x.array.size > 0)
    rule = g.choose.choice(["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"])
    mode = g.choose.choice(["nearest", "nearest", "linear", "cubic"])
    factors = g.choose.choices(
        [1, 2, 4, 3, 1 / 3, 0.6, 1.7] if mode == "nearest" else [1, 2, 4], k=2
    )
    require(min(np.multiply(factors, x.shape[2:])) >= 1)
    rounding = g.choose.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
    apply = g.move if mode == "nearest" else g.approximate
    scales = g.constant([1, 1, *factors], np.float32)
    attributes = {"coordinate_transformation_mode": rule, "nearest_mode": rounding}
    return apply("Resize", x, None, scales, mode=mode, **attributes)


def product(g: RandomGraph, x: Value) -> Value:
    require(x.dtype in (np.float32, np.float16, np.int32, np.int64) and x.array.size > 0)
    extent, (rows, columns) = g.choose.choice(CHANNELS), x.shape[2:]
    match g.choose.randrange(3):
        case 0:
            weights = g.weights(x, columns, extent, terms=columns)
            return g.accumulate("MatMul", x, weights, terms=columns)
        case 1:
            return g.accumulate("MatMul", g.weights(x, extent, rows, terms=rows), x, terms=rows)
    keys = g.move("Transpose", x, perm=[0, 1, 3, 2])
    scores = g.approximate("MatMul", g.approximate("Tanh", x), keys)
    return g.approximate("MatMul", g.approximate("Softmax", scores, axis=3), x)


def reduction(g: RandomGraph, x: Value) -> Value:
    require(x.array.size > 0)
    chosen = g.choose.sample(range(4), g.choose.randint(1, 2))
    reducers = ["ReduceMean", "ReduceL2", "ReduceMax", "ReduceMin", "ReduceSum", "ArgMax"]
    op = g.choose.choice(reducers)
    if op == "ArgMax":
        return g.jump(op, x, axis=chosen[0], select_last_index=g.choose.randrange(2))
    if op == "ReduceSum":
        # ONNX Runtime saturates some sums of integers, and wraps others.
        require(is_float(x.dtype) or x.largest < 2**16)
        return g.accumulate(op, x, g.integers(*chosen), terms=x.array.size)
    apply = g.move if op in ("ReduceMax", "ReduceMin") else g.approximate
    return apply(op, x, g.integers(*chosen))


def normalization(g: RandomGraph, x: Value) -> Value:
    require(x.dtype == np.float32 and x.array.size > 0)
    match g.choose.randrange(3):
        case 0:
            return g.approximate(g.choose.choice(["Softmax", "LogSoftmax"]), x, axis=g.axis())
        case 1:
            # ONNX Runtime adds the scaled mean to the bias, which an outlier then swamps.
            require(x.largest <= LARGEST_ORDINARY)
            factors = g.weights(x, x.shape[1]), g.weights(x, x.shape[1])
            return g.approximate("InstanceNormalization", x, *factors, epsilon=0.1)
    axis = g.choose.randint(1, 3)
    factors = g.weights(x, *x.shape[axis:]), g.weights(x, *x.shape[axis:])
    return g.approximate("LayerNormalization", x, *factors, axis=axis, epsilon=0.1)


def quantization(g: RandomGraph, dtype: np.dtype[np.generic]) -> tuple[Value, Value]:
    """A scale and a zero point. A power of two leaves no doubt about ties."""
    scale = g.constant(2.0 ** g.choose.randint(-3, 2), np.float32)
    return scale, g.constant(g.whole_numbers([], dtype, g.choose.choice([0, 100])))


def as_bytes(g: RandomGraph, x: Value) -> Value:
    if x.dtype in (np.uint8, np.int8):
        return x
    require(x.dtype == np.float32 and x.largest < 2**24)
    return g.jump("QuantizeLinear", x, *quantization(g, np.dtype(g.choose.choice(["u1", "i1"]))))


def quantized_layer(g: RandomGraph, x: Value) -> Value:
    """As quantizers write a layer: between DequantizeLinear and QuantizeLinear."""
    x = as_bytes(g, x)
    real = g.move("DequantizeLinear", x, *quantization(g, x.dtype))
    if g.choose.random() < 0.4:
        return as_bytes(g, g.choose.choice([pool, arithmetic, concat, resize])(g, real))
    shape, attributes = filters(g, x)
    scales = g.constant([2.0 ** g.choose.randint(-5, -4) for _ in range(shape[0])], np.float32)
    stored = g.constant(g.whole_numbers(shape, np.int8, 7))
    weights = g.move("DequantizeLinear", stored, scales, axis=0)
    result = g.accumulate("Conv", real, weights, terms=math.prod(shape[1:]), **attributes)
    return as_bytes(g, g.move("Relu", result) if g.choose.random() < 0.5 else result)


def integer_layer(g: RandomGraph, x: Value) -> Value:
    """The operators that take bytes themselves. Small weights keep ONNX Runtime from saturating."""
    x = as_bytes(g, x)
    require(x.dtype == np.uint8 and x.array.size > 0)
    scale, zero = quantization(g, x.dtype)
    if g.choose.random() < 0.3:
        columns = g.whole_numbers([x.shape[3], g.choose.choice(CHANNELS)], np.int8, 7)
        return g.move("MatMulInteger", x, g.constant(columns), zero)
    shape, attributes = filters(g, x)
    weights = g.constant(g.whole_numbers(shape, np.uint8, 7))
    if g.choose.random() < 0.3:
        return g.move("ConvInteger", x, weights, zero, **attributes)
    of_weights = g.constant(2**-5, np.float32), g.constant(3, np.uint8)
    of_result = quantization(g, x.dtype)
    return g.move("QLinearConv", x, scale, zero, weights, *of_weights, *of_result, **attributes)


def concat(g: RandomGraph, x: Value) -> Value:
    axis = g.choose.choice([1, 1, 0, 2, 3])
    fitting = [
        value
        for value in [x, *g.values]
        if value.dtype == x.dtype and np.array_equal(*np.delete([value.shape, x.shape], axis, 1))
    ]
    parts = [x, *g.choose.choices(fitting, k=g.choose.randint(1, 3))]
    return g.move("Concat", *g.choose.sample(parts, len(parts)), axis=axis)


def part(g: RandomGraph, x: Value) -> Value:
    axis = g.axis()
    extent = x.shape[axis]
    require(extent > 0)
    if g.choose.random() < 0.3:
        picks = g.choose.choices(range(-extent, extent), k=g.choose.choice(EXTENTS))
        return g.move("Gather", x, g.integers(*picks), axis=axis)
    bounds = *g.pair(-extent, extent + 1), axis, g.choose.choice([1, 1, 1, 2, -1, -3])
    result = g.move("Slice", x, *map(g.integers, bounds))
    require(result.array.size > 0 or g.choose.random() < 0.05)
    return result


def pad(g: RandomGraph, x: Value) -> Value:
    require(x.array.size > 0)
    pads = [g.choose.choice([0, min(g.choose.randint(1, 3), size - 1)]) for size in x.shape * 2]
    mode = g.choose.choice(["constant", "constant", "edge", "reflect"])
    return g.move("Pad", x, g.integers(*pads), mode=mode)


def rearrangement(g: RandomGraph, x: Value) -> Value:
    match g.choose.randrange(6):
        case 0 | 1:
            return g.move("Transpose", x, perm=g.choose.sample(range(4), 4))
        case 2:
            return g.move("Transpose", x, perm=g.choose.choice([[0, 2, 3, 1], [0, 3, 1, 2]]))
        case 3:
            return g.move("Tile", x, g.integers(*g.choose.choices([1, 1, 1, 2], k=4)))
        case 4:
            require(x.shape[1] % 4 == 0)
            return g.move("DepthToSpace", x, blocksize=2, mode=g.choose.choice(["DCR", "CRD"]))
    require(x.array.size > 0)
    shape = list(x.shape)
    giver, taker = g.choose.sample(range(4), 2)
    factor = math.gcd(shape[giver], g.choose.choice([2, 3, 4, shape[giver]]))
    shape[giver] //= factor
    shape[taker] *= factor
    return g.move("Reshape", x, g.integers(*shape))


LAYERS: list[Layer] = [
    *[convolution, cast, quantized_layer] * 3,
    *[activation, arithmetic, concat, part, rearrangement, pool] * 2,
    *[transposed_convolution, resize, product, reduction, normalization, pad],
    *[integer_arithmetic, choice, integer_layer],
]


def grow(seed: int) -> RandomGraph:
    graph = RandomGraph(seed)
    count = graph.choose.randint(2, 6)
    while len(graph.values) <= count:
        graph.try_layer(graph.choose.choice(LAYERS))
    return graph

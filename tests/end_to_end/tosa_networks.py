"""Small TOSA networks that between them use every operator of the SPIR-V instruction set."""

import numpy as np

from bench.tosa.graph import ELEMENTS, PROPAGATE, Graph, element_type, serializer

FP32 = element_type("FP32")


class Network(Graph):
    """A graph that makes up its inputs and weights, and remembers the inputs."""

    def __init__(self, **options):
        super().__init__(**options)
        self.random = np.random.default_rng(1)
        self.inputs = {}

    def values(self, shape, dtype, low=None, high=None):
        if np.dtype(dtype).kind == "f":
            return self.random.uniform(-2 if low is None else low, high or 2, shape).astype(dtype)
        low, high = (-100, 100) if high is None else (low, high)
        return self.random.integers(low, high, shape).astype(dtype)

    def given(self, *description):
        return self.exactly(self.values(*description))

    def exactly(self, array):
        tensor = self.input(array.shape, ELEMENTS[array.dtype.name])
        self.inputs[tensor.name] = array
        return tensor

    def weights(self, *description):
        return self.constant(self.values(*description))

    def zeros(self, element="FP32"):
        return [self.constant([0], element), self.constant([0], element)]

    def clamp(self, x, low, high):
        element = element_type(x.element)
        bounds = (
            serializer.TosaSerializer.convertDataToUint8Vec(element, [v]) for v in (low, high)
        )
        return self.apply("CLAMP", [x], *bounds, PROPAGATE)


def float_elements(net):
    x, y = net.given((3, 5), "f4"), net.given((1, 5), "f4")
    positive = net.given((3, 5), "f4", 0.5, 2)
    unary = ["ABS", "CEIL", "COS", "ERF", "EXP", "FLOOR", "SIGMOID", "SIN", "TANH"]
    less = net.apply("GREATER", [x, y], element="BOOL")
    return [
        *(net.apply(op, [x]) for op in unary),
        *(net.apply(op, [positive]) for op in ["LOG", "RECIPROCAL", "RSQRT"]),
        *(net.apply(op, [positive, y]) for op in ["ADD", "POW", "SUB"]),
        *(net.apply(op, [x, y], PROPAGATE) for op in ["MAXIMUM", "MINIMUM"]),
        net.apply("MUL", [x, y, net.constant([0], "INT8")]),
        net.apply("SELECT", [less, positive, y], element="FP32"),
        net.apply("CAST", [net.clamp(x, -0.5, 1.25)], element="FP16"),
    ]


def integer_elements(net):
    x, y = net.given((3, 5), "i4"), net.given((3, 1), "i4", 1, 6)
    small, p, q = (
        net.given((3, 5), "i1"),
        net.given((3, 5), "?", 0, 2),
        net.given((1, 5), "?", 0, 2),
    )
    binary = ["BITWISE_AND", "BITWISE_OR", "BITWISE_XOR", "INTDIV"]
    shifts = ["LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT"]
    return [
        *(net.apply(op, [x]) for op in ["BITWISE_NOT", "CLZ"]),
        *(net.apply(op, [x, y]) for op in binary + shifts),
        *(net.apply(op, [x, y], element="BOOL") for op in ["EQUAL", "GREATER_EQUAL"]),
        *(net.apply(op, [p, q]) for op in ["LOGICAL_AND", "LOGICAL_OR", "LOGICAL_XOR"]),
        net.apply("LOGICAL_NOT", [p]),
        net.apply("ARITHMETIC_RIGHT_SHIFT", [x, y], True),
        net.apply("NEGATE", [small, net.constant([-3], "INT8"), net.constant([7], "INT8")]),
        net.apply("TABLE", [small, net.weights((256,), "i1")]),
    ]


def reductions(net):
    x, flags = net.given((2, 3, 4), "f4"), net.given((4, 2), "?", 0, 2)
    return [
        net.apply("ARGMAX", [x], 1, PROPAGATE, shape=(2, 4), element="INT32"),
        *(net.reduce(op, flags, 1) for op in ["REDUCE_ALL", "REDUCE_ANY"]),
        *(net.reduce(op, x, 2, PROPAGATE) for op in ["REDUCE_MAX", "REDUCE_MIN"]),
        *(net.reduce(op, x, 1) for op in ["REDUCE_PRODUCT", "REDUCE_SUM"]),
        net.reshape(net.reduce("REDUCE_SUM", net.reshape(x, [24]), 0), []),
    ]


def rearrangements(net):
    x, y = net.given((2, 3, 4), "i2"), net.given((2, 2, 4), "i2")
    rows = net.constant([[2, 0], [1, 2]], "INT32")
    padding = [net.shape(0, 1, 2, 0, 1, 1), net.constant([-9], "INT16")]
    return [
        net.apply("CONCAT", [x, y, x], 1, shape=(2, 8, 4)),
        net.apply("GATHER", [x, rows], shape=(2, 2, 4)),
        net.apply("PAD", [x, *padding], shape=(3, 5, 6)),
        net.apply("REVERSE", [x], 2),
        net.apply("SCATTER", [x, rows, y]),
        net.apply("SLICE", [x, net.shape(1, 0, 1), net.shape(1, 3, 2)], shape=(1, 3, 2)),
        net.apply("TILE", [x, net.shape(1, 2, 3)], shape=(2, 6, 12)),
        net.transpose(x, [2, 0, 1]),
    ]


def float_windows(net):
    x, volume = net.given((1, 6, 7, 3), "f4"), net.given((1, 3, 4, 4, 2), "f4")
    signal, other = net.given((1, 4, 8), "f4"), net.given((1, 4, 8), "f4")

    def convolve(op, source, filters, shape, *window):
        operands = [source, net.weights(filters, "f4"), net.weights(shape[-1:], "f4"), *net.zeros()]
        return net.apply(op, operands, *window, False, FP32, shape=shape)

    window = [3, 2], [2, 1], [1, 0, 0, 1]
    sampling = [net.shape(2, 1, 4, 2), net.shape(0, -1), net.shape(0, 1)]
    return [
        net.apply("AVG_POOL2D", [x, *net.zeros()], *window, FP32, shape=(1, 3, 7, 3)),
        net.apply("MAX_POOL2D", [x], *window, PROPAGATE, shape=(1, 3, 7, 3)),
        convolve("CONV2D", x, (5, 3, 2, 3), (1, 3, 6, 5), [1, 0, 0, 1], [2, 1], [1, 2]),
        convolve("CONV3D", volume, (3, 2, 3, 1, 2), (1, 2, 2, 4, 3), [0] * 6, [1] * 3, [1] * 3),
        convolve("DEPTHWISE_CONV2D", x, (3, 3, 3, 2), (1, 6, 7, 6), [1] * 4, [1, 1], [1, 1]),
        convolve("TRANSPOSE_CONV2D", x, (2, 3, 2, 3), (1, 13, 8, 2), [-1, 1, 0, 0], [2, 1]),
        net.apply("MATMUL", [signal, net.weights((1, 8, 5), "f4"), *net.zeros()], shape=(1, 4, 5)),
        net.apply("RESIZE", [x, *sampling], serializer.ResizeMode.BILINEAR, shape=(1, 11, 14, 3)),
        *net.apply_for_several("FFT2D", [signal, other], [True, False], [((1, 4, 8), "FP32")] * 2),
        *net.apply_for_several("RFFT2D", [signal], [False], [((1, 4, 5), "FP32")] * 2),
    ]


def quantized_layers(net):
    """The first weights are large enough to be read where they lie in the file."""
    x, wide = net.given((1, 5, 5, 48), "i1"), net.given((1, 5, 5, 8), "i2")
    window = [1] * 4, [1, 1], [1, 1], False

    def convolve(source, weights, bias, zero_point, sums):
        zero_points = [
            net.constant([zero_point], source.element),
            net.constant([0], weights.element),
        ]
        shape, accumulator = (1, 5, 5, weights.shape[0]), element_type(sums)
        operands = [source, weights, net.constant(bias, sums), *zero_points]
        return net.apply("CONV2D", operands, *window, accumulator, shape=shape, element=sums)

    sums = convolve(x, net.weights((40, 3, 3, 48), "i1"), net.values(40, "i4"), -5, "INT32")
    levels = net.rescale(sums, net.values(40, "f4", 1e-4, 2e-3), "INT8", (0, 3))
    nibbles = net.constant(net.values((3, 3, 3, 48), "i1", -7, 8), "INT4")
    long_bias = net.values(40, "i8", -(2**40), 2**40)
    long_sums = convolve(wide, net.weights((40, 3, 3, 8), "i1"), long_bias, 0, "INT48")
    scaling = [net.constant([16411], "INT16"), net.constant([25], "INT8")]
    scaling += [net.constant([0], "INT48"), net.constant([0], "INT32")]
    modes = False, serializer.RoundingMode.SINGLE_ROUND, False, False, False
    return [
        net.clamp(levels, -20, 90),
        convolve(x, nibbles, [-7], 2, "INT32"),
        net.apply("RESCALE", [long_sums, *scaling], *modes, element="INT32"),
    ]


def roundings(net):
    """Every sum near zero, where a second rounding shows, and sums of every greater size."""
    near = np.repeat(np.arange(-600, 600)[:, None], 8, axis=1)
    far = net.values((400, 8), "i8", -(2**31), 2**31) >> net.values((400, 8), "i8", 0, 24)
    ends = np.repeat([[-(2**31)], [2**31 - 1], [2**29], [-(2**29) - 1]], 8, axis=1)
    sums = net.exactly(np.concatenate([near, far, ends]).astype("i4"))
    factors = 0.45 * np.logspace(0, -3, 8)
    return [
        net.rescale(sums, factors, "INT8", (0, -128)),
        net.rescale(sums, factors, "INT8", (0, 127)),
        net.rescale(sums, factors, "INT16", (0, 0)),
        net.rescale(sums, factors / 1e4, "INT8", (0, -5)),
        net.rescale(sums, 0.25, "INT8", (0, 0)),
    ]


NETWORKS = [
    float_elements,
    integer_elements,
    reductions,
    rearrangements,
    float_windows,
    quantized_layers,
    roundings,
]

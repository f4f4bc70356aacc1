"""Each ONNX operator against ONNX Runtime, against stated values, and on what it must refuse."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import assert_agrees, model_from_nodes, model_from_text
from harness import random_array as normal
from onnx_cases import Fed, case, counting, floats, ints, other

INT64_MIN, INT64_MAX = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def resize(x, *, roi=None, scales=None, sizes=None, coordinates="half_pixel", **attributes):
    return case(
        "Resize", x, roi, scales, sizes, coordinate_transformation_mode=coordinates, **attributes
    )


MAPS = normal(2, 4, 7, 9)
BLOCK = normal(3, 4, 5)
SPREAD = np.append(4 * normal(29), floats(0, 0.5, -0.5, 1.5, 2.5, 30, -30, np.nan))
POSITIVE = np.abs(BLOCK) + np.float32(0.1)
WHOLE = ints(-7, -4, -1, 0, 3, 8, 9, 2**40)
DIVISORS = ints(2, -3, 5, 7, -2, 4, -9, 1000)
FLAGS, OTHER_FLAGS = BLOCK > 0, other(4, 5) > 0
SPECIAL = floats(1, np.inf, -np.inf, np.nan)

ACTIVATIONS = """Abs Ceil Celu Elu Erf Floor HardSigmoid HardSwish Identity LeakyRelu Mish Neg
    Relu Round Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu"""
ARITHMETIC = "Add Sub Mul Div Min Max Sum Mean PRelu"
COMPARISONS = "Equal Greater GreaterOrEqual Less LessOrEqual"

ELEMENTS = [
    *(case(op, SPREAD) for op in ACTIVATIONS.split()),
    *(case(op, POSITIVE) for op in ["Exp", "Log", "Sqrt", "Reciprocal"]),
    *(case(op, BLOCK, Fed(other(4, 1))) for op in ARITHMETIC.split()),
    *(case(op, np.round(BLOCK), Fed(np.round(other(5)))) for op in COMPARISONS.split()),
    *(case(op, FLAGS, Fed(OTHER_FLAGS)) for op in ["And", "Or", "Xor", "Equal"]),
    *(case(op, WHOLE, Fed(DIVISORS)) for op in ["Div", "Mod", "Max", "Mul"]),
    *(case(f"Bitwise{op}", WHOLE, Fed(DIVISORS)) for op in ["And", "Or", "Xor"]),
    *(case(op, SPECIAL, Fed(SPECIAL[::-1].copy())) for op in ["Min", "Max"]),
    *(case("Pow", POSITIVE, np.float32(power)) for power in [2, 3, 0.5, 1, 0, -2, 1.7]),
    case("Pow", BLOCK, ints(3).reshape(1, 1, 1, 1)),
    case("Pow", POSITIVE, Fed(other(5))),
    case("Pow", DIVISORS, ints(5)),
    case("Mod", WHOLE, Fed(DIVISORS), fmod=1),
    case("Mod", np.uint8([200, 7]), Fed(np.uint8([7, 200]))),
    case("Mean", BLOCK, other(5), Fed(other(3, 1, 1))),
    case("Sum", BLOCK),
    case("Not", FLAGS),
    case("BitwiseNot", WHOLE),
    case("Sign", SPREAD[:-1]),
    case("Sign", WHOLE),
    case("IsNaN", SPECIAL),
    case("IsInf", SPECIAL),
    case("IsInf", SPECIAL, detect_positive=0),
    case("Gelu", SPREAD, opset=20),
    case("Gelu", SPREAD, opset=20, approximate="tanh"),
    case("Swish", SPREAD, opset=24, alpha=0.5),
    case("Softplus", floats(-6, -7, -12)),
    case("Celu", SPREAD, alpha=2.0),
    case("Selu", SPREAD, alpha=2.0, gamma=3.0),
    case("LeakyRelu", SPREAD, alpha=0.3),
    case("HardSigmoid", SPREAD, alpha=0.1, beta=0.3),
    case("Clip", SPREAD, np.float32(0), np.float32(6)),
    case("Clip", SPREAD, None, Fed(np.array(1, np.float32))),
    case("Clip", WHOLE, np.int64(-2)),
    case("Clip", BLOCK, opset=10, min=-0.5),
    case("Where", FLAGS, Fed(other(5)), np.float32(-1)),
    case("Cast", 3 * BLOCK, to=TensorProto.INT32),
    case("Cast", WHOLE, to=TensorProto.BOOL),
    case("Cast", FLAGS, to=TensorProto.FLOAT),
    case("Cast", BLOCK, to=TensorProto.FLOAT16),
    case("CastLike", WHOLE, np.float64(0)),
    case("Dropout", BLOCK, np.float32(0.5), np.False_, outputs=2),
    case("Add", BLOCK.astype(np.float16), Fed(other(5).astype(np.float16))),
    case("Div", BLOCK.astype(np.float64), np.float64(3)),
]

WINDOWS = [
    case("Conv", MAPS, other(5, 4, 3, 2), other(5), pads=[1, 0, 2, 1], strides=[2, 1]),
    case("Conv", MAPS, other(6, 2, 3, 3), group=2, dilations=[2, 1], kernel_shape=[3, 3]),
    case("Conv", MAPS, other(4, 1, 2, 2), group=4, auto_pad="SAME_UPPER", strides=[2, 2]),
    case("Conv", MAPS, other(3, 4, 2, 4), auto_pad="SAME_LOWER"),
    case("Conv", MAPS, Fed(other(3, 4, 3, 3)), Fed(other(3)), auto_pad="VALID"),
    case("Conv", BLOCK, other(2, 4, 3), other(2), pads=[2, 1], strides=[2]),
    case("ConvTranspose", MAPS, other(4, 5, 2, 2), other(5), strides=[2, 2]),
    case("ConvTranspose", MAPS, other(4, 3, 4, 3), strides=[2, 3], pads=[1, 0, 2, 1]),
    case("ConvTranspose", MAPS, other(4, 3, 3, 3), other(6), group=2, dilations=[2, 1]),
    case("ConvTranspose", MAPS, other(4, 1, 3, 3), group=4, strides=[2, 2], output_padding=[1, 0]),
    case("ConvTranspose", MAPS, other(4, 2, 2, 3), other(2), strides=[4, 2], dilations=[1, 2]),
    case("ConvTranspose", MAPS, other(4, 2, 3, 4), strides=[2, 2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", MAPS, other(4, 2, 3, 4), strides=[2, 2], auto_pad="SAME_LOWER"),
    case(
        "ConvTranspose", normal(1, 2, 3, 3), other(2, 2, 3, 3), strides=[3, 2], output_shape=[10, 6]
    ),
    case("ConvTranspose", MAPS, Fed(other(4, 2, 3, 3)), strides=[2, 2], pads=[1, 1, 1, 1]),
    case("ConvTranspose", BLOCK, other(4, 2, 5), other(2), strides=[3], pads=[4, 2]),
    case("MaxPool", MAPS - 9, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
    case("MaxPool", MAPS, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    case("MaxPool", MAPS, kernel_shape=[2, 3], dilations=[2, 2]),
    case("MaxPool", BLOCK, kernel_shape=[2], auto_pad="SAME_LOWER"),
    case("AveragePool", MAPS, kernel_shape=[2, 2], strides=[2, 2]),
    case("AveragePool", MAPS, kernel_shape=[3, 3], pads=[1, 2, 0, 1]),
    case("AveragePool", MAPS, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1),
    case("AveragePool", MAPS, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    case("AveragePool", MAPS, kernel_shape=[2, 2], dilations=[2, 3], pads=[1, 1, 1, 1]),
    case("GlobalAveragePool", MAPS),
    case("GlobalMaxPool", BLOCK),
]

REDUCTIONS = ["Mean", "Sum", "Max", "Min", "Prod", "L1", "L2", "SumSquare"]
SUMS = [
    case("MatMul", MAPS, other(9, 3)),
    case("MatMul", normal(2, 1, 3, 4), Fed(other(5, 4, 2))),
    case("MatMul", normal(4), Fed(other(2, 4, 3))),
    case("MatMul", BLOCK, other(5)),
    case("Gemm", normal(3, 4), other(5, 4), other(5), transB=1),
    case("Gemm", normal(4, 3), other(4, 5), Fed(other(3, 1)), transA=1, alpha=0.5, beta=2.0),
    case("Gemm", normal(3, 4), other(4, 5)),
    *(case(f"Reduce{kind}", BLOCK, ints(-1, 0), keepdims=0) for kind in REDUCTIONS),
    case("ReduceMean", MAPS, opset=17, axes=[2, 3]),
    case("ReduceSum", BLOCK, ints(1), opset=13),
    case("ReduceSum", BLOCK, opset=11, axes=[1]),
    case("ReduceSum", BLOCK, noop_with_empty_axes=1),
    case("ReduceMax", BLOCK, keepdims=0),
    case("ReduceMin", WHOLE),
    case("ReduceMean", np.int32([2**30] * 4)),
    case("ReduceLogSumExp", np.int32([1, 2, 2])),
    case("BatchNormalization", normal(4), floats(2), floats(3), floats(1), floats(4)),
    case("ReduceMax", BLOCK > 1, ints(1), opset=20),
    case("BatchNormalization", MAPS, other(4), normal(4), normal(4, seed=2), POSITIVE[0, :, 0]),
    case("InstanceNormalization", MAPS, other(4), normal(4), epsilon=0.1),
    case("LayerNormalization", BLOCK, other(5), normal(5)),
    case("LayerNormalization", BLOCK, other(4, 5), axis=1, epsilon=0.1),
    case("Softmax", BLOCK),
    case("Softmax", BLOCK, axis=1),
    case("Softmax", BLOCK, opset=11),
    case("LogSoftmax", 50 * BLOCK, axis=0),
    case("LogSoftmax", BLOCK, opset=11),
]

PADS = ints(0, 0, 2, 1, 0, 1, 0, 3)
VIEWS = [
    case("Reshape", BLOCK, ints(0, -1, 2)),
    case("Reshape", normal(0, 3), ints(3, 0), allowzero=1),
    *(case("Flatten", BLOCK, axis=axis) for axis in [0, -1, 3]),
    case("Squeeze", normal(1, 3, 1)),
    case("Squeeze", normal(1, 3, 1), ints(-1)),
    case("Squeeze", normal(1, 3, 1), opset=11, axes=[0]),
    case("Unsqueeze", BLOCK, ints(-1, 0, 2)),
    case("Unsqueeze", BLOCK, opset=11, axes=[1]),
    case("Transpose", BLOCK),
    case("Transpose", MAPS, perm=[0, 2, 3, 1]),
    case("Expand", normal(3, 1), ints(2, 1, 4)),
    case("Tile", BLOCK, ints(2, 1, 3)),
    *(case("DepthToSpace", normal(2, 8, 2, 3), blocksize=2, mode=m) for m in ["DCR", "CRD"]),
    case("SpaceToDepth", normal(2, 2, 4, 6), blocksize=2),
    case("Concat", BLOCK, other(3, 2, 5), Fed(other(3, 0, 5)), Fed(other(3, 1, 5)), axis=-2),
    case("Split", BLOCK, ints(1, 4), axis=2, outputs=2),
    case("Split", BLOCK, opset=11, split=[2, 1], outputs=2),
    case("Split", BLOCK, opset=13, axis=1, outputs=2),
    case("Slice", MAPS, ints(1, -4), ints(INT64_MAX, -1), ints(2, -1), ints(2, 1)),
    case("Slice", BLOCK, ints(100), ints(-100), ints(2), ints(-2)),
    case("Slice", BLOCK, np.int32([1]), np.int32([2])),
    case("Slice", BLOCK, opset=9, starts=[1], ends=[1000], axes=[1]),
    case("Gather", BLOCK, ints(3, 0, -1, 1).reshape(2, 2), axis=1),
    case("Gather", BLOCK, np.int64(-1), axis=2),
    case("Gather", BLOCK, Fed(ints(2, -3, 2, 1))),
    *(case("Pad", MAPS, PADS, mode=mode) for mode in ["constant", "edge", "reflect", "wrap"]),
    case("Pad", BLOCK, ints(-1, 2), np.float32(7), ints(-1)),
    case("Pad", MAPS, opset=10, pads=PADS, value=2.0),
    case("Shape", MAPS, start=1, end=-1),
    case("Size", MAPS),
]

COORDINATES = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
UNEVEN = floats(1, 1, 1.7, 0.6)
RESIZES = [
    *(
        resize(MAPS, sizes=ints(2, 4, 12, 5), mode=mode, coordinates=coordinates)
        for mode in ["nearest", "linear", "cubic"]
        for coordinates in COORDINATES.split()
    ),
    *(
        resize(MAPS, scales=floats(1, 1, 2, 4), coordinates="asymmetric", nearest_mode=rounding)
        for rounding in ROUNDINGS
    ),
    *(
        resize(MAPS, sizes=ints(5, 5), axes=[2, 3], keep_aspect_ratio_policy=policy)
        for policy in ["not_larger", "not_smaller"]
    ),
    *(resize(MAPS, sizes=ints(2, 4, 3, 4), mode=mode, antialias=1) for mode in ["linear", "cubic"]),
    resize(MAPS, scales=UNEVEN, mode="linear", coordinates="half_pixel_symmetric"),
    resize(MAPS, scales=UNEVEN, mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    resize(MAPS, sizes=ints(2, 4, 1, 3), mode="linear", coordinates="pytorch_half_pixel"),
    resize(MAPS, scales=floats(1, 2, 1.5, 1), mode="linear"),
    resize(BLOCK, scales=floats(2, 0.5, 3)),
    resize(WHOLE.astype(np.int32), scales=floats(2)),
    resize(
        MAPS,
        roi=floats(0, 0, 0.3, -0.2, 1, 1, 1.2, 0.7),
        sizes=ints(2, 4, 5, 6),
        mode="linear",
        coordinates="tf_crop_and_resize",
        extrapolation_value=10.0,
    ),
    resize(
        MAPS,
        roi=floats(0, 0, 0.2, 0.1, 1, 1, 0.8, 0.6),
        scales=floats(1, 1, 2, 2),
        mode="linear",
        coordinates="tf_crop_and_resize",
    ),
    case("Resize", MAPS, UNEVEN, opset=10),
    case("Upsample", MAPS, floats(1, 1, 2, 3), opset=9, mode="linear"),
    case("Upsample", MAPS, opset=7, scales=[1.0, 1.0, 2.0, 2.5]),
]


@pytest.mark.parametrize("subject", ELEMENTS + WINDOWS + SUMS + VIEWS + RESIZES, ids=str)
def test_agrees_with_onnx_runtime(sennit, subject):
    sennit.assert_matches_onnx_runtime(*subject.build(), tolerance=1e-5)


TEN = counting(10)
PAIR = floats(1, 3).reshape(1, 1, 2, 1)
STATED = [
    # Positions come from the scale, and not from the ratio of the sizes.
    (
        resize(counting(1, 1, 1, 7), scales=floats(1, 1, 1, 1.5), mode="linear", opset=13),
        [[[[0, *(np.arange(9) * 2 / 3 + 0.5)]]]],
    ),
    # A window that starts in the end padding is dropped.
    (
        case(
            "MaxPool",
            counting(1, 3, 5, 5),
            opset=14,
            kernel_shape=[2, 2],
            strides=[2, 2],
            pads=[1, 1, 1, 1],
            ceil_mode=1,
        ),
        counting(1, 3, 5, 5)[:, :, ::2, ::2],
    ),
    (
        case(
            "AveragePool",
            counting(1, 1, 9) + 1,
            kernel_shape=[7],
            strides=[3],
            pads=[3, 3],
            ceil_mode=1,
            count_include_pad=1,
            opset=18,
        ),
        [[[10 / 7, 4, 39 / 7, 4]]],
    ),
    (case("Slice", TEN, ints(9), ints(0), ints(0), ints(-1)), TEN[9:0:-1]),
    (case("Slice", TEN, ints(9), ints(0), ints(0), ints(-3)), [9, 6, 3]),
    (case("Slice", TEN, ints(-1), ints(INT64_MIN), ints(0), ints(-1)), TEN[::-1]),
    (case("Slice", TEN, ints(0), ints(5), ints(0), ints(-1)), []),
    (case("Slice", TEN, ints(8), ints(0), ints(0), ints(INT64_MIN)), [8]),
    (case("Softmax", 0 * counting(2, 3, 4), opset=11, axis=1), np.full((2, 3, 4), 1 / 12)),
    *(
        (case("Pad", TEN[:3], ints(7, 9), mode=mode), np.pad(TEN[:3], (7, 9), mode))
        for mode in ["reflect", "wrap"]
    ),
    (case("Pad", TEN, ints(-7, 3), mode="reflect"), [7, 8, 9, 8, 7, 8]),
    # A mask for one key broadcasts in opset 23, and hides the other keys from opset 24 on.
    *(
        (case("Attention", *[np.zeros((1, 1, 2, 1), np.float32)] * 2, PAIR, True, opset=opset), mix)
        for opset, mix in [(23, 0 * PAIR + 2), (24, 0 * PAIR + 1)]
    ),
]


@pytest.mark.parametrize(("subject", "expected"), STATED, ids=[row[0].op for row in STATED])
def test_gives_the_stated_values(sennit, subject, expected):
    (actual,) = sennit.run(*subject.build())
    assert_agrees(actual, np.asarray(expected, np.float32), 1e-6)


@pytest.mark.parametrize("target", ["host", "avx2"])
def test_integer_products_do_not_saturate(sennit, target):
    operands = np.full((1, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    (actual,) = sennit.run(*case("MatMulInteger", *operands).build(), "--target", target)
    assert_agrees(actual, np.full((1, 16), 2_072_640, np.int32))


def test_an_open_axis_may_be_empty(sennit):
    model = model_from_nodes(
        [helper.make_node("ReduceMax", ["x"], ["y"])], {"x": ["N", 4]}, ["y"], opset=20
    )
    assert sennit.run(model, {"x": normal(0, 4)})[0].tolist() == [[-np.inf]]


def test_a_declared_shape_does_not_keep_a_window_in_the_padding(sennit):
    model = model_from_text(
        """g (float[1,3,5,5] x) => (float[1,3,4,4] y) {
          y = MaxPool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)
        }""",
        opset=14,
    )
    assert sennit.run(model, {"x": normal(1, 3, 5, 5)})[0].shape == (1, 3, 3, 3)


def test_an_uneven_split_has_a_shorter_last_part(sennit):
    parts = sennit.run(*case("Split", counting(7), opset=18, outputs=4, num_outputs=4).build())
    assert [part.tolist() for part in parts] == [[0, 1], [2, 3], [4, 5], [6]]


def test_same_padding_counts_the_dilation(sennit):
    operands = normal(1, 3, 22, 27), other(4, 3, 3, 3)
    (same,) = sennit.run(*case("Conv", *operands, dilations=[2, 2], auto_pad="SAME_UPPER").build())
    (padded,) = sennit.run(*case("Conv", *operands, dilations=[2, 2], pads=[2] * 4).build())
    assert same.shape == (1, 4, 22, 27)
    assert_agrees(same, padded, 0)


def test_one_quantized_block_may_take_another_shape(sennit):
    model = model_from_text(
        """g (int8[2] x) => (float[] y) <int8[1] w = {3}, float[1] s = {2}, float one = {1},
                                        int64[3] shape = {1,2,2}> {
          block = DequantizeLinear<axis = 0, block_size = 1>(w, s)
          weights = Expand(block, shape)
          row = DequantizeLinear(x, one)
          y = MatMul(row, weights)
        }""",
        opset=21,
    )
    assert sennit.run(model, {"x": np.int8([1, 4])})[0].tolist() == [[30, 30]]


def test_a_full_addend_is_not_taken_for_a_bias(sennit):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["sums"], group=4),
        helper.make_node("Add", ["sums", "addend"], ["y"]),
    ]
    inputs = {"x": normal(1, 136, 5, 5)}
    weights = {"w": other(136, 34, 1, 1), "addend": other(1, 136, 5, 5)}
    sennit.assert_matches_onnx_runtime(model_from_nodes(nodes, inputs, ["y"], weights), inputs)


def test_explicit_padding_counts_towards_an_average(sennit):
    nodes = [
        helper.make_node("Pad", ["x", "pads"], ["padded"]),
        helper.make_node("AveragePool", ["padded"], ["y"], kernel_shape=[3, 3]),
    ]
    inputs = {"x": np.ones((1, 1, 4, 4), np.float32)}
    model = model_from_nodes(nodes, inputs, ["y"], {"pads": ints(0, 0, 1, 1, 0, 0, 1, 1)})
    (actual,) = sennit.run(model, inputs)
    covered = floats(2, 3, 3, 2)
    assert_agrees(actual[0, 0], np.outer(covered, covered) / 9, 1e-6)


@pytest.mark.parametrize("length", [1, 6])
def test_shape_arithmetic_follows_the_input(sennit, length):
    half = numpy_helper.from_array(floats(0.5))
    nodes = [
        helper.make_node("Constant", [], ["one"], value_int=1),
        helper.make_node("Constant", [], ["zero"], value=numpy_helper.from_array(np.int64(0))),
        helper.make_node("Constant", [], ["down"], value_int=-1),
        helper.make_node("Constant", [], ["start"], value_float=0.25),
        helper.make_node("Constant", [], ["rows"], value_floats=[2.0, 3.0]),
        helper.make_node("Constant", [], ["column"], value_ints=[-1, 1]),
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Gather", ["shape", "one"], ["length"]),
        helper.make_node("Range", ["length", "zero", "down"], ["countdown"]),
        helper.make_node("Cast", ["length"], ["limit"], to=TensorProto.FLOAT),
        helper.make_node("Range", ["start", "limit", "start"], ["quarters"]),
        helper.make_node("ConstantOfShape", ["shape"], ["halves"], value=half),
        helper.make_node("Reshape", ["rows", "column"], ["factors"]),
        helper.make_node("Sum", ["x", "halves", "factors"], ["y"]),
    ]
    model = model_from_nodes(nodes, {"x": [2, "length"]}, ["y", "countdown", "quarters"])
    sennit.assert_matches_onnx_runtime(model, {"x": normal(2, length)})


INVALID, UNSUPPORTED, RESOURCE = 2, 3, 4
BYTES = np.ones((1, 1, 2), np.int8)
ROW = counting(1, 1, 2)
REFUSED = [
    (case("Add", BLOCK, other(4)), INVALID, "[3x4x5] and [4] do not broadcast"),
    (case("Add", BLOCK, ints(1)), INVALID, "f32 and i64"),
    (case("Sigmoid", WHOLE), INVALID, "expected floats"),
    (case("Conv", MAPS, other(5, 3, 1, 1)), INVALID, "f32[5x3x1x1]"),
    (case("Conv", MAPS, other(5, 4, 1, 1), other(4)), INVALID, "expected f32[5]"),
    (case("Conv", MAPS, other(5, 4, 1, 1), strides=[0, 1]), INVALID, "positive"),
    (case("MaxPool", MAPS), INVALID, "'kernel_shape' is missing"),
    (case("Gemm", normal(1, 4), other(4, 5), other(3, 5)), INVALID, "does not broadcast to [1x5]"),
    (case("Reshape", BLOCK, ints(7, -1)), INVALID, "cannot reshape [3x4x5] to (7, -1)"),
    (case("Softmax", BLOCK, axis=3), INVALID, "axis 3 is out of range for rank 3"),
    (case("Softmax", BLOCK, axis="last"), INVALID, "'axis' has the wrong type"),
    (case("Transpose", BLOCK, perm=[0, 1, 1]), INVALID, "axis 1 is given twice"),
    (case("Split", BLOCK, ints(1, 1), outputs=2), INVALID, "does not split"),
    (case("Slice", BLOCK, ints(0), ints(1), ints(0), ints(0)), INVALID, "is zero"),
    (case("Gather", BLOCK, ints(3)), INVALID, "got 3"),
    (resize(MAPS, scales=floats(1, 1, np.nan, 1)), INVALID, "'scales' holds nan"),
    (case("Relu", BLOCK, leak=0.5), UNSUPPORTED, "the attribute 'leak'"),
    (case("Squeeze", normal(1, 3), ints(0), opset=11), UNSUPPORTED, "input 1"),
    (case("Pad", BLOCK, ints(*[0] * 6), mode="mirror"), UNSUPPORTED, "the mode 'mirror'"),
    (case("Relu", BLOCK, outputs=2), UNSUPPORTED, "output 1"),
    (case("TopK", BLOCK, ints(6)), INVALID, "cannot take 6 of 5"),
    (case("Einsum", BLOCK, equation="ij->i"), INVALID, "does not fit"),
    (case("GatherElements", BLOCK, np.zeros((3, 5, 5), np.int64)), INVALID, "do not fit"),
    (case("ScatterND", BLOCK, ints(0), other(5)), INVALID, "'updates' has shape"),
    (case("Dropout", BLOCK, np.float32(0.5), np.True_), UNSUPPORTED, "training"),
    (case("ConvTranspose", BYTES, BYTES, np.int8([1])), INVALID, "expected floats"),
    (case("CausalConvWithState", BYTES, BYTES, np.int8([1])), INVALID, "expected floats"),
    (case("ConvTranspose", ROW, ROW, strides=[2], output_shape=[INT64_MAX]), RESOURCE, "too many"),
    (case("ConvTranspose", ROW, ROW[..., :1], dilations=[INT64_MAX]), UNSUPPORTED, "too many"),
    (case("Col2Im", ROW, ints(INT64_MIN), ints(1)), INVALID, "negative extent"),
    (case("DequantizeLinear", BYTES, np.float64(1)), INVALID, "must hold f32"),
    (case("Unique", np.zeros((2**37, 0), np.float32), axis=0), RESOURCE, "out of memory"),
    (case("HannWindow", np.int64(2**31)), UNSUPPORTED, "generated constant"),
    (case("MelWeightMatrix", *ints(2**31, 0, 1), *floats(0, 0)), UNSUPPORTED, "generated constant"),
    (case("Asin", BLOCK.astype(np.float64)), UNSUPPORTED, "f64"),
]


@pytest.mark.parametrize(("subject", "status", "cause"), REFUSED, ids=[r[0].op for r in REFUSED])
def test_refuses_and_names_the_node(sennit, subject, status, cause):
    model, inputs = subject.build()
    message = sennit.error("run", model, *sennit.input_options(inputs), "-o", "out", status=status)
    assert f"node 'subject' ({subject.op}" in message
    assert cause in message

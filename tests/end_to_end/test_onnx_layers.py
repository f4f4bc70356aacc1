"""The larger ONNX operators against ONNX Runtime, in sizes and forms that node tests lack."""

import numpy as np
import pytest

from harness import assert_agrees, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import Fed, case, floats, ints, other

I8, U8, F32 = np.int8, np.uint8, np.float32


def whole(low, high, *shape, dtype=np.int64, seed=0):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def microsoft(op, *operands, **attributes):
    return case(op, *operands, domain="com.microsoft", **attributes)


def recurrent(op, gates, *more, outputs=2, **attributes):
    weights = other(2, gates * 5, 4), normal(2, gates * 5, 5, seed=2), other(2, gates * 10)
    lengths, state = Fed(np.int32([6, 1, 4])), Fed(normal(2, 3, 5))
    operands = normal(6, 3, 4), *weights, lengths, state, *more
    attributes |= {"hidden_size": 5, "direction": "bidirectional"}
    return case(op, *operands, outputs=outputs, **attributes)


MAPS, VOLUME, BLOCK = normal(2, 4, 7, 9), normal(2, 4, 5, 6, 7), normal(3, 4, 21)
CUBE = {"kernel_shape": [3, 2, 2], "strides": [2, 1, 2], "pads": [1, 0, 1, 1, 1, 0]}
WINDOWS = [
    case("Conv", VOLUME, other(6, 2, 3, 2, 2), other(6), group=2, dilations=[2, 1, 1], **CUBE),
    case("ConvTranspose", VOLUME, other(4, 3, 3, 2, 2), other(3), **CUBE),
    case("MaxPool", VOLUME, outputs=2, ceil_mode=1, **CUBE),
    case("MaxPool", MAPS.round(), outputs=2, kernel_shape=[3, 2], storage_order=1),
    case("AveragePool", VOLUME, **CUBE),
    case(
        "AveragePool",
        VOLUME,
        ceil_mode=1,
        count_include_pad=1,
        dilations=[1, 2, 3],
        kernel_shape=[2, 2, 2],
        strides=[2, 2, 2],
    ),
    case("LRN", MAPS, size=3, alpha=0.5),
]

TIES = whole(-40, 40, 3, 301, 2)
REPEATED = whole(-4, 4, 3, 9, 20)
INDEXING = [
    *(
        case("TopK", TIES.astype(element), ints(k), axis=1, largest=largest, outputs=2)
        for element, k, largest in [
            (F32, 1, 1),
            (F32, 77, 0),
            (np.int64, 301, 1),
            (np.float64, 5, 1),
        ]
    ),
    case("ArgMin", TIES.astype(F32), axis=1, select_last_index=1),
    case("CumSum", BLOCK, np.int64(-2), exclusive=1, reverse=1),
    case("GatherElements", BLOCK, Fed(REPEATED), axis=1),
    case("GatherND", BLOCK, Fed(whole(-4, 4, 3, 6, 2)), batch_dims=1),
    case("ScatterElements", BLOCK, Fed(REPEATED), other(3, 9, 20), axis=1, reduction="add"),
    case("ScatterND", BLOCK, Fed(whole(-3, 3, 30, 2)), other(30, 21), reduction="max"),
    case("Mod", BLOCK * F32(1e9), other(21), fmod=1),
    case("Pow", whole(-5, 6, 40), Fed(whole(0, 9, 40, seed=1))),
    case("MatMul", whole(-9, 9, 2, 3, 5), Fed(whole(-9, 9, 5))),
    case("Det", normal(19, 5, 5)),
    case("Einsum", BLOCK, other(21, 5), other(3, 5), equation="bij,jk,bk->ib"),
    case("Einsum", normal(2, 3, 4, 3), other(1, 4), equation="...iji,...j"),
]

REGIONS = floats(0, 0, 8, 6, -9, -7, 30, 40, 2.5, 1, 3, 1.2, 50, 50, 60, 60).reshape(4, 4)
SAMPLING = [
    *(
        case("GridSample", MAPS, Fed(other(2, 5, 11, 2)), mode=mode, padding_mode=border, opset=20)
        for mode in ["nearest", "linear", "cubic"]
        for border in ["zeros", "border", "reflection"]
    ),
    *(
        case(
            "RoiAlign",
            MAPS,
            Fed(REGIONS),
            Fed(ints(0, 1, 1, 0)),
            output_height=3,
            output_width=2,
            mode=mode,
        )
        for mode in ["avg", "max"]
    ),
]

RECURRENT = [
    recurrent("RNN", 1, activations=["LeakyRelu", "Tanh"], activation_alpha=[0.3]),
    recurrent("GRU", 3, linear_before_reset=1),
    recurrent("GRU", 3, clip=0.8),
    recurrent("LSTM", 4, other(2, 3, 5), other(2, 15), outputs=3),
    recurrent("LSTM", 4, input_forget=1, outputs=3),
]

BYTES, ROWS = whole(0, 256, 2, 4, 7, 9, dtype=U8), whole(0, 256, 5, 300, dtype=U8)
FILTERS, COLUMNS = whole(-63, 64, 6, 4, 3, 3, dtype=I8), whole(-63, 64, 300, 6, dtype=I8)
SCALES, ZEROS = floats(1, 2, 3, 4, 5, 6) / 512, np.zeros(6, I8)
BIAS = whole(-999, 999, 6, dtype=np.int32)
# Scales that are powers of two leave nothing to the order of roundings.
IN, OUT = (F32(1 / 32), U8(120)), (F32(1 / 4), U8(131))
QUANTIZED = [
    case(
        "ConvInteger", BYTES, FILTERS.view(U8) // 2, Fed(np.array(9, U8)), U8(3), pads=[1, 2, 0, 1]
    ),
    case("MatMulInteger", ROWS, COLUMNS, Fed(np.array(9, U8)), I8([1, 2, 3, -4, 5, 6])),
    case("QLinearConv", BYTES, *IN, FILTERS, SCALES, ZEROS, *OUT, BIAS, pads=[1] * 4),
    case("QLinearMatMul", ROWS, *IN, COLUMNS, SCALES, ZEROS, *OUT),
    microsoft("QGemm", ROWS, *IN, COLUMNS.T, SCALES, ZEROS, BIAS, *OUT, transB=1, alpha=0.5),
    microsoft("QGemm", ROWS, *IN, COLUMNS, SCALES, ZEROS, BIAS),
    microsoft("MatMulIntegerToFloat", ROWS, COLUMNS, IN[0], SCALES, IN[1], ZEROS, other(6)),
    microsoft("DynamicQuantizeMatMul", normal(5, 300), COLUMNS, SCALES, ZEROS, other(6)),
    microsoft("QLinearConcat", *OUT, Fed(BYTES), *IN, Fed(BYTES), *OUT, axis=1),
]
#: ONNX Runtime rounds these in ways of its own.
NEARLY_QUANTIZED = [
    microsoft("QLinearAdd", BYTES, *IN, Fed(BYTES[0, 0]), *OUT, *OUT),
    microsoft("QLinearMul", BYTES, *IN, Fed(BYTES[0, 0]), *OUT, *OUT),
    microsoft("QLinearSigmoid", BYTES, *IN, F32(1 / 256), U8(0)),
    microsoft("QLinearLeakyRelu", BYTES, *IN, *IN, alpha=0.3),
    microsoft("QLinearGlobalAveragePool", BYTES, *IN, *IN, channels_last=1),
    microsoft("QLinearAveragePool", BYTES, *IN, *IN, kernel_shape=[3, 3]),
]

FUSED = [
    microsoft("Gelu", BLOCK),
    microsoft("BiasGelu", BLOCK, other(21)),
    microsoft("FastGelu", BLOCK, other(21)),
    microsoft("QuickGelu", BLOCK, alpha=1.3),
    microsoft(
        "FusedConv",
        MAPS,
        other(5, 4, 1, 1),
        other(5),
        activation="Clip",
        activation_params=[-1.0, 2.0],
    ),
    microsoft(
        "FusedConv", MAPS, other(4, 4, 1, 1), None, Fed(other(*MAPS.shape)), activation="Relu"
    ),
    microsoft(
        "FusedGemm", BLOCK[0], other(21, 3), other(3), activation="LeakyRelu", activation_alpha=0.2
    ),
    microsoft("FusedMatMul", BLOCK, other(4, 5, 3), transA=1, transB=1, transBatchA=1, alpha=0.5),
    microsoft("SkipLayerNormalization", BLOCK, Fed(other(3, 4, 21)), *other(3, 21), epsilon=1e-5),
]


@pytest.mark.parametrize(
    "subject", WINDOWS + INDEXING + SAMPLING + RECURRENT + QUANTIZED + FUSED, ids=str
)
def test_agrees_with_onnx_runtime(sennit, subject):
    sennit.assert_matches_onnx_runtime(*subject.build(), tolerance=1e-5)


@pytest.mark.parametrize("subject", NEARLY_QUANTIZED, ids=str)
def test_is_within_a_step_of_onnx_runtime(sennit, subject):
    (actual,), (expected,) = sennit.run(*subject.build()), run_onnx_runtime(*subject.build())
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.abs(actual.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("op", ["Exp", "Expm1", "Log", "Log1p", "Tanh"])
def test_f64_functions_keep_their_digits(sennit, op):
    spread = np.concatenate([np.geomspace(1e-300, 1e300, 999), np.geomspace(0.01, 700, 9999)])
    x = np.concatenate([spread, -spread, [0, 1, -1, np.inf, -np.inf, np.nan]])
    with np.errstate(all="ignore"):
        expected = getattr(np, op.lower())(x)
    (actual,) = sennit.run(*case(op, x, opset=29).build())
    np.testing.assert_allclose(actual, expected, rtol=2e-15, atol=0)


WILD = Fed(floats(np.inf, 0, 0, -1e30, 1e30, 1e30).reshape(1, 1, 3, 2))
ONES = np.ones((1, 1, 2, 2), F32)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (case("GridSample", ONES, WILD), [[[[0, 0, 0]]]]),
        (case("RoiAlign", ONES, Fed(floats(9, 9, 1e30, 1e30)[None]), Fed(ints(0))), [[[[0]]]]),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_coordinates_from_the_data_stay_in_bounds(sennit, subject, expected):
    assert_agrees(sennit.run(*subject.build())[0], F32(expected), 0)

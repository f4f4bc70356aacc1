"""Old, sloppy and unusual models that ONNX Runtime runs."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from package_harness import assert_matches

import sennit
from harness import assert_agrees, model_from_text, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import Fed, case, counting, floats, ints, other

MAPS = normal(2, 3, 5, 6)
CASES = [
    case("STFT", normal(2, 64), np.int64(8), other(16)),
    *(
        case(op, normal(1, 2, 2, 4), kernel_shape=[3, 2], strides=[3, 2])
        for op in ("AveragePool", "MaxPool", "LpPool")
    ),
    case(
        "AveragePool",
        normal(1, 2, 2),
        kernel_shape=[5],
        strides=[4],
        pads=[1, 0],
        count_include_pad=1,
    ),
    case("Compress", normal(3), Fed(np.array([True, False, True, True])), axis=0),
    case("Compress", normal(3), np.array([True, False, True, True]), axis=0),
    case("RNN", normal(0, 2, 3), other(1, 4, 3), other(1, 4, 4), hidden_size=4),
    *(
        case("Resize", dtype([[[[0, 40], [8, 100]]]]), None, None, ints(1, 1, 4, 4), mode="linear")
        for dtype in (np.uint8, np.int8, np.int32)
    ),
    case(
        "Gemm",
        normal(3, 2).astype(float),
        other(4, 3).astype(float),
        other(4).astype(float),
        transA=1,
        transB=1,
        alpha=0.5,
    ),
    case("ImageScaler", MAPS, scale=0.5, bias=[1.0, 2.0, 3.0], opset=7),
    *(
        case(op, MAPS, alpha=1.5, beta=0.5, opset=7)
        for op in ("Affine", "ScaledTanh", "ParametricSoftplus")
    ),
    case("Scale", MAPS, scale=3.0, opset=7),
    case("Crop", MAPS, border=[1, 2, 0, 1], opset=7),
    case("Crop", MAPS, border=[1, 2, 0, 0], scale=[2, 3], opset=7),
    case("DynamicSlice", MAPS, Fed(ints(1)), Fed(ints(-1)), ints(2), opset=9),
    *(
        case(
            "MeanVarianceNormalization",
            MAPS,
            across_channels=across,
            normalize_variance=not across,
            opset=7,
        )
        for across in (0, 1)
    ),
    case(
        "BatchNormalization", MAPS, *(other(3, 5, 6) ** 2 + i for i in range(4)), spatial=0, opset=7
    ),
    case("Clip", MAPS, min=-1.0, max=0.5, opset=6),
    case("ReduceSum", MAPS, axes=[1, -3], opset=11),
    case("Pad", MAPS, Fed(ints([0, 0, 1, 0, 0, 0, 0, 2]))),
    case("Relu", MAPS, __note=1),
    case(
        "GRU",
        normal(3, 2, 3),
        other(1, 12, 3),
        other(1, 12, 4),
        hidden_size=4,
        activations=["sigmoid", "scaledtanh"],
        activation_alpha=[2.0],
        activation_beta=[0.5],
    ),
]


@pytest.mark.parametrize("subject", CASES, ids=str)
def test_agrees_with_onnx_runtime(subject):
    assert_matches(subject)


EMPTY = [
    case("ArgMax", normal(0, 0), axis=1, keepdims=0),
    case("ArgMin", normal(0, 0)),
    case("DFT", normal(1, 0, 10, 1)),
    case(
        "ConvInteger", np.ones((1, 1, 3, 3), np.uint8), np.ones((0, 1, 2, 2), np.uint8), np.uint8(1)
    ),
    case("ConvTranspose", normal(0, 0, 3, 3), other(0, 2, 3, 3)),
]


@pytest.mark.parametrize("subject", EMPTY, ids=str)
def test_empty_operands(subject):
    assert_matches(subject)


def wide(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


IN_F64 = [
    *(
        case(
            "GridSample",
            wide(1, 9, 4, 5),
            Fed(wide(1, 3, 6, 2)),
            mode=mode,
            padding_mode=border,
            opset=20,
        )
        for mode, border in [("linear", "zeros"), ("cubic", "border"), ("nearest", "reflection")]
    ),
    case(
        "RoiAlign",
        wide(1, 3, 9, 9),
        Fed(np.abs(wide(4, 2, 2)).cumsum(1).reshape(4, 4)),
        ints(0, 0, 0, 0),
        output_height=2,
        output_width=2,
        sampling_ratio=2,
    ),
    case("DeformConv", wide(2, 4, 5, 5), wide(6, 2, 2, 2), Fed(wide(2, 8, 4, 4)), wide(6), group=2),
]


@pytest.mark.parametrize("subject", IN_F64, ids=str)
def test_f64_keeps_its_digits(subject):
    assert_matches(subject, 1e-12)


def test_attention_in_f64():
    """ONNX Runtime's own error is 3e-8."""
    q, k, v, mask = wide(2, 4, 3, 8), wide(2, 2, 5, 8, seed=1), wide(2, 2, 5, 8, seed=2), wide(3, 5)
    model, inputs = case("Attention", q, k, v, mask, is_causal=1, opset=23).build()
    shares = np.tril(np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / np.sqrt(8) + mask))
    expected = shares / shares.sum(-1, keepdims=True) @ v.repeat(2, 1)
    assert_agrees(sennit.compile(model).run(inputs)["y0"], expected, 1e-14)


@pytest.mark.parametrize("shape", [(0, 0), (0, 7)])
def test_the_sizes_of_an_empty_part_do_not_matter(shape):
    model = model_from_text(
        "g (float[A,B] e, float[C,D] x) => (float[E,F] y) { y = Concat <axis = 0> (e, x) }"
    )
    inputs = {"e": np.zeros(shape, np.float32), "x": normal(2, 3)}
    assert_agrees(sennit.compile(model).run(inputs)["y"], run_onnx_runtime(model, inputs)[0])


def test_integer_sums_of_nothing_are_zero():
    model, inputs = case(
        "MatMulInteger", np.zeros((2, 0), np.uint8), np.zeros((0, 3), np.uint8)
    ).build()
    assert_agrees(sennit.compile(model).run(inputs)["y0"], np.zeros((2, 3), np.int32))


#: The nodes of graphs from (float[3,4] x, int64 n) to y.
SEQUENCES = {
    "a loop that appends": """
        none = SequenceEmpty()
        rows = Loop(n, go, none)
            <body = b (int64 i, bool c, seq(float[4]) s) => (bool d, seq(float[4]) t) {
            d = Identity(c)  r = Gather(x, i)  t = SequenceInsert(s, r) }>
        y = ConcatFromSequence <axis = 1, new_axis = 1> (rows)""",
    "ragged parts at a position from the data": """
        parts = SplitToSequence <axis = 1> (x, sizes)
        more = SequenceInsert(parts, x, n)
        fewer = SequenceErase(more, zero)
        y = ConcatFromSequence <axis = -1> (fewer)""",
    "tensors of several ranks": """
        flat = Flatten <axis = 0> (x)
        sum = ReduceSum <keepdims = 0> (x)
        all = SequenceConstruct(flat, sum, x)
        y = SequenceAt(all, n)""",
    "branches": """
        one = SequenceConstruct(x)
        is_late = Greater(n, first)
        chosen = If(is_late)
            <then_branch = a () => (seq(float[3,4]) s) { s = SequenceInsert(one, x) },
             else_branch = b () => (seq(float[3,4]) t) { t = Identity(one) }>
        count = SequenceLength(chosen)
        scale = Cast <to = 1> (count)
        all = ConcatFromSequence <axis = 1> (chosen)
        y = Mul(all, scale)""",
    "a map": """
        parts = SplitToSequence <axis = 1> (x, sizes)
        sum = ReduceSum(x)
        mapped = SequenceMap(parts, sum)
            <body = b (float[3,A] part, float[1,1] more) => (float[3,A] r) { r = Add(part, more) }>
        y = ConcatFromSequence <axis = 1> (mapped)""",
    "one that nothing reads": "unread = SequenceConstruct(x, x)  y = Neg(x)",
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences_inside_a_graph(name):
    weights = {"go": True, "sizes": ints(1, 3), "zero": np.int64(0), "first": np.int64(1)}
    model = model_from_text(
        f"g (float[3,4] x, int64 n) => (float[] y) {{ {SEQUENCES[name]} }}", weights
    )
    compiled = sennit.compile(model)
    for n in (1, 2):
        inputs = {"x": counting(3, 4), "n": np.array(n)}
        assert_agrees(compiled.run(inputs)["y"], run_onnx_runtime(model, inputs)[0])


def test_a_position_beyond_a_sequence_is_an_error():
    graph = """g (float[3] x, int64 n) => (float[3] y) {
        s = SequenceConstruct(x, x)  y = SequenceAt(s, n)
    }"""
    with pytest.raises(sennit.InvalidError, match="no position 2 in a sequence of 2"):
        sennit.compile(model_from_text(graph)).run({"x": normal(3), "n": 2})


def test_an_initializer_that_is_an_input_is_a_default():
    model = model_from_text(
        "g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }", {"k": floats(1, 1)}
    )
    compiled = sennit.compile(model)
    for more, expected in [({}, [2, 3]), ({"k": floats(10, 20)}, [11, 22]), ({}, [2, 3])]:
        assert compiled.run({"x": floats(1, 2), **more})["y"].tolist() == expected
    model.ir_version = 3
    with pytest.raises(sennit.InvalidError, match="no input 'k'"):
        sennit.compile(model).run({"x": floats(1, 2), "k": floats(10, 20)})


def test_signals_of_new_lengths_share_a_plan():
    graph = "g (float[1,N] x) => (float[1,A,11,2] y) { y = STFT(x, hop, window) }"
    model = model_from_text(graph, {"hop": np.int64(5), "window": normal(20)})
    compiled = sennit.compile(model)
    for length in range(300, 400, 7):
        inputs = {"x": normal(1, length)}
        assert_agrees(compiled.run(inputs)["y"], run_onnx_runtime(model, inputs)[0])
    assert compiled.statistics.plans <= 2


def test_the_model_suites_of_onnx():
    """The list has each that ONNX Runtime runs, but for strings and sequences at its ends."""
    data = Path(os.environ["SENNIT_ONNX_SUITES"])
    agreeing = []
    for file in sorted(data.glob("[ps]*/*/model.onnx")):
        try:
            oracle = onnxruntime.InferenceSession(file)
        except (errors.NotImplemented, errors.Fail, errors.InvalidGraph):
            continue
        if any(
            "string" in end.type or "seq" in end.type
            for end in oracle.get_inputs() + oracle.get_outputs()
        ):
            continue
        given = sorted(file.parent.glob("test_data_set_0/input_*.pb"))
        inputs = {
            end.name: numpy_helper.to_array(onnx.load_tensor(path))
            for end, path in zip(oracle.get_inputs(), given, strict=True)
        }
        for actual, expected in zip(
            sennit.compile(file).run(inputs).values(), oracle.run(None, inputs), strict=True
        ):
            np.testing.assert_allclose(actual, expected, 1e-3, 1e-6, err_msg=str(file), strict=True)
        agreeing.append(f"{file.parts[-3]}/{file.parts[-2]}")
    assert agreeing == Path(__file__).with_name("onnx_model_suites.txt").read_text().split()

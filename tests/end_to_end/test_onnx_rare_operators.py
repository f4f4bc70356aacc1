"""Operators and types that few models use, in forms that the node tests lack. Where ONNX Runtime
has no kernel, the oracle is ONNX's reference evaluator or Python's own arithmetic."""

import math

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from harness import assert_agrees, model_from_text
from harness import random_array as normal
from onnx_cases import Fed, case, floats, ints, other

F64 = np.float64


def whole(high, *shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, high, shape).astype(dtype)


def assert_matches_reference(sennit, subject, tolerance=0):
    model, inputs = subject.build()
    expected = ReferenceEvaluator(model).run(None, inputs)
    for actual, wanted in zip(sennit.run(model, inputs), expected, strict=True):
        assert_agrees(actual, wanted, tolerance)
    return expected


def vectorizer(mode):
    return case(
        "TfIdfVectorizer",
        whole(3, 4, 30, dtype=np.int32),
        mode=mode,
        min_gram_length=1,
        max_gram_length=3,
        max_skip_count=2,
        pool_int64s=[2, 7, 0, 1, 1, 1, 2, 0, 1],
        ngram_counts=[0, 2, 6],
        ngram_indexes=[4, 0, 1, 3, 2],
        weights=[0.5, 2.0, 3.0, 5.0, 7.0],
    )


REGIONS = floats([1, 0, 1, 15, 11], [0, 3, 5, 4, 5], [0, -9, -3, 7, 30], [1, 40, 40, 50, 50])
WIDE = normal(3, 4, 9).astype(F64) * math.pi
RARE = [
    *(vectorizer(mode) for mode in ["TF", "IDF", "TFIDF"]),
    case("MaxRoiPool", normal(2, 3, 7, 9), Fed(REGIONS), pooled_shape=[2, 3], spatial_scale=0.5),
    case("MelWeightMatrix", np.int64(8), np.int64(64), np.int64(16000), *floats(50, 7600)),
    case("Pow", np.int32([4, 9, 2, -2, 10, 7]), Fed(floats(0.5, 1.5, 30, 3, -1, 1.3))),
    case("Softmax", WIDE, axis=1),
    case("Sigmoid", WIDE),
    case("LayerNormalization", WIDE, other(9).astype(F64)),
]


@pytest.mark.parametrize("subject", RARE, ids=str)
def test_agrees_with_onnx_runtime(sennit, subject):
    model, inputs = subject.build()
    is_wide = inputs["x0"].dtype == F64
    sennit.assert_matches_onnx_runtime(model, inputs, tolerance=1e-12 if is_wide else 1e-6)


def test_erf_of_f64(sennit):
    x = np.concatenate([np.linspace(-7, 7, 2001), [1e-300, 1e300, -np.inf, np.nan]])
    (actual,) = sennit.run(*case("Erf", x).build())
    np.testing.assert_allclose(actual, [math.erf(each) for each in x], rtol=1e-14)


@pytest.mark.parametrize("function", [math.sin, math.cos])
def test_waves_of_f64(sennit, function):
    x = np.concatenate([np.arange(-99, 99) * math.pi / 4, np.geomspace(1e-9, 2**48, 999)])
    (actual,) = sennit.run(*case(function.__name__.title(), x).build())
    np.testing.assert_allclose(actual, [function(each) for each in x], rtol=2e-15)


def test_sequences_that_only_hold_a_split(sennit):
    model = model_from_text(
        """g (float[3,7] x) => (a, b, c) {
          rows = SplitToSequence<keepdims = 0>(x)
          chunks = SplitToSequence<axis = -1>(x, three)
          parts = SplitToSequence<axis = 1, keepdims = 0>(x, sizes)
          a = SequenceAt(rows, one)
          b = SequenceAt(chunks, last)
          c = SequenceAt(parts, one)
        }""",
        {"one": np.int64(1), "three": np.int64(3), "last": np.int64(-1), "sizes": ints(2, 4, 1)},
    )
    x = normal(3, 7)
    for actual, part in zip(sennit.run(model, {"x": x}), [x[1], x[:, 6:], x[:, 2:6]], strict=True):
        assert_agrees(actual, part, 0)
    model.graph.output.add(name="rows")
    assert sennit.json("info", model)["unsupported_operators"][0].startswith("sequences as")


def test_pow_of_f64(sennit):
    special = [0, -0.0, 1, -1, 2, -3, 0.5, -0.3, 63, -65, 100, 1e300, np.inf, -np.inf, np.nan]
    x = np.concatenate([special, WIDE.ravel()])
    (actual,) = sennit.run(*case("Pow", x[:, None], Fed(x)).build())
    with np.errstate(all="ignore"):
        expected = x[:, None] ** x
    np.testing.assert_allclose(actual, expected, rtol=1e-12, atol=np.finfo(F64).tiny)


@pytest.mark.parametrize("element", [np.int8, np.int64, np.uint64])
def test_the_mean_of_a_scatter_does_not_overflow(sennit, element):
    limits = np.iinfo(element)
    data = np.array([limits.max, limits.min, 5, limits.max], element)
    updates = np.array([limits.max, limits.max - 2, limits.min, limits.min + 1, 8], element)
    indices = ints(0, 0, 1, -3, 2)
    subject = case("ScatterElements", data, Fed(indices), Fed(updates), reduction="mean", opset=29)
    groups = [[int(x), *map(int, updates[indices % 4 == i])] for i, x in enumerate(data)]
    assert sennit.run(*subject.build())[0].tolist() == [sum(g) // len(g) for g in groups]


@pytest.mark.parametrize(
    ("radix", "group_size", "word"),
    [(2, 1, TensorProto.UINT32), (5, 27, TensorProto.UINT8), (200, 3, TensorProto.UINT32)],
)
def test_codes_are_packed_and_unpacked(sennit, radix, group_size, word):
    codes = whole(radix, 2, 70, 3)
    common = {"radix": radix, "group_size": group_size, "axis": 1, "opset": 29}
    (words,) = assert_matches_reference(sennit, case("Pack", codes, output_type=word, **common))
    assert_agrees(sennit.run(*case("Unpack", words, np.int64(70), **common).build())[0], codes)


BLOCKS = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18}


@pytest.mark.parametrize(("name", "size"), [*BLOCKS.items(), ("mxfp4", 17)])
def test_blocks_are_dequantized(sennit, name, size):
    blocks = whole(256, 6, size)
    if name == "mxfp4":
        blocks[:, 0] = np.arange(124, 130)
    else:
        blocks[:, :4] = normal(6, 2).astype(np.float16).view(np.uint8)
    subject = case(
        "DequantizePacked", blocks.ravel(), format=f"gguf:{name}", shape=[3, 64], opset=29
    )
    assert_matches_reference(sennit, subject)

"""An index, a label or a length that is out of range, and a divisor of zero, fail the run."""

import numpy as np
import pytest

from harness import model_from_text
from harness import random_array as normal
from onnx_cases import Fed, case, floats, ints


def fed(*values, shape=(-1,), dtype=np.int64):
    return Fed(np.array(values, dtype).reshape(shape))


#: Each makes a case from one value, and has the least and the greatest that are valid.
RANGES = {
    "Gather": (lambda i: case("Gather", normal(4, 2), fed(1, i)), -4, 3),
    "Gather of i32": (
        lambda i: case("Gather", normal(2, 4), fed(*[0] * 36, i, dtype="i4"), axis=1),
        -4,
        3,
    ),
    "GatherElements": (lambda i: case("GatherElements", normal(4), fed(i, 1)), -4, 3),
    "GatherND": (lambda i: case("GatherND", normal(3, 4), fed(0, i, shape=(1, 2))), -4, 3),
    "ScatterElements": (lambda i: case("ScatterElements", normal(4), fed(i), floats(9)), -4, 3),
    "ScatterND": (
        lambda i: case("ScatterND", normal(3, 4), fed(1, i, shape=(1, 2)), floats(9)),
        -4,
        3,
    ),
    "CumSum": (lambda i: case("CumSum", normal(2, 3), fed(i, shape=())), -2, 1),
    "ReverseSequence": (lambda i: case("ReverseSequence", normal(4, 2), fed(2, i)), 0, 4),
    "NegativeLogLikelihoodLoss": (
        lambda i: case("NegativeLogLikelihoodLoss", normal(2, 4), fed(-100, i), ignore_index=-100),
        0,
        3,
    ),
    "SoftmaxCrossEntropyLoss": (
        lambda i: case("SoftmaxCrossEntropyLoss", normal(2, 4), fed(1, i)),
        0,
        3,
    ),
    "RoiAlign": (
        lambda i: case("RoiAlign", normal(2, 1, 5, 5), floats(0, 0, 3, 3)[None], fed(i)),
        0,
        1,
    ),
    "MaxUnpool": (
        lambda i: case(
            "MaxUnpool", normal(1, 1, 2), fed(1, i, shape=(1, 1, 2)), kernel_shape=[2], strides=[2]
        ),
        0,
        3,
    ),
    "GRU": (
        lambda i: case(
            "GRU",
            normal(3, 2, 2),
            normal(1, 6, 2),
            normal(1, 6, 2),
            None,
            fed(2, i, dtype="i4"),
            normal(1, 2, 2),
            hidden_size=2,
            outputs=2,
        ),
        0,
        3,
    ),
    "RotaryEmbedding": (
        lambda i: case(
            "RotaryEmbedding",
            normal(1, 1, 1, 4),
            normal(5, 2),
            normal(5, 2),
            fed(i, shape=(1, 1)),
            opset=23,
        ),
        0,
        4,
    ),
}


def failure(sennit, model, inputs, *options):
    return sennit.error("run", model, *sennit.input_options(inputs), *options)


@pytest.mark.parametrize("name", RANGES)
def test_the_ends_of_a_range_are_valid_and_their_neighbours_are_not(sennit, name):
    make, least, greatest = RANGES[name]
    for value in least, greatest:
        sennit.assert_matches_onnx_runtime(*make(value).build())
    for value, device in (least - 1, "cpu"), (greatest + 1, "cpu"), (greatest + 1, "vulkan"):
        message = failure(sennit, *make(value).build(), "--device", device)
        assert "node 'subject'" in message
        assert f"from {least} to {greatest}, but got {value}" in message


@pytest.mark.parametrize("index", [2**32 + 1, 2**63 - 1, -(2**63)])
def test_an_index_is_not_cut_to_32_bits(sennit, index):
    assert "from -4 to 3" in failure(sennit, *RANGES["Gather"][0](index).build())


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_integers_are_not_divided_by_zero(sennit, op, dtype):
    numbers = np.arange(1, 36, dtype=dtype)
    sennit.assert_matches_onnx_runtime(*case(op, numbers, Fed(numbers[::-1].copy())).build())
    for divisors in Fed(numbers % 35), numbers % 35:
        message = failure(sennit, *case(op, numbers, divisors).build())
        assert "node 'subject'" in message
        assert "division by zero" in message


def test_vulkan_divides_no_integer_by_zero(sennit):
    subject = case("Div", ints(5, 6), fed(1, 0))
    assert "division by zero" in failure(sennit, *subject.build(), "--device", "vulkan")


def test_a_branch_that_is_not_taken_fails_nothing(sennit):
    model = model_from_text(
        """g (float[3] x, int64 i, bool is_valid) => (float y) {
          y = If(is_valid) <then_branch = a () => (float p) { p = Gather(x, i) },
                            else_branch = b () => (float q) { q = ReduceMax<keepdims = 0>(x) }>
        }"""
    )
    inputs = {"x": normal(3), "i": np.array(7), "is_valid": np.array(False)}
    sennit.assert_matches_onnx_runtime(model, inputs)
    assert "but got 7" in failure(sennit, model, inputs | {"is_valid": np.array(True)})


@pytest.mark.parametrize("rounds", ["", "limit"])
def test_only_the_rounds_that_a_loop_makes_can_fail(sennit, rounds):
    model = model_from_text(
        f"""g (float[3] x, int64 last) => (float[N] y) {{
          y = Loop("{rounds}", yes) <body = b (int64 i, bool c) => (bool d, float v) {{
            d = Less(i, last)
            v = Gather(x, i)
          }}>
        }}""",
        {"limit": np.int64(6), "yes": np.True_},
    )
    sennit.assert_matches_onnx_runtime(model, {"x": normal(3), "last": np.array(2)})
    assert "3" in failure(sennit, model, {"x": normal(3), "last": np.array(3)})


def test_small_stages_test_their_indices_too(sennit):
    model = model_from_text(
        "g (int64[N] i, float[3] x) => (float[M] y) { u = Unique(i) y = Gather(x, u) }"
    )
    assert "but got 3" in failure(sennit, model, {"i": ints(3, 1, 1), "x": normal(3)})

"""Data on which a fast method, or a short cut in f32, would change more than the last bits."""

import re

import numpy as np
import pytest
from onnx import TensorProto

from harness import model_from_text
from harness import random_array as normal
from onnx_cases import Fed, case

DEVICES = pytest.mark.parametrize("device", ["cpu", "vulkan"])


def uniform(*shape):
    return np.random.default_rng(2).random(shape, np.float32)


def convolve(x, weights):
    padded = np.pad(x[0].astype(float), [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    return np.einsum("cyxij,ocij->oyx", windows, weights, optimize=True)[None]


def assert_each_window_is_right(sennit, x, weights, *options):
    """An output's error is bounded by the terms of its own window."""
    model, inputs = case("Conv", x, weights, pads=[1] * 4).build()
    (actual,) = sennit.run(model, inputs, *options)
    with np.errstate(invalid="ignore"):
        exact, terms = convolve(x, weights), convolve(np.abs(x), np.abs(weights))
    is_finite = np.isfinite(exact)
    np.testing.assert_array_equal(np.isfinite(actual), is_finite)
    assert np.all(np.abs(actual[is_finite] - exact[is_finite]) <= 1e-3 * terms[is_finite])
    return model


@pytest.mark.parametrize("size", [13, 62])
@pytest.mark.parametrize("outlier", [-1e9, 3e4, np.nan, np.inf])
def test_an_outlier_stays_in_its_window(sennit, outlier, size):
    x = uniform(1, 64, size, size)
    x[0, 5, [0, 7, size - 1], [3, 8, size - 1]] = outlier
    model = assert_each_window_is_right(sennit, x, normal(48, 64, 3, 3), "--threads", 2)
    assert "winograd" in sennit.call("explain", model, "--threads", 2).stdout


@pytest.mark.parametrize("quiet", [0, 1e-7])
@pytest.mark.parametrize("weights", [normal(32, 32, 3, 3), uniform(32, 32, 3, 3)])
def test_quiet_regions_keep_their_digits_beside_loud_ones(sennit, weights, quiet):
    x = normal(1, 32, 64, 64) ** 2
    x[..., 38:] *= quiet
    x[..., 21:26, :] *= quiet
    assert_each_window_is_right(sennit, x, weights)


def test_a_filter_does_not_see_what_lies_under_its_zeros(sennit):
    x, weights = uniform(1, 32, 64, 64), normal(32, 32, 3, 3)
    weights[7, :, :, 0] = 0
    x[0, :, 30, 30] = 1e7
    assert_each_window_is_right(sennit, x, weights)


@pytest.mark.parametrize("least", [0, -3])
def test_counts_by_convolution_are_exact(sennit, least):
    numbers = np.random.default_rng(0)
    x, weights = (
        numbers.integers(least, 2, shape).astype("f4")
        for shape in [(1, 32, 64, 64), (32, 32, 3, 3)]
    )
    (actual,) = sennit.run(*case("Conv", x, weights, pads=[1] * 4).build())
    np.testing.assert_array_equal(actual, convolve(x, weights))


@pytest.mark.parametrize("channels", [17, 33, 49])
@pytest.mark.parametrize("element", [TensorProto.UINT8, TensorProto.INT16, TensorProto.FLOAT16])
def test_a_narrowing_store_of_one_lane(sennit, channels, element):
    model = model_from_text(
        f"""g (float[1,{channels},1,2] x) => (y) {{
          c = Conv<group = {channels}>(x, w)
          q = Cast<to = {element}>(c)
          y = Transpose<perm = [0, 2, 3, 1]>(q)
        }}""",
        {"w": np.ones((channels, 1, 1, 1), np.float32)},
    )
    sennit.environment["SENNIT_GUARD_PAGES"] = "1"
    (y,) = sennit.run(model, {"x": np.full((1, channels, 1, 2), 7, np.float32)})
    assert (y == 7).all()


@DEVICES
@pytest.mark.parametrize("length", [3, 768, 5001])
def test_a_constant_row_is_normalized_to_zero(sennit, length, device):
    x = np.repeat(np.float32([12.3, -1e6 / 3, 0.1]), length).reshape(1, 3, length)
    one, zero = np.ones(3, np.float32), np.zeros(3, np.float32)
    for subject in (
        case("LayerNormalization", x, np.ones(length, np.float32), epsilon=1e-12),
        case("InstanceNormalization", x, one, zero, epsilon=1e-12),
        case("GroupNormalization", x, one, zero, num_groups=3, epsilon=1e-12, opset=21),
        case("MeanVarianceNormalization", x, axes=[2]),
    ):
        (y,) = sennit.run(*subject.build(), "--device", device)
        assert np.abs(y).max() < 1e-3, subject.op


@pytest.mark.parametrize(
    "body",
    [
        "p = Add(x, tiny) l = Log(p) y = Mul(x, l)",
        "p = Max(x, tiny) y = Log(p)",
        "p = Mul(x, tiny) q = Add(p, tiny) y = Div(p, q)",
        "p = Add(x, tiny) y = Pow(p, half)",
        "p = Mul(tiny, half) q = Add(x, p) y = Sqrt(q)",
        "p = Mul(x, far) q = Softmax(p) y = Log(q)",
        "p = Mul(x, far) q = Exp(p) y = Log(q)",
        "p = MatMul(x, w) q = Add(p, tiny) y = Log(q)",
    ],
)
@DEVICES
def test_a_denormal_guard_guards(sennit, body, device):
    numbers = {"tiny": 1e-40, "half": 0.5, "far": -92, "w": np.eye(2)}
    used = {name: np.float32(value) for name, value in numbers.items() if name in body}
    x = np.float32([[0, 1]])
    (y,) = sennit.run(
        model_from_text(f"g (float[1,2] x) => (y) {{ {body} }}", used), {"x": x}, "--device", device
    )
    functions = {
        "Add": np.add, "Mul": np.multiply, "Div": np.divide, "Max": np.maximum, "Pow": np.power,
        "Log": np.log, "Exp": np.exp, "Sqrt": np.sqrt, "MatMul": np.matmul,
        "Softmax": lambda v: np.exp(v) / np.exp(v).sum(),
    }  # fmt: skip
    values = {name: np.float64(value) for name, value in (used | {"x": x}).items()}
    for name, op, operands in re.findall(r"(\w) = (\w+)\((.*?)\)", body):
        values[name] = functions[op](*(values[each] for each in operands.split(", ")))
    np.testing.assert_allclose(y, values["y"], rtol=1e-3)


@DEVICES
@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Max", "Less"])
def test_arithmetic_before_a_logarithm_underflows_gradually(sennit, op, device):
    sizes = np.float32([0, 3e-45, 1e-40, 1.2e-38, 7e-33, 3e-20, 1e-19, 0.3, 5, 1e10, 2e38])
    a, b = np.meshgrid(sizes, np.concatenate([sizes, -sizes]))
    body = f"p = {op}(a, b) q = Cast<to = 1>(p) r = Abs(q) y = Log(r)"
    model = model_from_text(f"g (float[R,C] a, float[R,C] b) => (y) {{ {body} }}")
    functions = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
    with np.errstate(all="ignore"):
        result = (functions | {"Max": np.maximum, "Less": np.less})[op](a, b)
        expected = np.log(np.abs(result.astype(np.float32)))
    (y,) = sennit.run(model, {"a": a, "b": b}, "--device", device)
    np.testing.assert_allclose(y, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("op", "exact"), [("Sin", np.sin), ("Cos", np.cos)])
def test_angles_of_any_size_in_f64(sennit, op, exact):
    x = np.append(normal(1000) * 2.0 ** np.arange(20, 1020), [np.finfo(float).max, np.inf, np.nan])
    (y,) = sennit.run(*case(op, x).build())
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(y, exact(x), rtol=0, atol=2e-15)


LONG = 3 * 2**20


@DEVICES
@pytest.mark.parametrize(
    "subject",
    [
        lambda x: case("MatMul", x.reshape(1, -1), Fed(np.ones((LONG, 1), "f4"))),
        lambda x: case("MatMul", np.stack([x] * 3), np.ones((LONG, 2), "f4")),
        lambda x: case("Gemm", np.stack([x] * 2), Fed(np.ones((3, LONG), "f4")), transB=1),
        lambda x: case("Conv", x.reshape(1, 1, -1), np.ones((1, 1, LONG), "f4")),
        lambda x: case("Conv", x.reshape(1, 3, 1024, -1), np.ones((2, 3, 1024, 1024), "f4")),
        lambda x: case("ReduceSum", x),
    ],
)
def test_a_sum_over_a_very_long_axis_does_not_drift(sennit, subject, device):
    x = np.full(LONG, 0.1, np.float32)
    (y,) = sennit.run(*subject(x).build(), "--device", device)
    np.testing.assert_allclose(y, x.sum(dtype=float), rtol=1e-4)

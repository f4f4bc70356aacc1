"""ONNX's 8-bit floats inside a graph, against ml_dtypes and ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import sennit
from harness import model_from_text, run_onnx_runtime

KINDS = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def every(kind):
    return np.arange(256, dtype=np.uint8).view(kind)


def hard_cases(kind):
    """Each value, each tie with its neighbours in f32, and what overflows."""
    values = np.unique(every(kind).astype("f4"))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    beyond = values[-1] * np.float32([1.01, 1.2, -2, 1e30, np.inf, -np.inf, np.nan])
    return np.concatenate([values, ties, *(np.nextafter(ties, to) for to in (-1e9, 1e9)), beyond])


@each_kind
@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize(
    "nodes",
    [
        "q = Cast <to = {code}, saturate = {saturate}> (x) y = Cast <to = 1> (q)",
        "t = Identity(z) q = CastLike <saturate = {saturate}> (x, t) y = Cast <to = 1> (q)",
        "q = QuantizeLinear <saturate = {saturate}> (x, s, z) y = DequantizeLinear(q, s, z)",
    ],
)
def test_rounding(kind, saturate, nodes):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    graph = f"g (float[N] x) => (float[N] y) {{ {nodes.format(code=code, saturate=saturate)} }}"
    model = model_from_text(graph, {"s": np.float32(1), "z": np.zeros((), kind)}, opset=21)
    x = hard_cases(kind).astype("f4")
    largest = float(ml_dtypes.finfo(kind).max)
    expected = (x.clip(-largest, largest) if saturate else x).astype(kind).astype("f4")
    np.testing.assert_array_equal(sennit.compile(model).run({"x": x})["y"], expected)


@each_kind
def test_weights(kind):
    graph = "g (float[256] x) => (float[256] y) { w = DequantizeLinear(q, s) y = Mul(x, w) }"
    model = model_from_text(graph, {"q": every(kind), "s": np.float32(0.25)}, opset=21)
    inputs = {"x": np.full(256, 3, "f4")}
    np.testing.assert_array_equal(
        sennit.compile(model).run(inputs)["y"], run_onnx_runtime(model, inputs)[0]
    )


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_rounding_to_a_power_of_two(mode, saturate):
    cast = f'q = Cast <to = 24, saturate = {saturate}, round_mode = "{mode}"> (x)'
    graph = f"g (float[N] x) => (float[N] y) {{ {cast} y = Cast <to = 1> (q) }}"
    model = model_from_text(graph, opset=24)
    centres = np.outer(2.0 ** np.arange(-129, 128), [1, 1.5]).astype("f4").ravel()
    neighbours = (np.nextafter(centres, to) for to in np.float32([0, np.inf]))
    inputs = {"x": np.concatenate([centres, *neighbours, np.float32([0, np.inf, np.nan])])}
    np.testing.assert_array_equal(
        sennit.compile(model).run(inputs)["y"], run_onnx_runtime(model, inputs)[0]
    )


def test_powers_of_two_as_scales():
    graph = "g (int8[256] q) => (float[256] y) { y = DequantizeLinear <axis = 0> (q, s) }"
    scales = every(ml_dtypes.float8_e8m0fnu)
    model = model_from_text(graph, {"s": scales}, opset=24)
    actual = sennit.compile(model).run({"q": np.full(256, -1, np.int8)})["y"]
    np.testing.assert_array_equal(actual, -scales.astype("f4"))

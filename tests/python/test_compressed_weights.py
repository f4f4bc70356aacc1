"""Weights of few bits give ONNX Runtime's results, and stay compressed."""

import itertools
import random

import ml_dtypes
import numpy as np
import pytest
from package_harness import assert_matches

import sennit
from harness import assert_agrees, model_from_text, random_array, run_onnx_runtime
from onnx_cases import Fed, case

MICROSOFT = "com.microsoft"


def codes(*shape, high=256, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, high, shape).astype(dtype)


def scales(*shape):
    return random_array(*shape, seed=2) / 8


def few_bits(rows, inputs, outputs, bits=4, block=32, zero_points=None, **more):
    blocks = -(-inputs // block)
    zeros = {
        None: None,
        "packed": codes(outputs, -(-blocks * bits // 8)),
        "floats": random_array(outputs, blocks, seed=3) + 2,
    }[zero_points]
    weights = codes(outputs, blocks, block * bits // 8)
    further = (more.pop("groups", None), random_array(outputs, seed=4))
    operands = (random_array(*rows, inputs), weights, scales(outputs, blocks), zeros, *further)
    attributes = {"K": inputs, "N": outputs, "bits": bits, "block_size": block}
    return case("MatMulNBits", *operands, domain=MICROSOFT, **attributes, **more)


@pytest.mark.parametrize("seed", range(48))
def test_random_products_of_few_bits(seed):
    choose = random.Random(seed).choice
    bits, level = choose([2, 4, 4, 8]), choose([0, 4])
    subject = few_bits(
        rows=choose([(), (0,), (1,), (2,), (1, 3), (7,), (2, 19)]),
        inputs=choose([16, 40, 64, 100, 256, 1300]),
        outputs=choose([1, 5, 16, 33, 64, 130]),
        bits=bits,
        block=choose([16, 32, 64, 128, 256]),
        zero_points=choose([None, "packed", "floats" if bits == 4 else None]),
        accuracy_level=level,
    )
    model, inputs = subject.build()
    options = {"target": choose(["host", "avx2"]), "threads": choose([1, 2])}
    (result,) = sennit.compile(model, **options).run(inputs).values()
    (expanded,) = sennit.compile(model, disable=["compressed-weights"]).run(inputs).values()
    assert_agrees(result, expanded, 1e-4)
    subject.attributes["accuracy_level"] = 0
    (exact,) = run_onnx_runtime(*subject.build())
    # Bytes round each input by up to 1 in 254 of its block's largest.
    assert_agrees(result, exact, 2e-2 if level == 4 else 1e-5)


@pytest.mark.parametrize("value", [0, 1e-38, 1e30, np.nan])
def test_rounding_the_input_bears_extremes(value):
    model, inputs = few_bits((2,), 64, 16, accuracy_level=4).build()
    inputs["x0"][1] = value
    (result,) = sennit.compile(model).run(inputs).values()
    (exact,) = run_onnx_runtime(few_bits((2,), 64, 16).build()[0], inputs)
    for row, wanted in zip(result, exact, strict=True):
        assert_agrees(row, wanted, 2e-2)


def test_inputs_may_name_their_blocks():
    assert_matches(few_bits((3,), 64, 8, groups=codes(64, high=2, dtype=np.int32)))


@pytest.mark.parametrize(
    ("kind", "inputs", "rows"), list(itertools.product([0, 1], [64, 80, 21], [1, 9]))
)
def test_products_of_bitsandbytes(kind, inputs, rows):
    count = 19 * inputs
    operands = (random_array(rows, inputs), codes((count + 1) // 2), scales(-(-count // 32)))
    assert_matches(
        case(
            "MatMulBnb4",
            *operands,
            domain=MICROSOFT,
            K=inputs,
            N=19,
            block_size=32,
            quant_type=kind,
        )
    )


NARROW = [
    ml_dtypes.int4,
    ml_dtypes.uint4,
    np.int8,
    np.uint8,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2,
]


def narrow(dtype, *shape):
    signed = np.dtype(dtype).name[0] != "u"
    return (codes(*shape, high=16, dtype=np.int8) - 8 * signed).astype(dtype)


@pytest.mark.parametrize("dtype", NARROW, ids=lambda dtype: np.dtype(dtype).name)
@pytest.mark.parametrize(
    ("reader", "shape", "axis"),
    [
        ("MatMul(x, w)", (96, 34), 0),
        ("Gemm <transB = 1> (x, w)", (35, 96), 1),
        ("MatMul(x, w)", (96, 7), 0),
    ],
)
@pytest.mark.parametrize("granularity", ["tensor", "output", "block"])
def test_dequantized_weights(dtype, reader, shape, axis, granularity):
    is_float = "float" in np.dtype(dtype).name
    blocks = tuple(3 if i == axis else size for i, size in enumerate(shape))
    parameters, attributes = {
        "tensor": ((), ""),
        "output": ((shape[1 - axis],), f"<axis = {1 - axis}>"),
        "block": (blocks, f"<axis = {axis}, block_size = 32>"),
    }[granularity]
    zeros = np.zeros(parameters, dtype) if is_float else narrow(dtype, *parameters)
    weights = {"q": narrow(dtype, *shape), "s": scales(*parameters), "z": zeros}
    graph = f"""g (float[M,96] x) => (float[M,N] y) {{
        w = DequantizeLinear {attributes} (q, s, z) y = {reader}
    }}"""
    model = model_from_text(graph, weights, opset=21)
    compiled = sennit.compile(model)
    for rows in (1, 11):
        inputs = {"x": random_array(rows, 96)}
        assert_agrees(compiled.run(inputs)["y"], run_onnx_runtime(model, inputs)[0], 1e-5)
    if shape[1] % 2 == 0:
        assert compiled.explain(inputs).steps[-1].kind != "matrix product"


@pytest.mark.parametrize(
    "dtype", [*NARROW[:2], *NARROW[4:]], ids=lambda dtype: np.dtype(dtype).name
)
def test_activations_saturate_in_narrow_types(dtype):
    graph = """g (float[500] x) => (float[500] y) {
        q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)
    }"""
    zero = np.array(0 if "float" in np.dtype(dtype).name else 3, dtype)
    model = model_from_text(graph, {"s": np.float32(0.3), "z": zero}, opset=21)
    inputs = {"x": random_array(500) * np.logspace(-3, 6, 500, dtype=np.float32)}
    np.testing.assert_array_equal(
        sennit.compile(model).run(inputs)["y"], run_onnx_runtime(model, inputs)[0]
    )


INDICES = Fed(np.array([[0, 6, -1], [3, 3, 1]]))
GATHERS = [
    *(
        (codes(7, 8 * bits), INDICES, scales(7, 2), zeros, bits, 1)
        for bits in (2, 4, 8)
        for zeros in (None, codes(7, -(-2 * bits // 8)))
    ),
    (narrow(ml_dtypes.int4, 7, 40), INDICES, scales(7, 2), narrow(ml_dtypes.int4, 7, 2), 4, 1),
    (narrow(ml_dtypes.uint4, 40, 5), INDICES, scales(2, 5), None, 4, 0),
    (codes(7, 32), Fed(np.array([2, 7, -8])), scales(7, 2), None, 4, 1),
]


@pytest.mark.parametrize("operands", GATHERS)
def test_gathers_from_blocks(operands):
    *given, bits, axis = operands
    subject = case(
        "GatherBlockQuantized",
        *given,
        domain=MICROSOFT,
        bits=bits,
        block_size=32,
        quantize_axis=axis,
    )
    subject.feeds_first = False
    assert_matches(subject)


def test_a_gather_dequantizes_only_its_rows():
    graph = """g (int64[3] i) => (float[3,64] y) {
        w = DequantizeLinear <axis = 1, block_size = 32> (q, s) y = Gather(w, i)
    }"""
    model = model_from_text(
        graph, {"q": narrow(ml_dtypes.int4, 1000, 64), "s": scales(1000, 2)}, opset=21
    )
    compiled, inputs = sennit.compile(model), {"i": np.array([999, 0, -7])}
    assert_agrees(compiled.run(inputs)["y"], run_onnx_runtime(model, inputs)[0], 0)
    assert compiled.explain().constant_bytes < 1000 * 64


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("rows", [1, 3, 20])
def test_half_weights_stay_half(dtype, rows):
    name = np.dtype(dtype).name
    weights, x = random_array(512, 128).astype(dtype), random_array(rows, 512).astype(dtype)
    graph = f"g ({name}[{rows},512] x) => ({name}[{rows},128] y) {{ y = MatMul(x, w) }}"
    compiled = sennit.compile(model_from_text(graph, {"w": weights}))
    exact = x.astype(np.float64) @ weights.astype(np.float64)
    assert_agrees(
        compiled.run({"x": x})["y"].astype(np.float64), exact, float(ml_dtypes.finfo(dtype).eps)
    )
    assert compiled.explain().constant_bytes == weights.nbytes


def test_four_bits_take_no_more_than_in_the_file():
    model, _ = few_bits((1,), 512, 256).build()
    assert sennit.compile(model).explain().constant_bytes <= model.ByteSize()


@pytest.mark.parametrize("level", [0, 4])
def test_vulkan_gives_the_results_of_the_cpu(level):
    model, inputs = few_bits((3,), 64, 20, zero_points="packed", accuracy_level=level).build()
    on_cpu, on_vulkan = (
        sennit.compile(model, device, disable=["cpu-tiles"]).run(inputs)["y0"]
        for device in ("cpu", "vulkan")
    )
    assert_agrees(on_vulkan, on_cpu, 1e-3)

"""QDQ and half-precision models against ONNX Runtime, and the steps that they take.

Scales are powers of two where a product is rounded, so both sides sum exactly, ties are common,
and integer outputs must be equal.
"""

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import model_from_nodes, random_array, run_onnx_runtime

U8, I8 = np.uint8, np.int8


def integers(element, *shape, seed=0):
    limits = np.iinfo(element)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, element, True)


class Network:
    """Collects nodes. An array among the operands becomes an initializer."""

    def __init__(self, **inputs):
        self.inputs, self.nodes, self.weights = inputs, [], {}

    def __call__(self, op, *operands, **attributes):
        output = f"{op}{len(self.nodes)}"
        names = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"weight{len(self.weights)}"
        self.weights[name] = np.asarray(operand)
        return name

    def quantize(self, value, scale, zero_point, **attributes):
        return self("QuantizeLinear", value, np.float32(scale), zero_point, **attributes)

    def dequantize(self, value, scale, zero_point, **attributes):
        return self("DequantizeLinear", value, np.float32(scale), zero_point, **attributes)

    def rounded(self, value, scale, zero_point):
        return self.dequantize(self.quantize(value, scale, zero_point), scale, zero_point)

    def filters(self, *shape, element=I8, zero_points=(0,), axis=0):
        """Dequantized weights with a scale for each position along `axis`."""
        scales = np.resize([2**-8, 2**-9, 2**-10], shape[axis])
        zeros = np.resize(zero_points, shape[axis]).astype(element)
        values = integers(element, *shape, seed=len(self.nodes))
        return self.dequantize(values, scales, zeros, axis=axis)

    def bias(self, count):
        return self.dequantize(integers(np.int16, count).astype(np.int32), 2**-14, np.int32(0))

    def model(self, *outputs):
        return model_from_nodes(self.nodes, self.inputs, outputs, self.weights, opset=21)

    def check(self, sennit, *outputs, options=()):
        """Compares with ONNX Runtime, and gives the steps as `kind:element`."""
        model = self.model(*outputs)
        sennit.assert_matches_onnx_runtime(model, self.inputs, *options)
        steps = sennit.json("explain", model, *options)["steps"]
        return [f"{step['kind'].split()[0]}:{step['result']['element']}" for step in steps]


def test_ties_go_to_even_before_the_zero_point(sennit):
    net = Network(x=np.array([0.25, 0.75, 1.25, 1.75, -1e9, np.inf], np.float32))
    [result] = sennit.run(net.model(net.quantize("x", 0.5, U8(1))), net.inputs)
    assert result.tolist() == [1, 3, 3, 5, 0, 255]


@pytest.mark.parametrize("element", [U8, I8, np.uint16, np.int16])
def test_quantizes_per_tensor_and_per_axis(sennit, element):
    net = Network(x=random_array(2, 3, 50), scale=np.array(0.013, np.float32))
    per_axis = ([0.01, 0.3, 1e-5], np.array([0, 100, 7], element))
    by_axis = net.quantize("x", *per_axis, axis=-2)
    net.check(
        sennit,
        net.quantize("x", 0.011, element(9)),
        net.rounded("x", 0.007, element(101)),
        net("QuantizeLinear", "x", "scale"),
        by_axis,
        net.dequantize(by_axis, *per_axis),
    )


@pytest.mark.parametrize("target", ["host", "avx2"])
@pytest.mark.parametrize(
    ("zero_point", "element", "zero_points"),
    [(U8(131), I8, [0]), (I8(-9), I8, [0]), (U8(0), U8, [128]), (I8(77), U8, [3, 250, 128])],
)
def test_padded_convolution(sennit, target, zero_point, element, zero_points):
    net = Network(x=integers(zero_point.dtype, 2, 11, 7, 9))
    weights = net.filters(19, 11, 3, 3, element=element, zero_points=zero_points)
    source = net.dequantize("x", 2**-5, zero_point)
    sums = net("Conv", source, weights, net.bias(19), pads=[1, 2, 0, 1], strides=[2, 1])
    result = net.quantize(sums, 2**-2, zero_point)
    assert net.check(sennit, result, options=("--target", target)) == [
        "convolution:" + ("u8" if zero_point.dtype == U8 else "i8")
    ]


@pytest.mark.parametrize("target", ["host", "avx2"])
def test_pairs_of_products_do_not_saturate(sennit, target):
    net = Network(x=np.full((1, 64), 255, U8))
    weights = net.dequantize(np.full((64, 16), 127, I8), 1, I8(0))
    model = net.model(net("MatMul", net.dequantize("x", 1, U8(0)), weights))
    [result] = sennit.run(model, net.inputs, "--target", target)
    assert (result == 2_072_640).all()
    assert "i8[64x16]" in sennit.call("explain", model, "--dump", "fuse").stdout


@pytest.mark.parametrize("axis", [0, 1], ids=["per output", "per input"])
def test_gemm(sennit, axis):
    net = Network(x=integers(U8, 13, 5))
    weights = net.filters(7, 13, zero_points=[0, -5], axis=axis)
    source = net.dequantize("x", 2**-4, U8(40))
    sums = net("Gemm", source, weights, net.bias(7), transA=1, transB=1, alpha=0.5, beta=2.0)
    net.check(sennit, net.quantize(sums, 2**-3, U8(128)))


def test_only_bytes_are_stored_between_layers(sennit):
    net = Network(x=random_array(1, 3, 12, 12))

    def layer(value, *shape, **attributes):
        sums = net("Conv", value, net.filters(*shape), net.bias(shape[0]), **attributes)
        return net.rounded(sums, 2**-4, U8(90))

    stem = layer(net.rounded("x", 2**-5, U8(114)), 16, 3, 3, 3, pads=[1] * 4)
    pooled = net.rounded(net("MaxPool", stem, kernel_shape=[2, 2], strides=[2, 2]), 2**-4, U8(90))
    spread = layer(pooled, 16, 1, 3, 3, group=16, pads=[1] * 4)
    total = net("Add", layer(pooled, 16, 16, 1, 1), layer(spread, 16, 16, 1, 1))
    total = net.rounded(total, 2**-3, U8(7))
    doubled = net("Resize", total, "", np.array([1, 1, 2, 2], np.float32))
    result = net.quantize(net("GlobalMaxPool", doubled), 2**-2, U8(0))
    kinds = ["convolution", "pool", *["convolution"] * 3, "resize", "reduce"]
    assert net.check(sennit, result) == [f"{kind}:u8" for kind in kinds]


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_rescaled_concat_is_placed(sennit, is_shared):
    net = Network(x=integers(U8, 1, 16, 5, 5))
    source = net.dequantize("x", 2**-6, U8(128))
    a = net.quantize(net("Conv", source, net.filters(16, 16, 1, 1)), 2**-6, U8(120))
    b = net.rounded(net("Conv", source, net.filters(16, 16, 1, 1)), 2**-5, U8(99))
    joined = net("Concat", net.dequantize(a, 2**-6, U8(120)), b, axis=1)
    outputs = [net.quantize(joined, 2**-5, U8(99)), *[a] * is_shared]
    assert net.check(sennit, *outputs) == ["convolution:u8"] * 2 + ["map:u8"] * is_shared


@pytest.mark.parametrize(
    ("scale", "zero_point", "attributes", "status", "cause"),
    [
        ([1, 2], U8([0, 0]), {}, 2, "'scale' has 2 entries, expected 3"),
        ([1, 2, 3], U8(0), {}, 2, "the zero point is u8[], expected u8[3]"),
        (1, I8(0), {}, 2, "the zero point is i8[], expected u8[]"),
        ([[1], [2]], U8([[0], [0]]), {"block_size": 2}, 2, "expected [2x2]"),
    ],
)
def test_refuses_parameters_that_do_not_fit(sennit, scale, zero_point, attributes, status, cause):
    net = Network(x=integers(U8, 2, 3))
    model = net.model(net.dequantize("x", scale, zero_point, **attributes))
    assert cause in sennit.error("explain", model, status=status)


def test_half_precision_rounds_only_at_casts_and_outputs(sennit):
    net = Network(x=np.array([2048, 1], np.float16))
    odd = net("Reshape", net("Add", "x", np.float16(1)), np.array([1, 2]))
    cast = net("Cast", odd, to=TensorProto.FLOAT16)
    model = net.model(*(net("Sub", value, np.float16(2048)) for value in (odd, cast)), odd)
    results = sennit.run(model, net.inputs)
    assert [result.dtype for result in results] == [np.float16] * 3
    assert [result[0, 0] for result in results] == [1, 0, 2048]


def test_half_precision_layers_fuse_as_in_f32(sennit):
    net = Network(x=random_array(1, 4, 6, 6).astype(np.float16))
    weights = random_array(4, 4, 3, 3, seed=1).astype(np.float16)
    first = net("Relu", net("Conv", "x", weights, weights[0, :, 0, 0]))
    model = net.model(net("Conv", first, weights))
    steps = sennit.json("explain", model)["steps"]
    assert [step["result"]["element"] for step in steps] == ["f32", "f16"]
    [actual], [expected] = sennit.run(model, net.inputs), run_onnx_runtime(model, net.inputs)
    np.testing.assert_allclose(actual, expected, rtol=1e-2, atol=5e-2)

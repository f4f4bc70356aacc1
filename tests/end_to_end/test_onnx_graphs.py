"""Subgraphs, functions, and whole models as ONNX Runtime's quantizer and optimizer rewrite them."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnxruntime import quantization

from harness import model_from_text, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import case, other

BRANCH = """g (float[N,3] x) => (float[N,3] y) {
  y = If (is_single) <
    then_branch = a () => (float[N,3] r) { r = Neg(doubled) },
    else_branch = b () => (float[N,3] s) { s = Mul(doubled, x) }
  >
  doubled = Add(x, x)
  size = Size(x)
  three = Constant<value_int = 3>()
  is_single = Equal(size, three)
}"""

LOOP = """g (float[N,3] x) => (float[N,3] y, float[M,N,3] all) {
  size = Size(x)
  go = Constant<value = bool {1}>()
  y, all = Loop (size, go, x) <
    body = b (int64 i, bool c, float[N,3] state) => (bool more, float[N,3] next, float[N,3] seen) {
      four = Constant<value_int = 4>()
      more = Less(i, four)
      step = Cast<to = 1>(i)
      seen = Mul(x, step)
      next = Add(state, seen)
    }
  >
}"""

SCAN = """g (float[N,3] x) => (float[N] y, float[N,3] all) {
  axes = Constant<value_ints = [1]>()
  start = ReduceSum<keepdims = 0>(x, axes)
  y, all = Scan (start, x) <
    num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
    scan_output_axes = [1], scan_output_directions = [1],
    body = b (float[N] state, float[N] column) => (float[N] next, float[N] seen) {
      next = Mul(state, column)
      seen = Tanh(next)
    }
  >
}"""


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("graph", [BRANCH, LOOP, SCAN], ids=["If", "Loop", "Scan"])
def test_control_flow_follows_the_shapes(sennit, graph, rows):
    sennit.assert_matches_onnx_runtime(model_from_text(graph), {"x": normal(rows, 3)})


def test_an_endless_loop_is_refused(sennit):
    model = model_from_text("""g (float[2] x) => (float[2] y) {
      y = Loop ("", "", x) <body = b (int64 i, bool c, float[2] s) => (bool c, float[2] s) {}>
    }""")
    assert "never ends" in sennit.error("explain", model, status=3)


def with_functions(body):
    header = '<domain: "local", opset_import: ["": 19, "local": 1]>'
    return onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 19, "local": 1]>
        g (float[9] x) => (float[9] y) {{ a = local.Outer<slope = 0.5>(x) y = local.Outer(a) }}
        {header} Outer <slope: float = 0.25> (x) => (y) {{
          y = local.Inner<leak: float = @slope>(x)
        }}
        {header} Inner <leak> (x, low) => (y) {{ {body} }}
    """)


def test_functions_pass_on_attributes_and_omitted_inputs(sennit):
    model = with_functions("a = LeakyRelu<alpha: float = @leak>(x) y = Clip(a, low)")
    x = normal(9)
    np.testing.assert_array_equal(sennit.run(model, {"x": x})[0], np.where(x < 0, x / 8, x))


def test_a_recursive_function_is_invalid(sennit):
    assert "nest deeper" in sennit.error("explain", with_functions("y = local.Outer(x)"))


def test_blocked_layouts_are_refused_with_advice(sennit):
    model, _ = case("ReorderInput", normal(1, 8, 2, 2), domain="com.microsoft.nchwc").build()
    assert "use the original file" in sennit.error("explain", model, status=3)


INPUTS = {"x": normal(2, 4, 8, 8)}
NETWORK = model_from_text(
    """g (float[2,4,8,8] x) => (float[2,5] y) {
      a = Conv<pads = [1, 1, 1, 1]>(x, filters, bias)
      b = Relu(a)
      gate = Sigmoid(b)
      c = Mul(b, gate)
      d = Add(c, b)
      e = Concat<axis = 1>(d, b)
      f = GlobalAveragePool(e)
      rows = Flatten(f)
      h = MatMul(rows, square)
      scores = Gemm(h, columns, shift)
      y = Softmax(scores)
    }""",
    {
        "filters": other(8, 4, 3, 3) / 6,
        "bias": other(8),
        "square": other(16, 16) / 4,
        "columns": other(16, 5) / 4,
        "shift": other(5),
    },
)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.rest = iter([INPUTS])

    def get_next(self):
        return next(self.rest, None)


def quantize_operators(source, target):
    form = quantization.QuantFormat.QOperator
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, target, Samples(), form, activation_type=unsigned, reduce_range=True
    )


def quantize_dynamically(source, target):
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8)


def optimize(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize(
    ("rewrite", "operators", "tolerance"),
    [
        # The probabilities come in steps of 1/256, and either side may round a step away.
        (quantize_operators, "QLinearConv QLinearAdd QLinearConcat QLinearSoftmax QGemm", 2 / 256),
        (quantize_dynamically, "ConvInteger MatMulInteger DynamicQuantizeLinear", 1e-5),
        (optimize, "FusedConv QuickGelu", 1e-5),
    ],
)
def test_what_onnx_runtime_writes(sennit, rewrite, operators, tolerance):
    path = sennit.new_path(".onnx")
    rewrite(sennit.save(NETWORK), path)
    assert set(operators.split()) <= {node.op_type for node in onnx.load(path).graph.node}
    (actual,), (expected,) = sennit.run(path, INPUTS), run_onnx_runtime(path, INPUTS)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)

"""Networks and shaders that compile as one graph, and the user's own ONNX operators."""

import numpy as np
import pytest
from onnx import helper

from harness import (
    ROOT,
    assert_agrees,
    model_from_nodes,
    model_from_text,
    random_array,
    run_onnx_runtime,
)

WEIGHTS = {"w": random_array(8, 3, 3, 3) / 5}
CONVOLVE = "c = Conv <pads = [1, 1, 1, 1]> (x, w)"
ADD = """#version 450
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer A { float a[]; } first;
layout(binding = 1) readonly buffer B { float b[]; } x;
layout(binding = 2) writeonly buffer C { float c[]; } sum;
void main() {
  uint i = gl_GlobalInvocationID.x;
  sum.c[i] = first.a[i] + x.b[i];
}"""


def network(body, outputs="float y"):
    return model_from_text(f"g (float[1,3,8,8] x) => ({outputs}) {{ {CONVOLVE} {body} }}", WEIGHTS)


def adder(sennit, shape):
    (sennit.folder / "add.comp").write_text(ADD)
    return ("add.comp", "--groups", "16", "--output", f"sum=f32:{shape}")


def run_chain(sennit, *words):
    """The outputs by name, in their order."""
    report = sennit.json("run", *words, "-o", sennit.new_path())
    return {each["name"]: np.load(each["files"][0]) for each in report["outputs"]}


@pytest.mark.parametrize("between", ["1x3x8x8", "3x8x8", "192"])
def test_shaders_around_a_network_copy_nothing(sennit, between):
    model = network("y = Relu(c)", "float[1,8,8,8] y")
    chain = (*adder(sennit, between), "--then", model, "--then", *adder(sennit, "1x8x8x8"))
    a, b, c = random_array(1, 3, 8, 8), random_array(192, seed=1), random_array(1, 8, 8, 8, seed=2)
    inputs = sennit.input_options({"first": a, "x": b, "2/x": c})
    (features,) = run_onnx_runtime(model, {"x": a + b.reshape(a.shape)})
    assert_agrees(run_chain(sennit, *chain, *inputs)["sum"], features + c)
    plan = sennit.json("explain", *chain, *inputs)
    assert (plan["copies"], plan["duplicated_bytes"]) == ([], 0)
    assert sennit.json("check", *chain, *inputs)["passed"]


def test_networks_fuse_and_outputs_left_over_follow_the_last(sennit):
    head = network("extra = Neg(x)", "float[1,8,8,8] c, float[1,3,8,8] extra")
    tail = model_from_text("g (float[N,8,H,W] c) => (float[N,8,H,W] y) { y = Sigmoid(c) }")
    x = random_array(1, 3, 8, 8)
    outputs = run_chain(sennit, head, "--then", tail, "-i", x)
    assert list(outputs) == ["y", "extra"]
    c, extra = run_onnx_runtime(head, {"x": x})
    assert_agrees(outputs["y"], run_onnx_runtime(tail, {"c": c})[0])
    assert_agrees(outputs["extra"], extra)
    assert len(sennit.json("explain", head, "--then", tail)["steps"]) == 2


def test_another_order_of_axes_is_refused_not_reshaped(sennit):
    model = sennit.save(network("y = Relu(c)", "float[1,8,8,8] y"))
    message = sennit.error("explain", *adder(sennit, "1x8x8x3"), "--then", model)
    assert f"{model}: input 'x': expected f32[1x3x8x8], but got f32[1x8x8x3]" in message


def test_a_matrix_becomes_an_image_of_one_channel(sennit):
    (sennit.folder / "corner.comp").write_text("""#version 450
        layout(binding = 0, r32f) readonly uniform image2D picture;
        layout(binding = 1) writeonly buffer Out { vec3 y; };
        void main() { y = vec3(imageSize(picture), imageLoad(picture, ivec2(4, 1)).r); }""")
    model = model_from_text("g (float[2,5] x) => (float[2,5] y) { y = Neg(x) }")
    x = random_array(2, 5)
    shader = ("corner.comp", "--groups", "1", "--output", "1=f32:3")
    (y,) = run_chain(sennit, model, "--then", *shader, "-i", x).values()
    np.testing.assert_array_equal(y, np.float32([5, 2, -x[1, 4]]))


def test_graph_constants_get_new_ids_where_theirs_are_taken(sennit):
    graph = ROOT / "examples" / "sharpen" / "sharpen.spvasm"
    info = sennit.json("info", graph, "--then", graph)
    assert [constant["id"] for constant in info["constants"]] == [0, 1, 2, 3]
    identity = np.zeros((3, 5, 5, 3), np.float32)
    identity[:, 2, 2, :] = np.eye(3)
    constants = [2 * identity, np.float32([1, 2, 3]), 3 * identity, np.float32([4, 5, 6])]
    options = [f"-c{number}={sennit.save(value)}" for number, value in enumerate(constants)]
    x = random_array(*info["inputs"][0]["shape"])
    (y,) = run_chain(sennit, graph, "--then", graph, *options, "-i", x).values()
    assert_agrees(y, 3 * (2 * x + constants[1]) + constants[3])


def test_options_that_the_format_has_no_use_for_are_refused(sennit):
    assert "not a shader" in sennit.error("info", network("y = Relu(c)"), "--groups", "1")
    options = ("--function", "main=add.comp")
    assert "only ONNX" in sennit.error("info", *adder(sennit, "1"), *options)


FUNCTIONS = """
float softplus(float x) { return x > 20.0 ? x : log(1.0 + exp(x)); }
float Mish(float x) { return x * tanh(softplus(x)); }
float Gate(float x, float gate, float alpha, int power) {
  float result = alpha * x;
  for (int i = 0; i < power; ++i) result *= gate;
  return result;
}
float Halve(float x) {
  while (abs(x) > 0.25) x *= 0.5;
  return x;
}"""


def custom_model(op, *further_inputs, **attributes):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c"], "convolve", pads=[1, 1, 1, 1]),
        helper.make_node(op, ["c", *further_inputs], ["y"], "own", domain="org.x", **attributes),
    ]
    model = model_from_nodes(nodes[:1], {"x": (1, 3, 8, 8)}, ["c"], WEIGHTS)
    model.graph.node.append(nodes[1])
    model.graph.output[0].name = "y"
    model.opset_import.append(helper.make_opsetid("org.x", 1))
    return model


def halve(c):
    return c * 0.5 ** np.maximum(0, np.ceil(np.log2(4 * np.abs(c))))


@pytest.fixture
def functions(sennit):
    (sennit.folder / "functions.glsl").write_text(FUNCTIONS)
    return "functions.glsl"


@pytest.mark.parametrize(
    ("name", "model", "reference"),
    [
        ("Mish", custom_model("Mish"), lambda c: c * np.tanh(np.log1p(np.exp(c)))),
        ("org.x.Gate", custom_model("Gate", "c", power=2, alpha=0.5), lambda c: 0.5 * c**3),
        ("Halve", custom_model("Halve"), halve),
    ],
    ids=["calls", "attributes", "divergent loop"],
)
def test_a_custom_operator_fuses_into_the_convolution(sennit, functions, name, model, reference):
    options = ("--function", f"{name}={functions}")
    x = random_array(1, 3, 8, 8)
    (c,) = run_onnx_runtime(network("", "float[1,8,8,8] c"), {"x": x})
    assert_agrees(sennit.run(model, {"x": x}, *options)[0], reference(c))
    (step,) = sennit.json("explain", model, *options)["steps"]
    assert (step["node"], step["fused"]) == ("convolve", ["own"])


def test_a_custom_operator_must_fit_its_function(sennit, functions):
    assert "org.x.Mish" in sennit.error("explain", custom_model("Mish"), status=3)
    options = ("--function", f"Mish={functions}", "--function", f"Gate={functions}")
    assert "takes 1 parameters" in sennit.error("explain", custom_model("Mish", beta=1.0), *options)
    fractional = custom_model("Gate", "c", alpha=1.0, power=0.5)
    assert "takes i32, got f32" in sennit.error("explain", fractional, *options)
    named = custom_model("Mish", mode="fast")
    assert "mode" in sennit.error("explain", named, *options, status=3)
    assert "Other" in sennit.error("info", custom_model("Mish"), "--function", f"Other={functions}")

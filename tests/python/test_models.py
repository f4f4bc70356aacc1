"""Loading, compiling and chaining each format from Python."""

import copy
import pickle

import numpy as np
import pytest
from onnx import helper
from package_harness import convolution

import sennit
from bench.tosa import arm
from harness import ROOT, Sennit, assert_agrees, model_from_text, random_array, run_onnx_runtime
from tosa_networks import Network

SHARPEN = ROOT / "examples" / "sharpen" / "sharpen.spvasm"
SCALE = b"""#version 450
layout(local_size_x = 64) in;
layout(constant_id = 3) const int offset = 0;
layout(binding = 0) readonly buffer In { float x[]; };
layout(set = 1, binding = 1) writeonly buffer Out { float y[]; };
layout(push_constant) uniform Parameters { vec2 factors; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  y[i] = factors.x * factors.y * x[i] + offset;
}"""


def scale_options(factor, shape):
    groups = -(-int(np.prod(shape)) // 64)
    return {"groups": groups, "push": {"factors": (factor, 1)}, "outputs": {"y": ("f32", shape)}}


def scaling_constants(factor, bias):
    weights = np.zeros((3, 5, 5, 3), np.float32)
    weights[:, 2, 2, :] = factor * np.eye(3)
    return {0: weights, "bias": np.full(3, bias, np.float32)}


def test_a_model_describes_itself():
    proto = convolution()
    helper.set_model_props(proto, {"author": "me"})
    model = sennit.compile(proto, threads=1)
    assert model.inputs == [sennit.TensorInfo("x", "f32", ("N", 3, "H", "W"))]
    assert [output.name for output in model.outputs] == ["y", "negated"]
    assert (model.metadata, model.threads) == ({"author": "me"}, 1)
    assert sennit.load(proto).operators == {"Conv": 1, "Neg": 1, "Relu": 1}
    assert sennit.devices()[0].id == "cpu"


def test_prepare_compiles_ahead():
    model = sennit.compile(convolution())
    with pytest.raises(sennit.InvalidError, match="'x' has open sizes"):
        model.prepare({})
    model.prepare({"x": (1, 3, 8, 8)})
    before = model.statistics
    model.run({"x": random_array(1, 3, 8, 8)})
    assert before.plans == 1
    assert model.statistics == before


def test_tosa_and_vgf_files(tmp_path):
    network = Network()
    content = network.serialize([network.apply("ABS", [network.given((3, 5), "f4")])])
    (x,) = network.inputs.values()
    path = tmp_path / "model.tosa"
    path.write_bytes(content)
    for source in (content, arm.convert_to_vgf(path)):
        model = sennit.compile(source)
        (y,) = model.run({model.inputs[0].name: x}).values()
        np.testing.assert_array_equal(y, np.abs(x))


def test_graph_constants_are_copied_and_travel_with_the_model():
    constants = scaling_constants(2, 1)
    constants[0] = np.asfortranarray(constants[0])
    first = sennit.compile(SHARPEN, constants=constants)
    constants[0][...] = 0
    second = sennit.compile(SHARPEN, constants=scaling_constants(3, 4))
    both = pickle.loads(pickle.dumps(sennit.chain([first, second], constants={3: [5, 5, 5]})))
    x = random_array(*first.inputs[0].shape)
    assert_agrees(both.run({"soft": x})["sharp"], 3 * (2 * x + 1) + 5)


def test_a_shader_takes_its_options_and_bindings_by_number():
    options = scale_options(np.float32(2), [100])
    shader = sennit.compile(SCALE, specialization={3: np.int32(7)}, **options)
    x, y = random_array(100), np.empty(100, np.float32)
    shader.run({0: x}, out={"1.1": y})
    assert_agrees(y, 2 * x + 7)


def test_compiled_shaders_and_a_network_chain_without_copies(tmp_path):
    (tmp_path / "scale.comp").write_bytes(SCALE)
    before = sennit.compile(tmp_path / "scale.comp", **scale_options(2, (1, 3, 8, 8)))
    after = sennit.load(SCALE, **scale_options(3, (1, 8, 8, 8)))
    chain = sennit.chain([before, sennit.compile(convolution(), threads=1), after])
    x = random_array(1, 3, 8, 8)
    outputs = chain.run({"x": x})
    assert_agrees(outputs["y"], 3 * run_onnx_runtime(convolution(), {"x": 2 * x})[0])
    assert_agrees(outputs["negated"], -2 * x)
    assert chain.explain({"x": x}).copies == ()
    assert chain.threads == 1
    with pytest.raises(sennit.InvalidError, match="differ in threads"):
        sennit.chain([chain, sennit.compile(after, threads=2)])


def test_a_custom_function():
    proto = model_from_text("g (float[5] x) => (float[5] y) { y = org.x.Square(x) }")
    proto.opset_import.append(helper.make_opsetid("org.x", 1))
    model = sennit.compile(proto, functions={"Square": "float Square(float x) { return x * x; }"})
    x = random_array(5)
    assert_agrees(copy.deepcopy(model).run({"x": x})["y"], x * x)


def test_a_vulkan_device():
    x = random_array(1, 3, 8, 8).swapaxes(2, 3)
    y = sennit.compile(convolution(), device="vulkan").run({"x": x})["y"]
    assert_agrees(y, run_onnx_runtime(convolution(), {"x": x})[0])


def test_a_model_runs_again_after_a_bad_index():
    model = sennit.compile(
        model_from_text("g (float[2] t, int64 i) => (float y) { y = Gather(t, i) }")
    )
    with pytest.raises(sennit.InvalidError, match="but got 2"):
        model.run({"t": [1, 2], "i": 2})
    assert model.run({"t": [1, 2], "i": 1})["y"] == 2


@pytest.mark.parametrize("suffix", [".tosa", ".vgf"])
def test_a_data_graph_outlasts_its_file(tmp_path, suffix):
    network = Network()
    x, weights = network.given((200, 100), "f4"), random_array(200, 100)
    path = tmp_path / "model.tosa"
    path.write_bytes(network.serialize([network.apply("ADD", [x, network.constant(weights)])]))
    path = arm.convert_to_vgf(path) if suffix == ".vgf" else path
    planned, unplanned = sennit.compile(path), sennit.compile(path)
    planned.prepare()
    path.write_bytes(b"")
    inputs = {planned.inputs[0].name: np.zeros_like(weights)}
    np.testing.assert_array_equal(*planned.run(inputs).values(), weights)
    np.testing.assert_array_equal(*unplanned.run(inputs).values(), weights)


@pytest.mark.parametrize(
    ("content", "status", "error"),
    [
        (None, 2, ValueError),
        (b"\x08\x07\x3a\xff", 2, ValueError),
        (model_from_text("g (float x) => (float y) { y = Unheard(x) }"), 3, NotImplementedError),
        (convolution(), 2, ValueError),
        (SHARPEN.read_bytes(), 2, ValueError),
    ],
    ids=["missing", "damaged", "unsupported", "wrong shape", "no constants"],
)
def test_errors_have_the_command_lines_message(tmp_path, content, status, error):
    path, x = tmp_path / "model", random_array(2)
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    with pytest.raises(error) as raised:
        sennit.compile(path).run({"x": x})
    printed = Sennit(tmp_path).error("run", path, "-i", x, "-o", "out", status=status)
    assert printed == f"sennit: {raised.value}\n"
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), sennit.Error)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"precision": "f8"}, ValueError, "unknown precision 'f8': expected one of f32, bf16"),
        ({"device": "gpu"}, ValueError, "gpu"),
        ({"threads": -1}, ValueError, "threads"),
        ({"disable": ["nothing"]}, ValueError, "unknown optimization 'nothing'"),
        ({"constants": {0: [1]}}, ValueError, "graph constant 0 is unknown"),
        ({"groups": (1, 2, 3, 4)}, ValueError, "workgroup counts"),
        ({"push": {"factors": "2"}}, TypeError, "push constant 'factors'"),
        ({"samplers": {"x": "cubic"}}, ValueError, "unknown sampler mode 'cubic'"),
        ({"thread": 1}, TypeError, "unexpected keyword argument 'thread'"),
    ],
)
def test_wrong_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        sennit.compile(SCALE, **options)

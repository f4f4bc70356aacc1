"""The Vulkan layer under `sennit exec`: with our example, and with Arm's scenario runner."""

import json
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from bench.tosa.graph import element_type
from bench.vulkan import arm_layer
from harness import BINARY, ROOT, assert_agrees, random_array
from layer_harness import LAYER, VALIDATOR, WAYS, Scenario
from test_vgf_files import MIRRORS, PICTURE, convert, shader_between_graphs
from tools.oracles import VALIDATION
from tosa_networks import FP32, Network

EXAMPLE = BINARY.with_name("graph_constants")
MANIFESTS = BINARY.parent.parent / "share" / "vulkan" / "explicit_layer.d"


def expected_picture():
    y, x = np.mgrid[:24, :24]
    is_disc = (x - 10) ** 2 + (y - 12) ** 2 < 50
    before = np.where(is_disc[..., None], [0.75, 0.5, 0.25], [0.2, 0.3, 0.5])
    padded = np.pad(before, [(1, 1), (1, 1), (0, 0)])
    sides = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    after = 3 * before - sides / 2 + [0.05, 0, -0.05]
    return 255 * np.hstack([before, after]).clip(0, 1).repeat(16, 0).repeat(16, 1)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("layers", [(VALIDATOR, LAYER), (LAYER, VALIDATOR)], ids=["above", "below"])
def test_the_example_draws_its_picture_and_validates(sennit, way, layers):
    sennit.environment |= VALIDATION | {"SENNIT_LAYER_DEVICE": way, "VK_LOADER_DEBUG": "layer"}
    sennit.environment["VK_INSTANCE_LAYERS"] = ":".join(layers)
    result = sennit.call("exec", "--", EXAMPLE, "picture.png")
    assert result.stdout == "wrote picture.png\n"
    stack = result.stderr.split("vkCreateDevice layer callstack")[1]
    assert tuple(re.findall(r"VK_LAYER_(?:SENNIT|KHRONOS)_\w+", stack)[:2]) == layers
    picture = np.asarray(Image.open(sennit.folder / "picture.png").convert("RGB"))
    np.testing.assert_allclose(picture, expected_picture(), rtol=0, atol=0.51)


def test_the_example_needs_the_layer(sennit):
    result = subprocess.run([EXAMPLE, "x.png"], capture_output=True, text=True, check=False)
    assert (result.returncode, "sennit exec" in result.stderr) == (1, True)


def test_exec_passes_on_arguments_and_status_and_names_what_is_wrong(sennit):
    script = 'echo "$VK_INSTANCE_LAYERS" "$1"; exit 7'
    result = sennit.call("exec", "--", "sh", "-c", script, "sh", "--json", status=7)
    assert result.stdout == f"{LAYER} --json\n"
    assert "cannot run 'no-such-program'" in sennit.error("exec", "--", "no-such-program")
    assert "APP is required" in sennit.error("exec")
    sennit.environment["SENNIT_LAYER_DEVICE"] = "npu"
    assert "expected cpu or vulkan" in sennit.error("exec", "--", EXAMPLE, "x.png", status=1)


@pytest.mark.unsanitized
def test_an_installation_has_the_layer_and_it_exports_one_symbol(tmp_path):
    install = ["cmake", "--install", ROOT / "build", "--prefix", tmp_path]
    subprocess.run(install, check=True, capture_output=True)
    subprocess.run([tmp_path / "bin/sennit", "exec", "--", EXAMPLE, tmp_path / "x.png"], check=True)
    library = tmp_path / "lib" / "libVkLayer_sennit_data_graph.so"
    listing = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
    assert listing.split() == ["vkNegotiateLoaderLayerInterfaceVersion"]


@pytest.mark.unsanitized
def test_the_layer_steps_aside_where_data_graphs_exist_already(sennit):
    """Arm's layers stand for such a driver. On them the example must run without Sennit's code."""
    variables = arm_layer.layer_variables()
    sennit.environment |= variables
    layers = f"VK_INSTANCE_LAYERS={LAYER}:{variables['VK_INSTANCE_LAYERS']}"
    path = f"VK_LAYER_PATH={variables['VK_LAYER_PATH']}:{MANIFESTS}"
    sennit.call("exec", "--", "env", layers, path, EXAMPLE, "picture.png")
    assert not (sennit.folder / "cache").exists()
    picture = np.asarray(Image.open(sennit.folder / "picture.png").convert("RGB"))
    np.testing.assert_allclose(picture, expected_picture(), rtol=0, atol=0.51)


@pytest.mark.unsanitized
@pytest.mark.parametrize("pattern", [None, "*emulation"])
def test_exec_takes_the_place_of_arms_layers_and_says_so(sennit, pattern):
    sennit.environment |= arm_layer.layer_variables()
    if pattern:
        del sennit.environment["VK_INSTANCE_LAYERS"]
        sennit.environment["VK_LOADER_LAYERS_ENABLE"] = pattern
    assert "takes the place of Arm's" in sennit.call("exec", "--", EXAMPLE, "picture.png").stderr
    assert any((sennit.folder / "cache").iterdir())


@pytest.mark.unsanitized
@pytest.mark.parametrize("arms_is_installed", [False, True])
def test_an_application_that_names_arms_layers_gets_ours(sennit, arms_is_installed):
    if arms_is_installed:
        sennit.environment |= arm_layer.layer_variables()
    sennit.call("exec", "--", "env", f"VK_INSTANCE_LAYERS={arm_layer.LAYERS}", EXAMPLE, "x.png")
    assert any((sennit.folder / "cache").iterdir())


def convolve(net, image, dtype, accumulator, **result):
    bias = net.weights((4,), "f4" if dtype == "f4" else "i4")
    operands = [image, net.weights((4, 3, 3, 4), dtype), bias, *net.zeros(image.element)]
    return net.apply("CONV2D", operands, [1] * 4, [1, 1], [1, 1], False, accumulator, **result)


def float_graph(sennit):
    net = Network()
    sums = convolve(net, net.input(PICTURE.shape, "FP32"), "f4", FP32)
    return convert(sennit, net, [net.apply("SIGMOID", [sums])])


BLUR = """
    layout(binding = 0) readonly uniform tensorARM<float, 4> source;
    layout(binding = 1) writeonly uniform tensorARM<float, 4> target;
    void main() {
      uvec3 at = gl_GlobalInvocationID;
      float here[4], next[4];
      tensorReadARM(source, uint[](0, at.y, at.x, 0), here);
      tensorReadARM(source, uint[](0, at.y, (at.x + 1) % tensorSizeARM(source, 2), 0), next);
      for (int i = 0; i < 4; ++i) here[i] += next[3 - i] / 2;
      tensorWriteARM(target, uint[](0, at.y, at.x, 0), here);
    }"""


def of_a_quantized_graph(scenario):
    net = Network()
    image = net.values(PICTURE.shape, "i1")
    sums = convolve(net, net.exactly(image), "i1", element_type("INT32"), element="INT32")
    path = convert(scenario.sennit, net, [net.rescale(sums, 0.003, "INT8", (0, -5))])
    scenario.graph(path, scenario.input(image), scenario.output(image.shape, "i1"))


def of_a_shader(scenario):
    scenario.shader(BLUR, [8, 6, 1], scenario.input(PICTURE), scenario.output(PICTURE.shape, "f4"))


def of_a_graph_between_shaders(scenario):
    first, second, third = (scenario.output(PICTURE.shape, "f4") for _ in range(3))
    scenario.shader(BLUR, [8, 6, 1], scenario.input(random_array(*PICTURE.shape, seed=2)), first)
    scenario.graph(float_graph(scenario.sennit), first, second)
    scenario.shader(BLUR, [8, 6, 1], second, third)


def of_a_file_with_a_shader_between_graphs(scenario):
    path = shader_between_graphs(scenario.sennit, MIRRORS["TENSOR_ARM"], "TENSOR_ARM", "TENSOR_ARM")
    # The two tensors between the segments have the bindings 1 and 2.
    scenario.graph(path, scenario.input(PICTURE), scenario.output(PICTURE.shape, "f4"), ids=[0, 3])


@pytest.mark.parametrize(
    "fill",
    [
        of_a_quantized_graph,
        of_a_shader,
        of_a_graph_between_shaders,
        of_a_file_with_a_shader_between_graphs,
    ],
)
@pytest.mark.unsanitized
def test_a_scenario_gives_what_it_gives_on_arms_layer(sennit, fill):
    scenario = Scenario(sennit)
    fill(scenario)
    expected = scenario.run("arm")
    assert all(np.unique(output).size > 20 for output in expected)
    for way in WAYS:
        for actual, wanted in zip(scenario.run(way, "--repeat", "2"), expected, strict=True):
            assert_agrees(actual, wanted, 1e-5)


@pytest.mark.unsanitized
def test_the_scenario_runner_finds_its_graph_in_its_pipeline_cache(sennit):
    scenario = Scenario(sennit)
    of_a_quantized_graph(scenario)
    caching = ["--pipeline-caching", "--cache-path", sennit.folder]
    (first,) = scenario.run("cpu", *caching)
    (second,) = scenario.run("cpu", *caching, "--fail-on-pipeline-cache-miss")
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("way", WAYS)
def test_a_trace_has_the_steps_of_each_dispatch_of_each_process(sennit, way):
    sennit.environment |= VALIDATION | {"SENNIT_LAYER_DEVICE": way}
    sennit.environment["VK_INSTANCE_LAYERS"] = f"{LAYER}:{VALIDATOR}"
    trace = sennit.folder / "trace.json"
    sennit.call("exec", "--trace", trace.name, "--", "true")
    assert json.loads(trace.read_text()) == []
    twice = 'mkdir below; cd below; "$0" x.png && "$0" y.png'
    assert sennit.call("exec", "--trace", trace.name, "--", "sh", "-c", twice, EXAMPLE).stderr == ""
    events = json.loads(trace.read_text())
    dispatches = [event for event in events if event["cat"] == "dispatch"]
    assert len({each["pid"] for each in dispatches}) == len(dispatches) == 2
    for whole in dispatches:
        steps = [each for each in events if each["pid"] == whole["pid"] and each is not whole]
        assert len(steps) == whole["args"]["steps"]
        assert any("conv" in each["cat"] for each in steps)
        for each in steps:
            assert (
                whole["ts"]
                <= each["ts"]
                < each["ts"] + each["dur"]
                <= whole["ts"] + whole["dur"] + 0.01
            )
    assert "x.png" in sennit.error("exec", "--trace", "below/x.png/no.json", "--", "true")

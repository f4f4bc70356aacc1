"""`--device vulkan` through the program, on lavapipe and under the validation layer."""

import signal

import numpy as np
import pytest
from onnx import compose, numpy_helper

import test_onnx_operators as operators
import test_onnx_stages as stages
import test_quantized_models as quantized
from bench.dispatch import run_on_driver, sennit_arguments
from bench.shader_cases import CASES
from harness import Sennit, model_from_nodes, model_from_text, random_array
from tools.oracles import VALIDATION

IMAGE = {"x": random_array(2, 5, 9, 11)}
NETWORK = model_from_text(
    """network (float[N,5,9,11] x) => (float[N,16,9,11] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w)
        b = Sigmoid(a)
        c = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(b)
        d = Concat<axis = 1>(b, c)
        y = Conv(d, v)
    }""",
    {"w": random_array(8, 5, 3, 3, seed=1) / 7, "v": random_array(16, 16, 1, 1, seed=2)},
)


class OnVulkan(Sennit):
    """Any message of the validation layer ends the program."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        self.environment.update(VALIDATION)
        self.options = ("--device", "vulkan", *options)

    def call(self, *arguments, status=0):
        return super().call(*arguments, *self.options, status=status)


@pytest.fixture
def vulkan(tmp_path):
    return OnVulkan(tmp_path)


@pytest.fixture(params=[(), ("--disable", "cpu-tiles")], ids=["own tiles", "GPU tiles"])
def tiled(tmp_path, request):
    return OnVulkan(tmp_path, *request.param)


def test_a_message_of_the_layer_ends_the_program(vulkan):
    """The layer's greeting is the one message that a correct program can be made to get."""
    vulkan.environment["VK_LAYER_REPORT_FLAGS"] += ",info"
    printed = vulkan.call(
        "explain", NETWORK, "--shape", "x=1x5x9x11", status=-signal.SIGTRAP
    ).stdout
    assert "SYNCHRONIZATION_VALIDATION" in printed


class TestCommands:
    def test_devices_lists_what_device_takes(self, sennit):
        _, device = sennit.json("devices")["devices"]
        assert device["id"] == "vulkan:0"
        assert {"f16", "i8", "subgroups"} <= set(device["features"])
        plan = sennit.json("explain", NETWORK, *sennit.input_options(IMAGE), "--device", "vulkan:0")
        assert plan["target"] == device["name"]
        assert plan["copies"] == []

    def test_run_and_check(self, tiled):
        tiled.assert_matches_onnx_runtime(NETWORK, IMAGE)
        tiled.call("check", NETWORK, *tiled.input_options(IMAGE))

    def test_an_empty_batch(self, vulkan):
        (result,) = vulkan.run(NETWORK, {"x": IMAGE["x"][:0]})
        assert result.shape == (0, 16, 9, 11)

    @pytest.mark.parametrize("name", ["filter", "while"])
    def test_stages(self, vulkan, name):
        inputs = {"x": random_array(40, 3)}
        vulkan.assert_matches_onnx_runtime(stages.staged(name), inputs, *stages.NO_EVALUATOR)

    def test_f16_is_close_to_f32_and_smaller(self, tiled):
        tiled.assert_matches_onnx_runtime(NETWORK, IMAGE, "--precision", "f16", tolerance=3e-3)
        options = ("explain", NETWORK, *tiled.input_options(IMAGE))
        half, single = tiled.json(*options, "--precision", "f16"), tiled.json(*options)
        assert half["arena_bytes"] < single["arena_bytes"]
        assert half["copies"] == []

    def test_bench_times_each_step_and_claims_no_peak(self, vulkan):
        options = ("bench", NETWORK, *vulkan.input_options(IMAGE), "--profile", "--seconds", 0.01)
        profile = vulkan.json(*options)["profile"]
        assert len(profile["steps"]) == 3
        assert all(step["median_ms"] > 0 for step in profile["steps"])
        assert profile["peak_gflops"] == 0
        assert "peak of" not in vulkan.call(*options).stdout

    def test_tuning_is_remembered_and_keeps_the_results(self, tiled):
        cache = tiled.new_path()
        tiled.environment["SENNIT_CACHE_DIR"] = str(cache)
        options = (NETWORK, *tiled.input_options(IMAGE))

        def kinds():
            return [step["kind"] for step in tiled.json("explain", *options)["steps"]]

        modelled = kinds()
        assert not [file for file in cache.rglob("*") if file.is_file()]
        tuned = tiled.json("bench", *options, "--tune", "--profile", "--seconds", 0)["profile"]
        assert len([file for file in cache.rglob("*") if file.is_file()]) == 2
        assert kinds() == [step["kind"] for step in tuned["steps"]]
        tiled.assert_matches_onnx_runtime(NETWORK, IMAGE)
        for file in cache.rglob("*"):
            if file.is_file():
                file.write_bytes(b"damaged")
        assert kinds() == modelled

    def test_dumps(self, vulkan):
        options = ("explain", NETWORK, *vulkan.input_options(IMAGE), "--dump")
        assert "convolution" in vulkan.json(*options, "kernel")["dump"]
        assert "OpEntryPoint GLCompute" in vulkan.json(*options, "assembly")["dump"]
        assert "has no stage 'llvm'" in vulkan.error(*options, "llvm")

    def test_says_what_it_does_not_take(self, vulkan):
        options = ("run", NETWORK, *vulkan.input_options(IMAGE))
        assert "computes in f32" in vulkan.call(*options, "--precision", "bf16").stderr
        assert "not of a Vulkan device" in vulkan.error(*options, "--target", "avx2")


class TestFaults:
    @pytest.mark.parametrize("device", ["vulkan:", "vulkan:-1", "vulkan:1x", "vulkan0"])
    def test_a_malformed_device(self, sennit, device):
        assert "expected cpu, vulkan or vulkan:N" in sennit.error(
            "run", NETWORK, "--device", device
        )

    def test_the_cpu_is_not_tuned(self, sennit):
        assert "tuning is for Vulkan" in sennit.error("bench", NETWORK, "--tune")

    def test_an_absent_device(self, sennit):
        message = sennit.error("run", NETWORK, "--device", "vulkan:7", status=4)
        assert "there is no device 'vulkan:7'" in message

    def test_without_a_driver_only_the_cpu_works(self, sennit):
        sennit.environment["VK_DRIVER_FILES"] = str(sennit.new_path(".json"))
        assert "no Vulkan driver" in sennit.error("run", NETWORK, "--device", "vulkan", status=4)
        assert [device["id"] for device in sennit.json("devices")["devices"]] == ["cpu"]
        sennit.assert_matches_onnx_runtime(NETWORK, IMAGE)

    def test_the_cpu_never_opens_the_loader(self, sennit):
        sennit.environment["LD_DEBUG"] = "files"
        options = ("run", NETWORK, *sennit.input_options(IMAGE))
        assert "libvulkan" not in sennit.call(*options).stderr
        assert "libvulkan" in sennit.call(*options, "--device", "vulkan").stderr

    def test_too_little_memory(self, vulkan):
        """The outputs are of 100 MB each, which no other limit minds."""
        names = [f"y{index}" for index in range(50)]
        declared = ", ".join(f"float[5000,5000] {name}" for name in names)
        sums = "\n".join(f"{name} = Add(a, b)" for name in names)
        model = model_from_text(
            f"g (float[5000,1] a, float[1,5000] b) => ({declared}) {{ {sums} }}"
        )
        assert "allocates at most" in vulkan.error("bench", model, status=4)


def side_by_side(subjects):
    """One model of all these operators and its inputs, since a process takes long to start."""
    nodes, inputs, outputs, weights = [], {}, [], {}
    for index, subject in enumerate(subjects):
        model, arrays = subject.build()
        prefix = f"{subject.op}{index}_"
        graph = compose.add_prefix_graph(model.graph, prefix)
        nodes += graph.node
        inputs.update({prefix + name: array for name, array in arrays.items()})
        outputs += [output.name for output in graph.output]
        weights.update({w.name: numpy_helper.to_array(w) for w in graph.initializer})
    return model_from_nodes(nodes, inputs, outputs, weights), inputs


@pytest.mark.parametrize("family", ["ELEMENTS", "WINDOWS", "SUMS", "VIEWS", "RESIZES"])
def test_operators_agree_with_onnx_runtime(tiled, family):
    """Each kind of tile gets every second case."""
    subjects = [each for each in getattr(operators, family) if each.opset == 19]
    chosen = subjects[int("cpu-tiles" in tiled.options) :: 2]
    tiled.assert_matches_onnx_runtime(*side_by_side(chosen), tolerance=1e-5)


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (quantized.test_quantizes_per_tensor_and_per_axis, [np.int8]),
        (quantized.test_padded_convolution, ["host", np.uint8(131), np.int8, [0]]),
        (quantized.test_padded_convolution, ["host", np.int8(77), np.uint8, [3, 250, 128]]),
        (quantized.test_gemm, [0]),
        (quantized.test_only_bytes_are_stored_between_layers, []),
        (quantized.test_half_precision_rounds_only_at_casts_and_outputs, []),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_quantized_models_are_bit_exact(tiled, test, arguments):
    test(tiled, *arguments)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_shaders_give_what_the_driver_makes_of_them(vulkan, case):
    dispatch, outputs = case.dispatch(), vulkan.new_path()
    vulkan.call("run", *sennit_arguments(dispatch, vulkan.folder), "-o", outputs)
    for index, expected in enumerate(run_on_driver(dispatch, vulkan.folder).outputs):
        assert case.agrees(np.load(outputs / f"output_{index}.npy"), expected)

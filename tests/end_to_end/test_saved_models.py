"""`sennit compile`, and its files in the other commands, in `sennit-run`, and on Arm under qemu."""

import json
import re
import subprocess

import numpy as np
import pytest

from command_harness import NETWORK, QUICKLY, TWO_BY_TWO, A, B, X, assert_refused
from harness import BINARY, ROOT, assert_agrees, model_from_text, random_array, run_onnx_runtime
from saved_specimen import FOLDER, RUNS, SPECIMEN, TARGETS, assert_right
from tools import aarch64
from tosa_networks import Network

RUNNER = [BINARY.with_name("sennit-run")]
LIBRARY = BINARY.parents[1] / "lib" / "libsennit_runtime.so.0"


def compiled(sennit, model, *options):
    path = sennit.new_path(".sennit")
    sennit.call("compile", model, "-o", path, *options)
    return path


def call(runner, *arguments, status=0):
    command = [*runner, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == status, result.stderr
    return result


def run_alone(sennit, saved, inputs, *options, runner=RUNNER):
    """The outputs and the report of `sennit-run`."""
    folder = sennit.new_path()
    given = sennit.input_options(inputs)
    report = json.loads(call(runner, saved, *given, "-o", folder, "--json", *options).stdout)
    count = len(list(folder.iterdir()))
    return [np.load(folder / f"output_{index}.npy") for index in range(count)], report


def assert_same_bits(actual, expected):
    assert [(a.dtype, a.shape, a.tobytes()) for a in actual] == [
        (e.dtype, e.shape, e.tobytes()) for e in expected
    ]


def tosa_file(sennit):
    network = Network()
    result = network.apply("EXP", [network.given([3, 40], "f4")])
    path = sennit.new_path(".tosa")
    path.write_bytes(network.serialize([result]))
    return path, network.inputs, []


def graph_constants(sennit):
    weights, bias = sennit.save(random_array(3, 3, 3, 3)), sennit.save(random_array(3))
    model = ROOT / "examples" / "graph_constants" / "sharpen.spvasm"
    return model, {"input_0": random_array(1, 24, 24, 3)}, ["-c", f"0={weights}", "-c", f"1={bias}"]


def shader_chain(sennit):
    shader = sennit.new_path(".comp")
    shader.write_text("""#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer In { float given[]; };
        layout(binding = 1) writeonly buffer Out { float result[]; };
        layout(push_constant) uniform P { float gain; };
        void main() { uint i = gl_GlobalInvocationID.x; result[i] = gain * sin(given[i]); }""")
    options = ["--groups", 4, "--push", "gain=3", "--output", "1=f32:1x4x8x8"]
    return shader, {"given": random_array(256)}, [*options, "--then", NETWORK]


@pytest.mark.parametrize(
    "make", [lambda _: (NETWORK, {"x": X}, []), tosa_file, graph_constants, shader_chain]
)
def test_every_format_gives_the_same_bits_without_the_compiler(sennit, make):
    model, inputs, options = make(sennit)
    expected = sennit.run(model, inputs, *options)
    shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
    saved = compiled(sennit, model, *options, *shapes)
    assert_same_bits(sennit.run(saved, inputs), expected)
    for threads in (1, 3, 40):
        outputs, report = run_alone(sennit, saved, inputs, "--threads", threads)
        assert_same_bits(outputs, expected)
        assert report["threads"] == threads


def test_the_other_commands_take_it_and_compile_nothing(sennit):
    saved = compiled(sennit, NETWORK)
    sennit.environment["SENNIT_CACHE_DIR"] = str(sennit.folder / "untouched")
    timed = sennit.json("bench", saved, *QUICKLY, "--profile")
    assert [timed[key] for key in ("plans", "kernels_compiled", "constants_packed")] == [0, 0, 0]
    assert not (sennit.folder / "untouched").exists()
    explained, original = (
        sennit.json("explain", each, "--threads", 16) for each in (saved, NETWORK)
    )
    assert explained == original
    assert len(timed["profile"]["steps"]) == len(original["steps"])
    described = sennit.json("info", saved)
    assert (described["format"], described["saved"]["version"]) == ("onnx", 1)
    assert described["saved"]["bytes"] == saved.stat().st_size
    for command in (["check"], ["explain", "--dump", "fuse"], ["compile", "-o", "again.sennit"]):
        assert "has no graph" in sennit.error(*command, saved, status=3)
    assert "cannot be chained" in sennit.error("info", saved, "--then", NETWORK, status=3)
    assert "runs on the CPU" in sennit.error("run", saved, "-i", X, "--device=vulkan", status=3)
    assert "has no effect" in sennit.call("run", saved, "-i", X, "--disable", "fuse").stderr
    assert_refused(sennit, ["info", saved, "--groups", "2"], "takes no options for loading")
    assert_refused(sennit, ["info", saved, "--refuse-saved"], "machine code")


def test_explain_follows_the_shape_within_a_range(sennit):
    model = model_from_text(
        "g (float[N,8] x) => (float[N,5] y) { y = MatMul(x, w) }", {"w": random_array(8, 5)}
    )
    saved = compiled(sennit, model, "--shape", "x=16..63x8")
    [step] = sennit.json("explain", saved, "--shape", "x=41x8")["steps"]
    assert (step["result"]["shape"], step["flops"]) == ([41, 5], 2 * 41 * 8 * 5)


def test_shapes_come_in_groups_and_named_sizes_follow(sennit):
    saved = compiled(sennit, TWO_BY_TWO, "--shape", "a=2x3", "--shape", "a=5..9x4")
    assert sennit.json("info", saved)["saved"]["shapes"] == [["f32[2x3]"] * 2, ["f32[5..9x4]"] * 2]
    tall = random_array(7, 4)
    for inputs in ({"a": A, "b": B}, {"a": tall, "b": tall * 3}):
        assert_same_bits(sennit.run(saved, inputs), run_onnx_runtime(TWO_BY_TWO, inputs))
    wide = random_array(7, 5)
    assert_refused(sennit, ["run", saved, "-i", wide, "-i", wide], "f32[5..9x4]", "f32[7x5]")
    assert_refused(sennit, ["run", saved, "-i", A, "-i", tall], "not for those together")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "has open sizes"),
        (["--shape", "a=9..2x3"], "9..2 is no range"),
        (["--shape", "a=1..x3"], "expected a shape"),
        (["--shape", "a=2"], "expected f32[N x K]"),
        (["--shape", "c=2x3"], "no input 'c'"),
        (["--shape", "a=2x3", "--shape", "b=4x3"], "'difference'"),
        (["--shape", "a=2x3", "--target", "sparc"], "unknown target"),
        (["--shape", "a=2x3", "--largest-size", "0"], "largest size"),
    ],
)
def test_a_failure_leaves_the_old_file(sennit, options, cause):
    path = sennit.folder / "out" / "model.sennit"
    path.parent.mkdir()
    path.write_text("old")
    assert_refused(sennit, ["compile", TWO_BY_TWO, "-o", path, *options], cause)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_no_file_named_onnx_is_a_saved_model(sennit):
    assert_refused(sennit, ["compile", NETWORK, "-o", "model.onnx"], "may not be named .onnx")
    disguised = compiled(sennit, NETWORK).rename(sennit.folder / "model.ONNX")
    assert_refused(sennit, ["run", disguised, "-i", X], "may not be named .onnx")
    assert "may not be named" in call(RUNNER, disguised, status=2).stderr


def test_the_runner_times_and_names_what_is_wrong(sennit):
    saved = compiled(sennit, TWO_BY_TWO, "--shape", "a=1..4x3")
    shapes = ["--shape", "a=2x3", "--shape", "b=2x3"]
    report = json.loads(call(RUNNER, saved, *shapes, *QUICKLY, "--json", "--map").stdout)
    assert report["runs"] > 0
    assert report["first_result_ms"] > report["load_ms"] > 0
    assert report["median_ms"] >= report["min_ms"] > 0
    assert "f32[2x3]" in call(RUNNER, saved, *shapes).stdout
    assert "has open sizes" in call(RUNNER, saved, status=2).stderr
    assert "not for the target" in call(RUNNER, saved, "--target", "sparc", status=2).stderr
    assert "was not expected" in call(RUNNER, saved, "--frob", status=2).stderr
    assert "sennit compile" in call(RUNNER, sennit.save(NETWORK), status=3).stderr


@pytest.mark.unsanitized
def test_the_runtime_library_is_small_and_needs_only_the_c_library():
    assert LIBRARY.stat().st_size < 2e6
    dynamic = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    needed = {name.partition(".")[0] for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic)}
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc", "libm", "libpthread"}
    header = (ROOT / "include" / "sennit" / "sennit.h").read_text()
    exported = subprocess.check_output(["nm", "-Dj", "--defined-only", LIBRARY], text=True)
    assert sorted(exported.split()) == sorted(re.findall(r"SENNIT_API [^(]*?(\w+)\(", header))


def test_a_file_with_several_targets_takes_the_best_that_can_run(sennit):
    saved = compiled(sennit, NETWORK, "--target", "neon", "--target", "avx2", "--target", "avx512")
    features = set(sennit.json("devices")["devices"][0]["features"])
    usable = [
        target["name"]
        for target in sennit.json("info", saved)["saved"]["targets"]
        if features.issuperset(target["features"])
    ]
    outputs, report = run_alone(sennit, saved, {"x": X})
    assert report["target"] == usable[-1]
    assert_agrees(outputs[0], run_onnx_runtime(NETWORK, {"x": X})[0])


@pytest.mark.parametrize("target", TARGETS)
def test_format_1_runs_here_or_names_the_missing_features(sennit, target):
    saved = FOLDER / f"{target}.sennit"
    described = sennit.json("info", saved)["saved"]
    assert (described["version"], described["targets"][0]["name"]) == (1, target)
    features = sennit.json("devices")["devices"][0]["features"]
    missing = [name for name in described["targets"][0]["features"] if name not in features]
    if missing:
        assert ", ".join(missing) in sennit.error("run", saved, status=3)
        return
    for inputs in RUNS:
        assert_right(run_alone(sennit, saved, inputs)[0], inputs)
    wild = sennit.input_options(RUNS[0] | {"rows": np.array([0, 8])})
    assert_refused(sennit, ["run", saved, *wild], "but got 8")
    odd = sennit.input_options(RUNS[0] | {"x": random_array(3, 8)})
    assert_refused(sennit, ["run", saved, *odd], "node 'paired'")


@pytest.mark.unsanitized
@pytest.mark.parametrize("core", aarch64.CORES)
class TestOnArm:
    def test_format_1_runs(self, sennit, core):
        for inputs in RUNS:
            saved, runner = FOLDER / f"{core}.sennit", aarch64.runner(core)
            assert_right(run_alone(sennit, saved, inputs, runner=runner)[0], inputs)

    def test_neon_uses_the_dot_product_where_the_core_has_it(self, sennit, core):
        example = sennit.input_options(RUNS[1])
        saved = compiled(sennit, SPECIMEN, "--target", "neon", "--largest-size", 8, *example)
        outputs, report = run_alone(
            sennit, saved, RUNS[1], "--threads", 4, runner=aarch64.runner(core)
        )
        assert report["target"] == core
        assert_right(outputs, RUNS[1])
        product = model_from_text(
            "g (uint8[4,32] x) => (int32[4,16] y) { y = MatMulInteger(x, w) }",
            {"w": np.ones((32, 16), np.int8)},
        )
        code = sennit.call("explain", product, "--target", core, "--dump", "assembly").stdout
        assert ("sdot" in code) == (core == "neon-dotprod")

    def test_a_network_runs_on_several_threads(self, sennit, core):
        """With Winograd's method, a strided and a depthwise layer, a pool and a resize."""
        model = model_from_text(
            """g (float[1,16,H,W] x) => (float[1,48,H,W] y) {
                a = Conv<pads = [1,1,1,1]>(x, dense)  gate = Sigmoid(a)  b = Mul(a, gate)
                c = Conv<pads = [1,1,1,1], strides = [2,2], group = 32>(b, depthwise)
                d = MaxPool<kernel_shape = [3,3], pads = [1,1,1,1]>(c)
                e = Resize(d, , twice)  y = Concat<axis = 1>(e, x) }""",
            {
                "dense": random_array(32, 16, 3, 3) / 8,
                "depthwise": random_array(32, 1, 3, 3),
                "twice": np.array([1, 1, 2, 2], np.float32),
            },
        )
        saved = compiled(sennit, model, "--target", core, "--shape", "x=1x16x20..30x20..30")
        inputs = {"x": random_array(1, 16, 26, 22)}
        [y], _ = run_alone(sennit, saved, inputs, "--threads", 3, runner=aarch64.runner(core))
        assert_agrees(y, run_onnx_runtime(model, inputs)[0])

    def test_a_core_refuses_code_that_it_cannot_run(self, core):
        lacking = {"avx2": "avx2"} | ({"neon-dotprod": "dotprod"} if core == "neon" else {})
        for target, feature in lacking.items():
            message = call(aarch64.runner(core), FOLDER / f"{target}.sennit", status=3).stderr
            assert f"it lacks {feature}" in message

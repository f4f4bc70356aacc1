"""Sennit as an execution provider inside the real ONNX Runtime."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from package_harness import convolution, run_script

import sennit.ort
from harness import assert_agrees, model_from_text, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import ints
from tests.robustness.random_layers import grow

NAME = "SennitExecutionProvider"


@pytest.fixture(scope="module")
def devices():
    onnxruntime.register_execution_provider_library("sennit", sennit.ort.provider_library())
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]


@pytest.fixture
def open_session(devices, tmp_path):
    def make(model):
        options = onnxruntime.SessionOptions()
        options.add_provider_for_devices(devices, {})
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, enable_fallback=False
        )

    return make


def steps_of(session):
    """The operators that ONNX Runtime has run, with "Sennit" for each of its subgraphs."""
    events = json.loads(Path(session.end_profiling()).read_text())
    ran = {each["name"]: each["args"] for each in events if "provider" in each.get("args", {})}
    return sorted(
        "Sennit" if step["provider"] == NAME else step["op_name"] for step in ran.values()
    )


def check(session, model, *feeds):
    for inputs in feeds:
        for actual, expected in zip(
            session.run(None, inputs), run_onnx_runtime(model, inputs), strict=True
        ):
            assert_agrees(actual, expected)
    return steps_of(session)


def with_domain(model, domain, version=1):
    model.opset_import.append(helper.make_opsetid(domain, version))
    return model


def classifier():
    """Two networks, with operators between them that Sennit lacks."""
    graph = """g (float[N,8] x) => (float[N,4] y) {
        h = MatMul(x, w)
        r = Relu(h)
        n = ai.onnx.ml.Normalizer <norm = "L2"> (r)
        best = ArgMax <axis = 1> (n)
        word = Cast <to = 8> (best)
        back = Cast <to = 1> (word)
        s = Add(n, h)
        y = Mul(s, back)
    }"""
    return with_domain(model_from_text(graph, {"w": normal(8, 4)}), "ai.onnx.ml")


def test_a_network_is_one_subgraph_for_every_size(open_session):
    model = convolution()
    feeds = [{"x": normal(*shape)} for shape in [(1, 3, 8, 8), (2, 3, 20, 9), (0, 3, 4, 4)]]
    assert check(open_session(model), model, *feeds) == ["Sennit"]


def test_onnx_runtime_keeps_what_sennit_lacks(open_session):
    model = classifier()
    steps = check(open_session(model), model, {"x": normal(5, 8)})
    assert steps == ["Cast", "Cast", "Normalizer", "Sennit", "Sennit", "Sennit"]


def test_a_node_that_is_refused_for_its_attributes_is_left(open_session):
    graph = "g (float[N,4] x) => (float[N,4] y) { r = Relu(x)  y = Dropout(r, ratio, trains) }"
    session = open_session(model_from_text(graph, {"ratio": np.float32(0.5), "trains": True}))
    assert set(session.run(None, {"x": np.ones((50, 4), "f4")})[0].flat) == {0, 2}
    assert steps_of(session) == ["Dropout", "Sennit"]


@pytest.mark.parametrize(
    ("inner", "steps"),
    [
        ("t = Neg(a)", ["Sennit"]),
        ('t = ai.onnx.ml.Normalizer <norm = "L1"> (a)', ["Loop", "Normalizer", "Sennit", "Sennit"]),
    ],
)
def test_loops_are_taken_whole_or_in_parts(open_session, inner, steps):
    graph = f"""g (float[2,4] x, int64 n) => (float[2,4] y) {{
        outer = Relu(x)
        y = Loop(n, , x) <body = b (int64 i, bool c, float[2,4] s) => (bool c, float[2,4] t) {{
            p = MatMul(s, w)  a = Add(p, outer)  {inner} }}>
    }}"""
    model = with_domain(model_from_text(graph, {"w": normal(4, 4)}), "ai.onnx.ml")
    assert check(open_session(model), model, {"x": normal(2, 4), "n": np.array(3)}) == steps


def test_sizes_from_the_data_and_inputs_with_defaults(open_session):
    graph = "g (float[N] x, float[1] k) => (int64[1,M] y) { c = Greater(x, k)  y = NonZero(c) }"
    model = model_from_text(graph, {"k": np.zeros(1, "f4")})
    feeds = {"x": normal(30)}, {"x": normal(30), "k": np.full(1, 9, "f4")}
    assert check(open_session(model), model, *feeds) == ["Sennit"]


@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.INT2])
def test_weights_of_few_bits(open_session, element):
    graph = """g (float[2,32] x) => (float[2,16] y) {
        w = DequantizeLinear(q, s)  y = MatMul(x, w)
    }"""
    model = model_from_text(graph, {"s": np.float32(0.5)}, opset=25)
    codes = np.arange(32 * 16) * 7 % 11 % 4 - 2
    model.graph.initializer.append(helper.make_tensor("q", element, [32, 16], codes))
    session, x = open_session(model), normal(2, 32)
    assert_agrees(session.run(None, {"x": x})[0], x @ codes.reshape(32, 16).astype("f4") / 2)
    assert steps_of(session) == ["Sennit"]


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(open_session, seed):
    graph = grow(seed)
    model, values = graph.finish()
    session = open_session(model)
    for value, result in zip(values, session.run(None, {"x": graph.input.array}), strict=True):
        assert value.agrees_with(result)
    assert "Sennit" in steps_of(session)


def test_an_error_is_a_status_and_the_session_goes_on(open_session):
    model = model_from_text(
        "g (int64[N] i) => (float[N,2] y) { y = Gather(w, i) }", {"w": normal(5, 2)}
    )
    session = open_session(model)
    with pytest.raises(Exception, match="expected indices from -5 to 4"):
        session.run(None, {"i": ints(1, 7)})
    assert check(session, model, {"i": ints(1, 4)}) == ["Sennit"]


def test_concurrent_runs(open_session):
    model = convolution()
    session = open_session(model)
    feeds = [{"x": normal(1, 3, 20 + i % 7, 30, seed=i)} for i in range(64)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda inputs: session.run(None, inputs)[0], feeds))
    for inputs, result in zip(feeds, results, strict=True):
        assert_agrees(result, run_onnx_runtime(model, inputs)[0])


@pytest.mark.parametrize("threads", [1, 2])
def test_it_runs_on_the_threads_of_the_session(tmp_path, threads):
    onnx.save(convolution(), tmp_path / "model.onnx")
    script = """
        import os, sys, numpy, onnxruntime, sennit.ort
        onnxruntime.register_execution_provider_library("sennit", sennit.ort.provider_library())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(sys.argv[2])
        options.add_provider_for_devices(onnxruntime.get_ep_devices()[-1:], {})
        before = len(os.listdir("/proc/self/task"))
        session = onnxruntime.InferenceSession(sys.argv[1], options)
        session.run(None, {"x": numpy.ones((1, 3, 200, 200), "f4")})
        print(session.get_providers()[0], len(os.listdir("/proc/self/task")) - before)
    """
    assert run_script(script, tmp_path / "model.onnx", threads).split() == [NAME, str(threads - 1)]


@pytest.mark.parametrize("make", [convolution, classifier])
def test_from_a_program_in_cxx(tmp_path, make):
    onnx.save(make(), tmp_path / "model.onnx")
    library = Path(sennit.ort.provider_library()).resolve()
    program = library.parents[1] / "bin" / "provider_example"
    lines = subprocess.check_output(
        [program, library, tmp_path / "model.onnx", "9", "40"], text=True
    )
    assert [float(line.split()[0]) < 1e-5 for line in lines.splitlines()] == [True, True]

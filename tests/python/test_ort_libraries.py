"""`sennit.ort` as libraries use it: odd options, subpackages, and models that Sennit refuses."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from package_harness import convolution, finish, run_script, start_python

import sennit.ort
from harness import model_from_text, random_array
from onnx_cases import floats

X = {"x": random_array(2, 3)}
RECTIFIER = "g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }"


@pytest.fixture(params=[sennit.ort, onnxruntime], ids=["Sennit", "ONNX Runtime"])
def runtime(request):
    """The same test must pass on both."""
    return request.param


def shapes(ends):
    return [end.shape for end in ends]


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_what_callers_get_away_with(runtime):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = -1
    arena = runtime.OrtMemoryInfo(
        "Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT
    )
    runtime.create_and_register_allocator(arena, runtime.OrtArenaCfg(0, -1, -1, -1))
    content = model_from_text(RECTIFIER).SerializeToString()
    session = runtime.InferenceSession(content, options, providers="CPUExecutionProvider")
    np.testing.assert_array_equal(
        session.run(None, X | {"unknown": None})[0], np.maximum(X["x"], 0)
    )


@pytest.mark.parametrize(("way", "key"), [("name", "N"), ("denotation", "data_batch")])
def test_an_override_fixes_a_size(runtime, way, key):
    model = model_from_text(RECTIFIER)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options = runtime.SessionOptions()
    getattr(options, f"add_free_dimension_override_by_{way}")(key, 4)
    session = runtime.InferenceSession(model.SerializeToString(), options)
    assert shapes(session.get_inputs() + session.get_outputs()) == [[4, 3], [4, 3]]
    assert session.run(None, {"x": random_array(4, 3)})[0].shape == (4, 3)
    with pytest.raises(Exception, match="4") as raised:
        session.run(None, X)
    assert raised.type.__name__ == "InvalidArgument"


def test_the_shapes_of_outputs_are_inferred(runtime):
    graph = """g (float[N,3] x) => (float[] y, float[A,?] z, float[?,?] w) {
        y = Relu(x)  z = Transpose(x)  w = Concat <axis = 0> (x, x) }"""
    session = runtime.InferenceSession(model_from_text(graph).SerializeToString())
    assert shapes(session.get_outputs()) == [["N", 3], [3, "N"], [None, 3]]


def test_initializers_can_be_overridden(runtime):
    model = model_from_text(
        "g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }", {"k": floats(1, 1)}
    )
    session = runtime.InferenceSession(model.SerializeToString())
    assert [(end.name, end.shape) for end in session.get_overridable_initializers()] == [("k", [2])]
    for given, expected in [(None, [2, 3]), (floats(10, 20), [11, 22])]:
        assert session.run(None, {"x": floats(1, 2), "k": given})[0].tolist() == expected


@pytest.mark.parametrize("way", ["working folder", "named folder", "memory"])
def test_a_model_in_bytes_finds_its_external_data(runtime, way, tmp_path, monkeypatch):
    weights = random_array(100, 1, 3)
    model = model_from_text(
        "g (float[N,3] x) => (float[100,N,3] y) { y = Add(x, k) }", {"k": weights}
    )
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    options, data = runtime.SessionOptions(), (tmp_path / "w").read_bytes()
    if way == "working folder":
        monkeypatch.chdir(tmp_path)
    elif way == "named folder":
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(tmp_path)
        )
    else:
        options.add_external_initializers_from_files_in_memory(["w"], [data], [len(data)])
    session = runtime.InferenceSession((tmp_path / "m.onnx").read_bytes(), options)
    np.testing.assert_array_equal(session.run(None, X)[0], X["x"] + weights)


def classical_model():
    model = model_from_text("g (float[N,3] x) => (float[N,3] y) { y = ai.onnx.ml.Binarizer(x) }")
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    return model, X


def text_model():
    model = model_from_text("g (string[N] x) => (string[N] y) { y = StringConcat(x, x) }", opset=20)
    return model, {"x": np.array(["a", "b"], object)}


def model_refused_at_its_first_run():
    graph = """g (float[N] x) => (float[N] y) {
        ratio = Constant <value = float {1e-9}> ()
        is_training = Constant <value = bool {1}> ()
        y = Dropout(x, ratio, is_training)
    }"""
    return model_from_text(graph), {"x": np.ones(3, np.float32)}


@pytest.mark.parametrize("make", [classical_model, text_model, model_refused_at_its_first_run])
def test_a_refused_model_goes_to_onnx_runtime_with_one_warning(make, monkeypatch):
    model, inputs = make()
    content = model.SerializeToString()

    def run_twice():
        session = sennit.ort.InferenceSession(content)
        return session, [session.run(None, inputs)[0] for _ in range(2)]

    with pytest.raises(NotImplementedError):
        run_twice()
    monkeypatch.delenv("SENNIT_ORT_FALLBACK")
    with pytest.warns(RuntimeWarning, match="ONNX Runtime runs this model") as warned:
        session, results = run_twice()
    assert len(warned) == 1
    np.testing.assert_array_equal(
        results[1], onnxruntime.InferenceSession(content).run(None, inputs)[0]
    )
    with pytest.raises(sennit.ort.InvalidArgument):
        session.run(["unknown"], inputs)


def test_options_that_only_onnx_runtime_heeds_send_the_model_there(monkeypatch):
    monkeypatch.delenv("SENNIT_ORT_FALLBACK")
    model = model_from_text("g (float[2] x) => (float[2] y) { y = Add(x, k) }", {"k": floats(1, 1)})
    options = sennit.ort.SessionOptions()
    options.add_initializer("k", sennit.ort.OrtValue.ortvalue_from_numpy(floats(5, 6)))
    with pytest.warns(RuntimeWarning, match="add_initializer"):
        session = sennit.ort.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_cpu_input("x", floats(1, 2))
    result = np.zeros(2, np.float32)
    binding.bind_ortvalue_output("y", sennit.ort.OrtValue.ortvalue_from_numpy(result))
    session.run_with_iobinding(binding)
    assert result.tolist() == [6, 8]


def test_the_quantizer_works_after_install(tmp_path):
    graph = "g (float[N,64] x) => (float[N,8] y) { y = MatMul(x, w) }"
    onnx.save(model_from_text(graph, {"w": random_array(64, 8)}), tmp_path / "m.onnx")
    script = f"""
        import os, numpy as np, sennit.ort
        sennit.ort.install()
        import onnxruntime
        from onnxruntime.capi._pybind_state import quantize_matmul_4bits
        from onnxruntime.quantization import quantize_dynamic
        os.chdir({str(tmp_path)!r})
        quantize_dynamic("m.onnx", "q.onnx")
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = "o.onnx"
        session = onnxruntime.InferenceSession("q.onnx", options)
        assert onnxruntime.SparseTensor and os.path.exists("o.onnx")
        import onnxruntime as again
        print(again.__name__, session.run(None, {{"x": np.ones((1, 64), "f4")}})[0].shape)
    """
    assert run_script(script) == "sennit.ort (1, 8)\n"


def test_a_script_and_its_children_run_on_sennit(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import onnxruntime, subprocess, sys\n"
        "print(onnxruntime.__name__, sys.argv[1:], flush=True)\n"
        "if sys.argv[1:]: subprocess.run([sys.executable, __file__], check=True)\n"
    )
    printed = finish(start_python("-m", "sennit.ort", script, "--a", "b"))
    assert printed == "sennit.ort ['--a', 'b']\nsennit.ort []\n"


def test_variables_give_the_defaults_of_options(monkeypatch):
    monkeypatch.setenv("SENNIT_PRECISION", "f16")
    with pytest.warns(RuntimeWarning, match="no f16 arithmetic"):
        sennit.compile(convolution())
    monkeypatch.setenv("SENNIT_PRECISION", "f8")
    with pytest.raises(sennit.InvalidError, match="SENNIT_PRECISION"):
        sennit.compile(convolution())
    monkeypatch.setenv("SENNIT_PRECISION", "")
    monkeypatch.setenv("SENNIT_DEVICE", "abacus")
    with pytest.raises(sennit.InvalidError, match="abacus"):
        sennit.compile(convolution())
    assert sennit.compile(convolution(), "cpu").threads > 0

"""`sennit.ort` beside ONNX Runtime, and `sennit.backend`."""

import pickle
import queue
import threading

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from package_harness import convolution, run_script

import sennit.backend
import sennit.ort
from harness import assert_agrees, model_from_text, random_array

X = random_array(1, 3, 8, 8)
METADATA = ("producer_name", "domain", "description", "graph_name", "graph_description", "version")


def sessions(model):
    return [each.InferenceSession(model.SerializeToString()) for each in (sennit.ort, onnxruntime)]


@pytest.fixture(scope="module")
def session():
    return sessions(convolution())[0]


def on_both(action, model=None):
    ours, theirs = sessions(model or convolution())
    for a, b in zip(action(sennit.ort, ours), action(onnxruntime, theirs), strict=True):
        assert_agrees(a, b)


def test_signatures_are_those_of_onnx_runtime():
    types = "float double float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
    shapes = ["[2,N]", "[?,3]", ""]
    declared = [f"{name}{shapes[i % 3]} NAME{i}" for i, name in enumerate(types.split())]
    body = " ".join(f"y{i} = Identity(x{i})" for i in range(len(declared)))
    inputs, outputs = (", ".join(declared).replace("NAME", name) for name in "xy")
    ours, theirs = (
        [
            (each.name, each.type, each.shape)
            for each in session.get_inputs() + session.get_outputs()
        ]
        for session in sessions(model_from_text(f"g ({inputs}) => ({outputs}) {{ {body} }}"))
    )
    assert ours == theirs


@pytest.mark.parametrize("is_filled", [False, True])
def test_metadata_is_that_of_onnx_runtime(is_filled):
    model = convolution()
    if is_filled:
        model.producer_name, model.domain, model.doc_string = "é", "org.x", "long" * 100
        model.model_version, model.graph.doc_string = 300, "about"
        helper.set_model_props(model, {"names": "{0: 'cat'}"})
    ours, theirs = (session.get_modelmeta() for session in sessions(model))
    for name in (*METADATA, "custom_metadata_map"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_options_have_the_defaults_of_onnx_runtime():
    for name in ("SessionOptions", "RunOptions"):
        ours, theirs = getattr(sennit.ort, name)(), getattr(onnxruntime, name)()
        for field in dir(theirs):
            value = getattr(theirs, field)
            if not field.startswith("_") and not callable(value):
                assert getattr(ours, field) == getattr(value, "value", value), field


@pytest.mark.parametrize("names", [None, [], ["negated"], ["negated", "y"]])
def test_run_gives_the_outputs_asked_for(names):
    on_both(lambda _, session: session.run(names, {"x": X}))


def test_ort_values():
    def run(module, session):
        value = module.OrtValue.ortvalue_from_numpy(np.zeros_like(X))
        value.update_inplace(X)
        (y,) = session.run_with_ort_values(["y"], {"x": value})
        assert (y.shape(), y.data_type(), y.device_name()) == ([1, 8, 8, 8], "tensor(float)", "cpu")
        return [y.numpy(), *session.run(None, {"x": value})]

    on_both(run)


def test_io_binding_reads_and_writes_the_callers_memory():
    def run(_, session):
        x, negated = np.zeros_like(X), np.zeros_like(X)
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_output(
            "negated", "cpu", 0, onnx.TensorProto.FLOAT, x.shape, negated.ctypes.data
        )
        binding.bind_output("y")
        x[...] = X
        session.run_with_iobinding(binding)
        return [negated, *binding.copy_outputs_to_cpu(), binding.get_outputs()[1].numpy().copy()]

    on_both(run)


def test_a_state_may_be_bound_as_input_and_output(session):
    state = sennit.ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("negated", state)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(state.numpy(), -X)


def test_run_async_reports_results_and_errors(session):
    calls = queue.Queue()
    session.run_async(["negated"], {"x": X}, lambda *given: calls.put(given), "mine")
    (negated,), data, error = calls.get(timeout=300)
    assert (negated.tolist(), data, error) == ((-X).tolist(), "mine", "")
    session.run_async(None, {"x": X[0]}, lambda *given: calls.put(given), None)
    assert "expected f32" in calls.get(timeout=300)[2]


def test_terminate_stops_runs_until_it_is_cleared(session):
    options = sennit.ort.RunOptions()
    threading.Timer(0.01, setattr, (options, "terminate", True)).start()

    def run_for_ever():
        while True:
            session.run(None, {"x": X}, options)

    with pytest.raises(sennit.ort.Fail, match="terminate flag"):
        run_for_ever()
    options.terminate = False
    np.testing.assert_array_equal(session.run(["negated"], {"x": X}, options)[0], -X)


@pytest.mark.parametrize(
    "action",
    [
        lambda module, _: module.InferenceSession("missing.onnx"),
        lambda module, _: module.InferenceSession(b"\x08\x07\x3a\xff"),
        lambda module, _: module.InferenceSession(3),
        lambda _, session: session.run(["z"], {"x": X}),
        lambda _, session: session.run(None, {"x": X, "z": X}),
        lambda _, session: session.run(None, {"x": X[0]}),
        lambda _, session: session.run(None, {"x": X.astype("f8")}),
        lambda _, session: session.run(None, {}),
    ],
)
def test_exceptions_are_of_the_classes_that_callers_catch(action):
    classes = []
    for module, session in zip((sennit.ort, onnxruntime), sessions(convolution()), strict=True):
        with pytest.raises(Exception, match=r"\w") as raised:
            action(module, session)
        classes.append([each.__name__ for each in raised.type.__mro__])
    assert classes[1][0] in classes[0]


def test_session_options_reach_the_compiler_and_survive_pickle():
    options = sennit.ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_free_dimension_override_by_name("N", 1)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = sennit.ort.InferenceSession(
            convolution().SerializeToString(), options, [("CUDAExecutionProvider", {})]
        )
    session = pickle.loads(pickle.dumps(session))
    assert session._engine.compiled.threads == 1
    assert session.get_inputs()[0].shape == [1, 3, "H", "W"]
    assert session.get_providers() == sennit.ort.get_available_providers()


def test_a_session_keeps_its_weights_when_the_file_is_overwritten(tmp_path):
    def save(factor, **options):
        graph = "g (float[N,64] x) => (float[N,64] y) { y = MatMul(x, w) }"
        model = model_from_text(graph, {"w": factor * np.eye(64, dtype="f4")})
        model.model_version = factor
        onnx.save(model, tmp_path / "model.onnx", **options)
        return sennit.ort.InferenceSession(tmp_path / "model.onnx")

    made = [save(1), save(2), save(3, save_as_external_data=True)]
    x = np.ones((1, 64), np.float32)
    assert [session.run(None, {"x": x})[0][0, 0] for session in made] == [1, 2, 3]
    assert [session.get_modelmeta().version for session in made] == [1, 2, 3]


def test_install_stands_in_for_the_module_and_its_distribution():
    script = """
        import importlib.metadata, importlib.util, sennit.ort
        sennit.ort.install()
        sennit.ort.install()
        import onnxruntime
        from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, NotImplemented
        assert onnxruntime is sennit.ort and importlib.util.find_spec("onnxruntime")
        assert onnxruntime.capi._pybind_state.InvalidArgument is InvalidArgument
        assert importlib.metadata.version("numpy")
        print(importlib.metadata.metadata("onnxruntime")["Summary"])
    """
    assert run_script(script) == "sennit.ort\n"


def test_the_backend_runs_models_and_nodes():
    outputs = sennit.backend.prepare(convolution()).run(X)
    np.testing.assert_array_equal(outputs["negated"], -X)
    assert outputs[1] is outputs.negated
    (y,) = sennit.backend.run_node(helper.make_node("Sub", ["a", "b"], ["y"]), [X, X[0, 0]])
    np.testing.assert_array_equal(y, X - X[0, 0])
    unheard = model_from_text("g (float x) => (float y) { y = Unheard(x) }")
    assert sennit.backend.is_compatible(convolution())
    assert not sennit.backend.is_compatible(unheard)
    assert not sennit.backend.supports_device("CUDA")

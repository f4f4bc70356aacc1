"""One plan serves many shapes, and gives what a plan for each of them would."""

import os
import random
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case.node import collect_testcases
from package_harness import convolution

import sennit
from harness import model_from_text, random_array, run_onnx_runtime
from tests.conformance.onnx_export import as_array, is_wanted
from tests.robustness.random_layers import grow


def outcome(model, inputs):
    """The outputs, or else the message."""
    try:
        return list(model.run(inputs).values())
    except (sennit.InvalidError, sennit.UnsupportedError) as error:
        return str(error)


def assert_alike(actual, expected):
    if isinstance(expected, str) or isinstance(actual, str):
        assert actual == expected
        return
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        largest = np.max(np.abs(wanted.astype(float)), initial=1, where=np.isfinite(wanted))
        np.testing.assert_allclose(got.astype(float), wanted.astype(float), 0, 1e-3 * largest)


#: The second has a CPU's kernels, and the third a GPU's.
DEVICES = [("cpu", []), ("vulkan", []), ("vulkan", ["cpu-tiles"])]


@pytest.mark.parametrize("seed", range(36))
def test_random_graphs_give_the_results_and_the_messages_of_fixed_plans(seed):
    device, disabled = DEVICES[0 if seed < 30 else 1 + seed % 2]
    graph = grow(seed)
    model, values = graph.finish()
    model.graph.input[0].type.tensor_type.ClearField("shape")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    shared = sennit.compile(model, device, threads=1, disable=disabled)
    fixed = sennit.compile(model, threads=1, disable=["open-sizes"])
    choose = random.Random(seed)
    for _ in range(3):
        shape = list(graph.input.shape)
        axis = choose.choice([0, 1, 2, 2, 3, 3])
        shape[axis] = choose.choice([0, 1, shape[axis] + 1, shape[axis] + 4, shape[1]])
        inputs = {"x": np.resize(graph.input.array, shape)}
        assert_alike(outcome(shared, inputs), outcome(fixed, inputs))
    for value, result in zip(values, outcome(shared, {"x": graph.input.array}), strict=True):
        assert value.agrees_with(result)


def with_open_axes(model):
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    for end in [*opened.graph.input, *opened.graph.output]:
        for dimension in end.type.tensor_type.shape.dim:
            dimension.Clear()
    return opened


def stretched(arrays, extent):
    """With one more position on each axis of that extent."""
    return [
        np.pad(array, [(0, int(size == extent)) for size in array.shape], "edge")
        if array.ndim and array.size
        else array
        for array in arrays
    ]


@pytest.mark.parametrize(("device", "disabled"), DEVICES)
def test_node_tests_with_open_axes_give_the_results_and_the_messages_of_fixed_plans(
    device, disabled
):
    """SENNIT_TEST_CASES chooses more of them."""
    with warnings.catch_warnings(action="ignore"):
        tests = [test for test in collect_testcases() if is_wanted(test.model)]
    tests = [test for test in tests if "bernoulli" not in test.name]
    choose = random.Random(len(disabled))
    usual = 120 if device == "cpu" else 25
    count = min(len(tests), int(os.environ.get("SENNIT_TEST_CASES", usual)))
    # A loop whose rounds are an open size, and sizes that guards make constant.
    always = ("test_scan9_sum", "test_gru_reverse", "test_affine_grid_2d_expanded")
    differing = []
    for test in [test for test in tests if test.name in always] + choose.sample(tests, count):
        model = with_open_axes(test.model)
        try:
            shared = sennit.compile(model, device, threads=1, disable=disabled)
        except sennit.UnsupportedError:
            continue
        fixed = sennit.compile(model, threads=1, disable=["open-sizes"])
        given = [as_array(value) for value in test.data_sets[0][0]]
        extent = choose.choice([size for array in given for size in array.shape] or [0])
        for arrays in (given, stretched(given, extent)):
            inputs = {end.name: array for end, array in zip(model.graph.input, arrays, strict=True)}
            try:
                assert_alike(outcome(shared, inputs), outcome(fixed, inputs))
            except (AssertionError, sennit.InternalError) as error:
                differing.append(f"{test.name}: {error}")
    assert differing == []


#: Each with its weights, and its inputs for a length.
MODELS = {
    "positions and a mask": (
        """g (float[1,T,8] x) => (float[1,T,8] y) {
            zero = Constant <value_int = 0> ()
            one = Constant <value_int = 1> ()
            last = Constant <value_ints = [1]> ()
            shape = Shape(x)
            length = Gather(shape, one)
            positions = Range(zero, length, one)
            placed = Gather(table, positions)
            h = Add(x, placed)
            turned = Transpose <perm = [0, 2, 1]> (h)
            scores = MatMul(h, turned)
            rows = Unsqueeze(positions, last)
            is_past = LessOrEqual(positions, rows)
            never = Constant <value_float = -1e30> ()
            masked = Where(is_past, scores, never)
            shares = Softmax(masked)
            y = MatMul(shares, h)
        }""",
        {"table": random_array(64, 8)},
        lambda n: {"x": random_array(1, n, 8)},
    ),
    "a slice at an offset": (
        """g (float[99,4] x, int64[1] start, int64[1] end) => (float[N,4] y) {
            part = Slice(x, start, end)
            y = Tanh(part)
        }""",
        {},
        lambda n: {"x": random_array(99, 4), "start": np.array([n]), "end": np.array([2 * n + 1])},
    ),
    "a count from the data": (
        """g (float[99] x) => (int64[1,N] y) {
            found = NonZero(x)
            y = Add(found, found)
        }""",
        {},
        lambda n: {"x": (np.arange(99) < n).astype(np.float32)},
    ),
    "a recurrent layer": (
        """g (float[T,1,5] x) => (float[T,2,1,16] y) {
            y = LSTM <hidden_size = 16, direction = "bidirectional"> (x, w, r)
        }""",
        {"w": random_array(2, 64, 5), "r": random_array(2, 64, 16) / 4},
        lambda n: {"x": random_array(n, 1, 5)},
    ),
    "a loop whose state grows": (
        """g (float[2,3] x, int64 rounds) => (float[N,3] y) {
            y = Loop(rounds, , x) <body = b (int64 i, bool go, float[A,3] state)
                                              => (bool again, float[B,3] next) {
                again = Identity(go)
                turned = Sin(state)
                sum = ReduceMax <axes = [0]> (turned)
                next = Concat <axis = 0> (state, sum)
            }>
        }""",
        {},
        lambda n: {"x": random_array(2, 3), "rounds": np.array(n)},
    ),
    "a resized picture": (
        """g (float[1,2,8,W] x) => (float[1,2,A,B] y) {
            scales = Constant <value_floats = [1.0, 1.0, 1.5, 1.5]> ()
            large = Resize <mode = "linear"> (x, , scales)
            y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (large)
        }""",
        {},
        lambda n: {"x": random_array(1, 2, 8, 2 * n)},
    ),
}


@pytest.mark.parametrize(("device", "disabled"), DEVICES)
@pytest.mark.parametrize("name", MODELS)
def test_few_plans_and_kernels_serve_all_lengths(name, device, disabled):
    text, weights, inputs_for = MODELS[name]
    model = model_from_text(text, weights, opset=17)
    compiled = sennit.compile(model, device, disable=disabled)
    oracle = onnxruntime.InferenceSession(model.SerializeToString())
    kernels = []
    for length in range(17, 48):
        inputs = inputs_for(length)
        np.testing.assert_allclose(compiled.run(inputs)["y"], oracle.run(None, inputs)[0], 0, 1e-4)
        kernels.append(compiled.statistics.kernels_compiled + compiled.statistics.kernels_loaded)
    assert compiled.statistics.plans <= 6
    assert len(set(kernels)) <= 3


def test_the_bits_do_not_depend_on_earlier_shapes():
    graph = """g (float[1,64,H,W] x) => (float[1,64,H,W] y) {
        c = Conv <pads = [1, 1, 1, 1]> (x, w)
        y = Softmax(c)
    }"""
    model = model_from_text(graph, {"w": random_array(64, 64, 3, 3) / 24})
    images = [random_array(1, 64, *size) for size in [(2, 3), (5, 15), (16, 4), (63, 17), (20, 33)]]
    forwards, backwards = sennit.compile(model), sennit.compile(model)
    results = [forwards.run({"x": image})["y"] for image in images]
    for image, result in reversed(list(zip(images, results, strict=True))):
        np.testing.assert_array_equal(backwards.run({"x": image})["y"], result)


def test_an_index_out_of_range_is_told_with_the_size_of_its_own_run():
    graph = "g (float[N] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }"
    shared = sennit.compile(model_from_text(graph))
    fixed = sennit.compile(model_from_text(graph), disable=["open-sizes"])
    for size in (20, 23):
        inputs = {"x": random_array(size), "i": np.array([40])}
        assert str(size) in outcome(shared, inputs)
        assert outcome(shared, inputs) == outcome(fixed, inputs)
    assert shared.statistics.plans == 1


def test_explain_shows_open_sizes_and_guards():
    explanation = sennit.compile(convolution()).explain({"x": (1, 3, 20, 70)})
    assert explanation.open_sizes == (
        sennit.OpenSize("x.shape[2]", 20, ""),
        sennit.OpenSize("x.shape[3]", 70, ""),
    )
    assert "16 <= x.shape[2] <= 63" in explanation.guards


def test_explain_names_the_node_that_pinned_a_size():
    graph = "g (float[1,N,1] x) => (float[1,N,2] y) { y = DFT(x) }"
    model = model_from_text(graph, opset=17)
    model.graph.node[0].name = "spectrum"
    (size,) = sennit.compile(model).explain({"x": (1, 12, 1)}).open_sizes
    assert "spectrum" in size.pinned_by


@pytest.mark.parametrize("stride", [1, 2])
def test_an_inverted_residual_block_serves_any_size(stride):
    graph = f"""g (float[N,3,H,W] x) => (float[N,40,A,B] y) {{
        wide = Conv(x, w)
        active = Relu(wide)
        y = Conv <group = 40, pads = [1, 1, 1, 1], strides = [{stride}, {stride}]> (active, f)
    }}"""
    model = model_from_text(graph, {"w": random_array(40, 3, 1, 1), "f": random_array(40, 1, 3, 3)})
    compiled = sennit.compile(model)
    sizes = [(1, 20, 20), (1, 41, 63), (1, 63, 17), (2, 9, 300), (2, 14, 1000), (3, 2, 3)]
    for images, rows, columns in sizes:
        inputs = {"x": random_array(images, 3, rows, columns)}
        assert_alike(outcome(compiled, inputs), run_onnx_runtime(model, inputs))

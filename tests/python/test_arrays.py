"""What `run` takes and gives."""

import gc
import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper
from package_harness import convolution

import sennit
from bench.tosa.graph import Graph
from harness import assert_agrees, model_from_nodes, random_array, run_onnx_runtime


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.fixture(scope="module")
def model():
    return sennit.compile(convolution())


def one_node(op, x, **attributes):
    node = helper.make_node(op, ["x"], ["y"], **attributes)
    return sennit.compile(model_from_nodes([node], {"x": x}, ["y"], opset=21))


def test_outputs_agree_with_onnx_runtime_for_each_shape(model):
    for shape in [(1, 3, 8, 8), (2, 3, 5, 9)]:
        x = random_array(*shape)
        outputs = model.run({"x": x})
        assert list(outputs) == ["y", "negated"]
        expected = run_onnx_runtime(convolution(), {"x": x})
        for actual, wanted in zip(outputs.values(), expected, strict=True):
            assert_agrees(actual, wanted)


def test_results_belong_to_the_caller():
    x = random_array(4)
    identity = one_node("Identity", x)
    first = identity.run({"x": x})["y"]
    second = identity.run({"x": -x})["y"]
    del identity
    gc.collect()
    assert not np.shares_memory(first, x)
    np.testing.assert_array_equal(first, x)
    first += second
    assert not first.any()


@pytest.mark.parametrize(
    "dtype",
    [
        *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
        *("float16", "float32", "float64", ml_dtypes.bfloat16),
    ],
)
def test_every_element_type_passes_both_ways(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    transpose = one_node("Transpose", x)
    assert transpose.inputs[0].dtype == x.dtype
    y, target = transpose.run({"x": x})["y"], np.zeros((3, 2), dtype)
    transpose.run({"x": x}, out={"y": target})
    assert y.dtype == x.dtype
    assert y.tobytes() == target.tobytes() == x.T.tobytes()


def test_bfloat16_is_read_as_numbers():
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    assert one_node("Cast", x, to=onnx.TensorProto.FLOAT).run({"x": x})["y"].tolist() == [1.5, -3]


@pytest.mark.parametrize(
    ("element", "dtype"), [("FP8E4M3", ml_dtypes.float8_e4m3fn), ("FP8E5M2", ml_dtypes.float8_e5m2)]
)
def test_floats_of_eight_bits(element, dtype):
    graph = Graph()
    wide = graph.apply("CAST", [graph.input([2], element)], element="FP32")
    narrow = graph.apply("CAST", [graph.apply("ABS", [wide])], element=element)
    model = sennit.compile(graph.serialize([wide, narrow]))
    numbers, sizes = model.run({model.inputs[0].name: np.array([1.5, -3], dtype)}).values()
    assert (numbers.tolist(), sizes.tolist(), sizes.dtype) == ([1.5, -3], [1.5, 3], dtype)


def in_records(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", "f4")])
    records["value"] = x
    return records["value"]


@pytest.mark.parametrize(
    "disguise",
    [
        OnlyDLPack,
        memoryview,
        np.ndarray.tolist,
        in_records,
        lambda x: x.astype(">f4"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), "f4", offset=1).reshape(x.shape),
        lambda x: OnlyDLPack(np.asfortranarray(x)),
    ],
)
def test_other_kinds_of_array(model, disguise):
    x = random_array(1, 3, 8, 8)
    np.testing.assert_array_equal(model.run({"x": disguise(x)})["negated"], -x)


def test_scalars_and_empty_arrays():
    scalar = one_node("Neg", np.zeros((), np.int64))
    for value in (3, np.int64(3), np.array(3)):
        y = scalar.run({"x": value})["y"]
        assert (y.shape, y.dtype, y) == ((), np.int64, -3)
    assert one_node("Neg", ["N", 2]).run({"x": np.zeros((0, 2), "f4")})["y"].shape == (0, 2)
    with pytest.raises(sennit.InvalidError, match="do not fit the type i64"):
        scalar.run({"x": 1.5})


def test_out_is_written_and_returned(model):
    x = random_array(1, 3, 8, 8)
    target = np.zeros_like(x)
    outputs = model.run({"x": x}, out={"negated": target})
    assert outputs["negated"] is target
    np.testing.assert_array_equal(target, -x)
    np.testing.assert_array_equal(outputs["y"], model.run({"x": x})["y"])
    model.run({"x": 2 * x}, out={"negated": OnlyDLPack(target)})
    np.testing.assert_array_equal(target, -2 * x)


def test_inputs_are_read_where_they_lie(model):
    """The run can see that the two are one array only if it was given neither as a copy."""
    x = random_array(1, 3, 8, 8)
    for given in (x, OnlyDLPack(x)):
        with pytest.raises(sennit.InvalidError, match="shares memory"):
            model.run({"x": given}, out={"negated": x})


def test_runs_leak_no_python_objects(model):
    x = random_array(1, 3, 8, 8)
    model.run({"x": x})
    tracemalloc.start()
    for _ in range(1000):
        model.run({"x": x.view()}, out={"negated": np.empty_like(x)})
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 16_000


X = np.zeros((1, 3, 8, 8), np.float32)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([{}], ValueError, "the input 'x' is missing"),
        ([{"z": X}], ValueError, "the model has no input 'z'; it has 'x'"),
        ([{"x": X, "z": X}], ValueError, "no input 'z'"),
        ([[X]], TypeError, "expected a dictionary of inputs, but got list"),
        ([{"x": None}], TypeError, "input 'x': expected an array or numbers, but got NoneType"),
        ([{"x": "text"}], TypeError, "but got str"),
        ([{"x": X.astype("f8")}], ValueError, r"input 'x': expected f32.*but got f64\[1x3x8x8\]"),
        ([{"x": X.astype("c8")}], ValueError, "no elements of the type complex64"),
        ([{"x": X.astype(object)}], ValueError, "no elements of the type object"),
        ([{"x": X}, {"z": X}], ValueError, "no output 'z'"),
        ([{"x": X}, {"y": X.copy()}], ValueError, r"output 'y'.*f32\[1x8x8x8\]"),
        ([{"x": X}, {"negated": X.copy().swapaxes(2, 3)}], ValueError, "contiguous"),
        ([{"x": X}, {"negated": np.broadcast_to(X.copy(), X.shape)}], ValueError, "writable"),
        ([{"x": X}, {"negated": X.tolist()}], ValueError, "writable"),
    ],
)
def test_wrong_arguments_are_named(model, arguments, error, message):
    with pytest.raises(error, match=message):
        model.run(*arguments)

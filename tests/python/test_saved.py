"""Saved models from Python: the runs that a file serves, and what a bad file does."""

import pickle
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from package_harness import convolution

import sennit
import sennit.ort
from harness import assert_agrees, model_from_text, random_array, run_onnx_runtime
from saved_specimen import RUNS, SPECIMEN
from test_onnx_stages import GRAPHS, staged


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.sennit"


def assert_same_bits(saved, original, inputs):
    actual, expected = saved.run(inputs), original.run(inputs)
    assert list(actual) == list(expected)
    for name, array in expected.items():
        assert (actual[name].shape, actual[name].tobytes()) == (array.shape, array.tobytes()), name


def test_any_shape_within_the_ranges_gives_the_same_bits(path):
    original = sennit.compile(convolution())
    info = original.save(path, {"x": [(1, 2), 3, (2, 20), (4, 70)]}, threads=[2])
    assert info == sennit.load(path).saved
    assert (info.shapes, info.gaps) == ((("f32[1..2x3x2..20x4..70]",),), ())
    saved = sennit.compile(path)
    random = np.random.default_rng(0)
    shapes = [random.integers([1, 3, 2, 4], [3, 4, 21, 71]) for _ in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda s: assert_same_bits(saved, original, {"x": random_array(*s)}), shapes))
    strided = random_array(1, 40, 3, 9).transpose(0, 2, 3, 1)
    assert_agrees(saved.run({"x": strided})["y"], original.run({"x": strided.copy()})["y"], 0)
    assert saved.statistics == sennit.Statistics(0, 0, 0, 0)
    with pytest.raises(
        sennit.InvalidError, match=r"saved for f32\[1\.\.2x3x2.*got f32\[1x3x21x8\]"
    ):
        saved.run({"x": random_array(1, 3, 21, 8)})


def test_ranges_too_large_to_enumerate_are_searched(path):
    """As in a decoder, only a mask as long as both other inputs together is valid."""
    model = model_from_text("""g (float[P,4] past, float[L,4] new, float[T,1] mask)
        => (float[T,4] y) { all = Concat<axis = 0>(past, new)  y = Mul(all, mask) }""")
    ranges = {"past": "0..1000x4", "new": "1..300x4", "mask": "1..1300x1"}
    sennit.compile(model).save(path, ranges, threads=[1])
    saved = sennit.compile(path)
    random = np.random.default_rng(1)
    for _ in range(200):
        past, new = int(1001 ** random.random()) - 1, int(300 ** random.random())
        shapes = {"past": (past, 4), "new": (new, 4), "mask": (past + new, 1)}
        inputs = {name: random_array(*shape) for name, shape in shapes.items()}
        assert_agrees(saved.run(inputs)["y"], run_onnx_runtime(model, inputs)[0], 0)
    with pytest.raises(sennit.InvalidError, match="sizes like these gave: node 'y'"):
        saved.run(
            {"past": random_array(9, 4), "new": random_array(5, 4), "mask": random_array(3, 1)}
        )


@pytest.mark.parametrize("name", GRAPHS)
def test_control_flow_is_saved_for_any_data(path, name):
    model = staged(name)
    original = sennit.compile(model, disable=["evaluate-small-stages"])
    assert (
        original.save(
            path, {"x": "1..6x3"}, threads=[2], largest_size=12 if name == "growing" else 64
        ).gaps
        == ()
    )
    saved = sennit.compile(path)
    random = np.random.default_rng(2)
    for seed in range(20):
        shift = np.float32(random.uniform(-2, 2))
        inputs = {"x": random_array(random.integers(1, 7), 3, seed=seed) + shift}
        assert_same_bits(saved, original, inputs)
    for actual, wanted in zip(
        saved.run(inputs).values(), run_onnx_runtime(model, inputs), strict=True
    ):
        assert_agrees(actual, wanted, 1e-3)


def test_a_size_from_the_data_is_bounded(path):
    model = model_from_text(
        "g (int64 n) => (int64[M] y) { y = Range(zero, n, one) }",
        {"zero": np.int64(0), "one": np.int64(1)},
    )
    sennit.compile(model).save(path, largest_size=100)
    saved = sennit.compile(path)
    for count in (0, 1, 2, 57, 100):
        np.testing.assert_array_equal(saved.run({"n": count})["y"], np.arange(count))
    with pytest.raises(sennit.UnsupportedError, match=r"no plan .* higher largest size"):
        saved.run({"n": -5})


def test_a_shape_from_the_data_needs_an_example(path):
    model = sennit.compile(
        model_from_text("g (float[24] x, int64[2] to) => (float[A,B] y) { y = Reshape(x, to) }")
    )
    with pytest.raises(sennit.InvalidError, match="only an example can give"):
        model.save(path)
    x = random_array(24)
    model.save(path, examples=[{"x": x, "to": [4, 6]}, {"x": x, "to": [1, -1]}])
    saved = sennit.compile(path)
    for shape in ([4, 6], [1, -1]):
        np.testing.assert_array_equal(saved.run({"x": x, "to": shape})["y"], x.reshape(shape))
    with pytest.raises(sennit.UnsupportedError, match="as an example"):
        saved.run({"x": x, "to": [24, 1]})


def test_the_seed_is_saved_and_can_be_replaced(path):
    model = model_from_text("g () => (float[9] y) { y = RandomNormal<shape = [9]>() }")
    sennit.compile(model, seed=5).save(path)
    for given, seed in ((None, 5), (6, 6)):
        saved, original = sennit.compile(path, seed=given), sennit.compile(model, seed=seed)
        for _ in range(2):
            assert_same_bits(saved, original, {})


def test_it_travels_as_bytes_and_as_a_pickle_and_outlives_its_file(path):
    original = sennit.compile(convolution())
    inputs = {"x": random_array(1, 3, 5, 6)}
    original.save(path, inputs)
    models = [sennit.compile(path), sennit.compile(path.read_bytes())]
    path.write_bytes(b"gone")
    for saved in (*models, pickle.loads(pickle.dumps(models[0]))):
        assert saved.inputs[0].shape == (1, 3, 5, 6)
        assert_same_bits(saved, original, inputs)


def test_saving_can_run_out_of_time(path):
    with pytest.raises(sennit.CancelledError):
        sennit.compile(convolution()).save(path, {"x": "1..9x3x1..999x1..999"}, timeout=0.05)
    assert not path.exists()


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "specimen.sennit"
    sennit.compile(SPECIMEN).save(path, examples=RUNS[0], largest_size=8)
    return path.read_bytes()


def test_an_application_can_refuse_it_and_sennit_ort_always_does(content, path):
    path.write_bytes(content)
    for source in (content, path):
        with pytest.raises(sennit.InvalidError, match="machine code"):
            sennit.load(source, allow_saved=False)
        with pytest.raises(Exception, match="machine code"):
            sennit.ort.InferenceSession(source)


def test_a_later_format_asks_for_a_later_release(content):
    with pytest.raises(sennit.UnsupportedError, match=r"has format 2.*needs a newer Sennit"):
        sennit.load(content[:8] + struct.pack("<Q", 2) + content[16:])


def test_1000_truncations_and_1000_changed_bytes_each_end_in_a_clear_error(content):
    """They include every place in the header."""
    random = np.random.default_rng(3)
    places = [*range(1, 80), len(content) - 1, *random.integers(80, len(content), 920)]
    for place in places:
        with pytest.raises(sennit.InvalidError, match="the saved model is cut off"):
            sennit.load(content[:place])
        changed = bytearray(content)
        changed[place - 1] ^= random.integers(1, 256)
        with pytest.raises((sennit.InvalidError, sennit.UnsupportedError)) as caught:
            sennit.load(changed)
        assert re.search("the saved model .*damaged", str(caught.value))
    with pytest.raises(sennit.InvalidError, match="damaged"):
        sennit.load(content + b"\0")

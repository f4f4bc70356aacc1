"""Strided inputs, which the compiled code reads where they lie."""

import ctypes
import mmap

import numpy as np
import pytest

import sennit
from harness import assert_agrees, model_from_text, random_array, run_onnx_runtime

NEGATE = model_from_text("g (float[A,B,C,D] x) => (float[A,B,C,D] y) { y = Neg(x) }")
FIRST_READERS = model_from_text(
    """g (float[2,3,16,24] x) => (float[2,8,16,24] convolved, float[2,3,16,5] product,
                                  float[2,1152] flat, float[2,3,16,24] soft, int64[4,N] places) {
        convolved = Conv <pads = [1, 1, 1, 1]> (x, w)
        product = MatMul(x, m)
        flat = Flatten(x)
        soft = Softmax(x)
        places = NonZero(x)
    }""",
    {"w": random_array(8, 3, 3, 3), "m": random_array(24, 5)},
)


def before_a_guard_page(view):
    """The same view, of memory that ends with its highest element."""
    low, high = np.lib.array_utils.byte_bounds(view)
    size = -(-(high - low) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    memory[:] = 0xFF
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    moved = np.ndarray(view.shape, view.dtype, memory, size - high + view.ctypes.data, view.strides)
    moved[...] = view
    return moved


def random_view(shape, seed):
    random = np.random.default_rng(seed)
    order, steps = random.permutation(4), random.choice([1, 1, -1, 2, -3], 4)
    counts = np.array(shape)[order]
    parent = random_array(*(counts * abs(steps) + random.integers(0, 3, 4)), seed=seed)
    view = parent[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(count) for count in counts)].transpose(order.argsort())
    if seed % 4 == 3:
        view = np.broadcast_to(view[:, :1], shape)
    return before_a_guard_page(view)


def is_read_in_place(model, x):
    """Only a view needs another plan than its row-major copy has."""
    model.prepare({"x": x.shape})
    before = model.statistics.plans
    np.testing.assert_array_equal(model.run({"x": x})["y"], -x)
    return model.statistics.plans > before


def test_slices_transposes_flips_and_broadcasts_are_not_copied():
    for seed in range(8):
        assert is_read_in_place(sennit.compile(NEGATE), random_view((3, 2, 9, 21), seed))


@pytest.mark.parametrize("seed", range(4))
def test_any_operator_may_read_the_view(seed):
    x = random_view((2, 3, 16, 24), seed)
    outputs = sennit.compile(FIRST_READERS).run({"x": x}).values()
    expected = run_onnx_runtime(FIRST_READERS, {"x": x.copy()})
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_agrees(actual, wanted)


def test_what_is_copied():
    model = sennit.compile(NEGATE)
    assert not is_read_in_place(model, random_array(1, 1, 4, 4).swapaxes(2, 3))
    windows = np.lib.stride_tricks.sliding_window_view(random_array(1, 1, 100), 32, axis=2)
    assert not is_read_in_place(model, windows)
    crops = [random_array(1, 1, 32, 33 + extra)[..., :32] for extra in range(10)]
    assert [is_read_in_place(model, crop) for crop in crops] == [True] * 8 + [False] * 2
    assert not is_read_in_place(
        sennit.compile(NEGATE, disable=["in-place"]), before_a_guard_page(crops[0])
    )


def test_an_output_may_adjoin_a_view_but_not_overlap_it():
    model = sennit.compile(NEGATE)
    memory = random_array(4096)
    x = memory[: 32 * 40].reshape(1, 1, 32, 40)[..., :32]
    end = 32 * 40 - 8
    y = model.run({"x": x}, out={"y": memory[end : end + 1024].reshape(x.shape)})["y"]
    np.testing.assert_array_equal(y, -x)
    with pytest.raises(sennit.InvalidError, match="shares memory"):
        model.run({"x": x}, out={"y": memory[end - 1 : end + 1023].reshape(x.shape)})

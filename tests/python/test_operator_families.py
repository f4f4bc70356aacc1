"""Operators at sizes that reach their fast paths, against ONNX Runtime and NumPy."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import sennit
from bench.operators.cases import FAMILIES
from bench.operators.graphs import Draw, alone, between_convolutions
from harness import assert_agrees, model_from_text, run_onnx_runtime
from harness import random_array as normal
from onnx_cases import Fed, case, ints, other

CASES = {name: make for cases in FAMILIES.values() for name, make in cases.items()}
DEVICES = pytest.mark.parametrize("device", ["cpu", "vulkan"])


def run(model, inputs, device="cpu"):
    return list(sennit.compile(model, device).run(inputs).values())


def assert_matches(model, inputs, device="cpu"):
    for actual, expected in zip(
        run(model, inputs, device), run_onnx_runtime(model, inputs), strict=True
    ):
        assert_agrees(actual, expected)


def test_the_benchmark_has_every_family():
    manual = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    assert set(re.findall(r"^\| (.+?) \| `\w+`(?: `\w+`)* \|$", manual, re.M)) == set(FAMILIES)


# ONNX Runtime lacks the first, and draws other numbers for the second.
@pytest.mark.parametrize("name", sorted(CASES.keys() - {"pack", "noise"}))
def test_each_case_of_the_benchmark_agrees(name):
    draw = Draw([7], is_large=False)
    nodes = CASES[name](draw)
    single = alone(nodes)
    result = run(single.model, single.feeds)[0]
    for workload in (single, between_convolutions(nodes, result, draw)):
        assert_matches(onnx.load_from_string(workload.model), workload.feeds)


def assert_spectrum(actual, expected, tolerance=2e-6):
    spectrum = actual[..., 0] + 1j * actual[..., 1] if actual.shape[-1] == 2 else actual[..., 0]
    assert spectrum.shape == expected.shape
    assert np.abs(spectrum - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("length", [12, 20, 400])
def test_a_constant_frame_has_phases(length):
    """As in the unvoiced parts of a vocoder's excitation, where 0 / 0 would spoil all the sound."""
    window = np.hanning(length + 1)[:-1].astype("f4")
    levels = normal(50, 1, 1).repeat(length, 1)
    model, inputs = case("STFT", levels, np.int64(5), window).build()
    (spectra,) = run(model, inputs)
    assert_spectrum(spectra, np.fft.rfft(levels.swapaxes(1, 2) * window.astype(float)))
    assert (spectra != 0).any(-1).all()


@pytest.mark.parametrize("length", [6, 20, 400])
def test_the_exported_phase_of_a_real_bin_is_that_of_atan2(length):
    signal, window = normal(50, length, 1), np.ones(length, "f4")
    (spectra,) = run(*case("STFT", signal, np.int64(5), window).build())
    real, imaginary = spectra[:, 0, :: length // 2].T
    # This is how PyTorch's exporter spells atan2.
    phases = np.arctan(imaginary / real) + (real < 0) * np.where(imaginary > 0, np.pi, -np.pi)
    expected = np.angle(np.fft.rfft(signal[..., 0].astype(float)))[:, :: length // 2].T
    np.testing.assert_allclose(phases, expected, atol=1e-4)


@pytest.mark.parametrize("length", [1, 2, 3, 8, 13, 17, 20, 34, 77, 400, 1024, 2053, 30030])
def test_fourier_transforms_of_any_length(length):
    x = normal(3, length, 2)
    z, half = x[..., 0] + 1j * x[..., 1].astype(float), length // 2 + 1

    def transform(signal, *more, **attributes):
        return run(*case("DFT", signal, *more, opset=20, **attributes).build())[0]

    assert_spectrum(transform(x), np.fft.fft(z))
    assert_spectrum(transform(x.astype(float), inverse=1), np.fft.ifft(z), 1e-14)
    assert_spectrum(
        transform(x[:, :half], np.int64(length), onesided=1, inverse=1),
        np.fft.irfft(z[:, :half], length),
    )
    assert_spectrum(
        transform(x[:, :half, :1], np.int64(length)), np.fft.fft(z.real[:, :half], length)
    )
    real = transform(x[..., :1], onesided=1)
    assert_spectrum(real, np.fft.rfft(z.real))
    ends = real[:, [0, -1 if length % 2 == 0 else 0]]
    # Their imaginary parts are no rounding noise, which would give the phase a random sign.
    assert ((ends[..., 1] >= 0) & (ends[..., 1] <= 1e-12 * abs(ends[..., 0]))).all()


@DEVICES
@pytest.mark.parametrize("length", [19, 400])
def test_short_time_transforms(length, device):
    x, window = normal(2, 2000, 1), other(length)
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], length, 1)[:, ::160]
    (actual,) = run(*case("STFT", x, np.int64(160), window).build(), device)
    assert_spectrum(actual, np.fft.rfft(frames.astype(float) * window))


@DEVICES
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_keeps_the_order_of_ties(largest, device):
    x = np.round(normal(3, 700) * 3)
    values, indices = run(*case("TopK", x, ints(90), outputs=2, largest=largest).build(), device)
    expected = np.argsort(-x if largest else x, kind="stable")[:, :90]
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(x, expected, 1))


@DEVICES
@pytest.mark.parametrize("channels", [3, 8, 22, 80])
def test_sampling_with_any_number_of_channels(channels, device):
    x = normal(2, channels, 9, 11)
    boxes = np.float32([[-3, 1, 7, 20], [2, 2, 2.5, 6]])
    for subject in (
        case("GridSample", x, Fed(other(2, 5, 6, 2)), opset=20),
        case("RoiAlign", x, Fed(boxes), Fed(ints(1, 0)), output_height=3, output_width=2),
    ):
        assert_matches(*subject.build(), device)


@DEVICES
def test_groups_in_deformable_and_three_dimensional_convolutions(device):
    offsets, mask = Fed(other(2, 36, 5, 6)), Fed(other(2, 18, 5, 6))
    for subject in (
        case(
            "DeformConv",
            normal(2, 48, 7, 8),
            other(6, 16, 3, 3),
            offsets,
            None,
            mask,
            group=3,
            offset_group=2,
        ),
        case(
            "Conv",
            normal(2, 48, 7, 6, 5),
            other(6, 16, 3, 2, 3),
            group=3,
            pads=[2, 0, 1, 1, 1, 0],
            strides=[2, 1, 1],
            dilations=[2, 1, 1],
        ),
    ):
        assert_matches(*subject.build(), device)


@DEVICES
def test_the_last_update_of_a_slice_stays(device):
    x, updates, rows = normal(2, 6, 40), other(2, 5, 40), ints(4, -1, 4, 0, 5)
    model = model_from_text(
        """g (float[2,6,40] x, int64[5,1] i, float[2,5,40] u) => (y) {
          s = Shape(u) all = Expand(i, s) y = ScatterElements<axis = 1>(x, all, u) }"""
    )
    (actual,) = run(model, {"x": x, "i": rows[:, None], "u": updates}, device)
    for number, row in enumerate(rows):
        x[:, row] = updates[:, number]
    np.testing.assert_array_equal(actual, x)


@pytest.mark.parametrize("element", ["f8", "i4", "i8"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (7, 5), (13, 100)])
def test_products_of_wide_types(element, rows, columns):
    a, b = (
        (normal(*shape) * 99).round().astype(element)
        for shape in [(2, 1, rows, 9), (3, 9, columns)]
    )
    np.testing.assert_array_equal(run(*case("MatMul", a, Fed(b)).build())[0], a @ b)


# Guard pages give each output a new block.
@pytest.mark.unsanitized
def test_an_output_is_reused_only_when_nothing_holds_it():
    x = normal(600, 600)
    model = sennit.compile(case("Neg", x).build()[0])
    row = model.run({"x0": x})["y0"][5]
    addresses = {model.run({"x0": x + i})["y0"].ctypes.data for i in range(1, 6)}
    np.testing.assert_array_equal(row, -x[5])
    assert len(addresses) == 1


def test_an_optional_value_inside_a_graph():
    graph = """g (float[3] x) => (float[3] y, bool has) {
        o = Optional(x)  has = OptionalHasElement(o)  e = OptionalGetElement(o)  y = Neg(e)
    }"""
    x = normal(3)
    y, has = run(model_from_text(graph, opset=18), {"x": x})
    np.testing.assert_array_equal(y, -x)
    assert has


def test_an_empty_optional_value():
    graph = """g (float[3] x) => (float[3] y, bool has) {
        o = Optional <type = float[3]> ()  p = Identity(o)  has = OptionalHasElement(p)
        y = If (has) <
            then_branch = given () => (float[3] a) { a = OptionalGetElement(o) },
            else_branch = empty () => (float[3] b) { b = Neg(x) }
        >
    }"""
    x = normal(3)
    y, has = run(model_from_text(graph, opset=18), {"x": x})
    np.testing.assert_array_equal(y, -x)
    assert not has

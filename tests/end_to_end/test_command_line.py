"""The usage of the `sennit` program, and what it says about bad input."""

import re

import pytest

from command_harness import NETWORK, SHARPEN, TWO_BY_TWO, UNSUPPORTED, A, B, X, assert_refused
from harness import (
    ROOT,
    model_from_text,
    random_array,
)


def test_version_and_help(sennit):
    assert re.fullmatch(r"sennit \d+\.\d+\.\d+\n", sennit.call("--version").stdout)
    assert "explain" in sennit.call("--help").stdout


@pytest.mark.parametrize("command", ["run", "info", "bench", "explain", "check", "devices"])
def test_every_option_is_documented(sennit, command):
    options = set(re.findall(r"--[a-z]+", sennit.call(command, "--help").stdout))
    reference = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    assert "--json" in options
    assert options - set(re.findall(r"--[a-z]+", reference)) == set()


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ([], "expected a command"),
        (["walk"], "walk"),
        (["run"], "MODEL"),
        (["info", NETWORK, "--threads", "2"], "--threads"),
        (["bench", NETWORK, "--threads", "0"], "--threads"),
        (["bench", NETWORK, "--seconds", "nan"], "--seconds: expected a number"),
        (["bench", NETWORK, "--layout", "tiled"], "channels-last, blocked16, found 'tiled'"),
        (["bench", NETWORK, "--disable", "gravity"], "in-place"),
        (["bench", NETWORK, "--target", "z80"], "z80"),
        (["bench", NETWORK, "--device", "abacus"], "abacus"),
        (["bench", NETWORK, "--mean", "1,,2"], "--mean"),
        (["check", NETWORK, "--tolerance", "-1"], "expected 0 or more"),
        (["explain", NETWORK, "--dump", "compost"], "compost"),
    ],
)
def test_wrong_usage(sennit, arguments, part):
    assert_refused(sennit, arguments, part)


def test_devices(sennit):
    cpu = sennit.json("devices")["devices"][0]
    assert cpu["id"] == "cpu"
    assert cpu["threads"] >= 1
    assert " ".join(cpu["features"]) in sennit.call("devices").stdout


@pytest.mark.parametrize("command", ["run", "info", "bench", "explain", "check"])
def test_missing_or_truncated_model(sennit, command):
    assert_refused(sennit, [command, "absent.onnx"], "absent.onnx", "No such file")
    (sennit.folder / "cut.onnx").write_bytes(NETWORK.SerializeToString()[:1000])
    assert_refused(sennit, [command, "cut.onnx"], "cut.onnx")


@pytest.mark.parametrize("command", ["run", "bench", "check"])
def test_wrong_shape_or_type(sennit, command):
    for wrong, found in ((X[:, :3], "1x3x8x8"), (X[0], "4x8x8"), (X.astype("i8"), "i64")):
        assert_refused(sennit, [command, NETWORK, "-i", wrong], "'x'", "1x4x8x8", found)


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (["-i", A], "the input 'b', f32[N x K], is missing"),
        (["-i", A, "absent.npy"], "absent.npy: cannot open"),
        (["-i", A, "."], "found a folder"),
        (["-i", A, A, A], "one input too many"),
        (["-i", A, "c=x.npy"], "no input 'c'; it has 'a', 'b'"),
        (["-i", A, B.T], "Sub"),
        (["-i", A, B, "--shape", "a=4x3"], "[4x3] that --shape gives 'a', found [2x3]"),
        (["--shape", "a=2by3"], "found '2by3'"),
        (["--shape", "2x3"], "expected NAME=SHAPE"),
        (["-c", "0=x.npy"], "no graph constant '0'; it has none"),
        (["-o", "sum=x.npy"], "no output 'sum'"),
        (["-o", "x.npy"], "the model has 2 outputs"),
        (["-o", "product=x.txt"], "expected a .npy or .png file"),
        (["-o", "product=x.npy", "difference=./x.npy"], "written twice"),
    ],
)
def test_options_that_do_not_fit_the_model(sennit, options, part):
    assert_refused(sennit, ["run", TWO_BY_TWO, *options], part)


def test_an_input_given_twice(sennit):
    assert_refused(sennit, ["run", NETWORK, *sennit.input_options({"x": X}) * 2], "given twice")


def test_outputs_that_cannot_be_written(sennit):
    run = ["run", NETWORK, "-i", X, "-o"]
    assert_refused(sennit, [*run, "y.png"], "'y' as y.png", "f32[1x16x8x8]")
    assert_refused(sennit, [*run, sennit.save(X) / "below"], "below/output_0.npy")


def test_missing_or_misshapen_graph_constant(sennit):
    run = ["run", SHARPEN, "-c", f"0={sennit.save(random_array(3, 5, 5, 3))}"]
    assert_refused(sennit, run, "constant 1", "f32[3]")
    assert_refused(sennit, [*run, f"1={sennit.save(A)}"], "constant 1", "f32[3]", "f32[2x3]")


def test_unknown_entry_point(sennit):
    assert_refused(sennit, ["explain", SHARPEN, "--entry", "blur"], "blur", "sharpen")


def test_unsupported_operators_are_listed_at_once(sennit):
    assert re.search("Frobnicate.*Twiddle", sennit.error("run", UNSUPPORTED, status=3))


def test_out_of_memory(sennit):
    huge = model_from_text("g (float[N] x) => (float[N] y) { y = Relu(x) }")
    assert "memory" in sennit.error("bench", huge, "--shape", f"x={2**56}", status=4)

"""Seeded samples of the TOSA and ONNX conformance suites, and that their runner can fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, ROOT


def conformance(*options, binary=BINARY):
    python = Path(os.environ["SENNIT_ARM_TOOLS"]) / "bin" / "python"
    return subprocess.run(
        [python, "-m", "tests.conformance", *options],
        env={**os.environ, "SENNIT_BINARY": str(binary), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(("device", "sample"), [("cpu", "2"), ("vulkan", "1")])
def test_the_sample_passes(device, sample):
    result = conformance("--device", device, "--sample", sample)
    assert result.returncode == 0, result.stderr
    operators = [line.split()[0] for line in result.stdout.splitlines()[1:-1]]
    assert len(operators) == 68


@pytest.mark.parametrize("disabled", ["cpu-tiles", "cpu-tiles,cooperative-matrices"])
def test_the_kernels_of_a_gpu_stay_within_their_bindings(disabled):
    options = ("--device", "vulkan", "--disable", disabled, "--gpu-assisted", "--sample", "1")
    onnx = ("onnx", "--operators", "attention", "convinteger", "gemm", "softmax", "transpose")
    for suite in (onnx, ("tosa", "--operators", "conv2d", "matmul")):
        result = conformance(*suite, *options)
        assert result.returncode == 0, result.stderr


def test_the_onnx_sample_passes():
    result = conformance("onnx", "--sample", "2")
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) > 150


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("suite", "target", "operators"),
    [
        (
            "onnx",
            "neon",
            "Attention Cast Conv Erf Gather LSTM Loop MaxPool QLinearConv Resize TopK",
        ),
        ("onnx", "neon-dotprod", "ConvInteger Gemm If MatMulInteger NonZero QLinearMatMul Softmax"),
        ("tosa", "neon", "ARGMAX AVG_POOL2D CAST CONV2D MATMUL RESCALE TABLE"),
        ("tosa", "neon-dotprod", "CONV2D DEPTHWISE_CONV2D MATMUL REDUCE_SUM TRANSPOSE_CONV2D"),
    ],
)
def test_a_sample_passes_on_arm(suite, target, operators):
    names = operators.split()
    result = conformance(suite, "--saved", target, "--sample", "1", "--operators", *names)
    assert result.returncode == 0, result.stderr
    assert all(name.upper() in result.stdout for name in names)


SPOIL_ONE_ELEMENT = """
import subprocess, sys
import numpy as np
subprocess.run([{binary!r}, *sys.argv[1:]], check=True)
file = sys.argv[sys.argv.index("-o") + 1] + "/output_0.npy"
result = np.load(file)
result.flat[-1] ^= 1
np.save(file, result)
"""


@pytest.mark.parametrize(
    ("program", "test", "complaint"),
    [
        (SPOIL_ONE_ELEMENT, "tosa clz clz_0_i32", "tosa_verify"),
        ("", "tosa clz WrongInputList", "status 0, expected 2"),
        ("raise SystemExit(70)", "tosa clz WrongInputList", "status 70, expected 2"),
        (SPOIL_ONE_ELEMENT, "onnx bitwisenot 2d", "1 wrong values"),
        ("raise SystemExit(3)", "onnx bitwisenot 2d", "status 3, expected 0"),
        ("", "onnx imagedecoder png", "status 0, expected 3"),
        ("raise SystemExit(3)", "onnx imagedecoder png", "does not name ImageDecoder"),
    ],
    ids=[
        "wrong bit",
        "invalid graph accepted",
        "crash",
        "wrong node",
        "unlisted",
        "listed",
        "mute",
    ],
)
def test_a_faulty_program_fails(tmp_path, program, test, complaint):
    faulty = tmp_path / "faulty"
    faulty.write_text(f"#!{sys.executable}\n{program.format(binary=str(BINARY))}")
    faulty.chmod(0o755)
    suite, operator, match = test.split()
    result = conformance(suite, "--operators", operator, "--match", match, binary=faulty)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert result.stdout.split()[-1] == "0/1"

"""A seeded sample of Arm's TOSA conformance suite, and that its runner notices wrong results."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BINARY, ROOT


def conformance(*options, binary=BINARY):
    python = Path(os.environ["SENNIT_ARM_TOOLS"]) / "bin" / "python"
    return subprocess.run(
        [python, "-m", "conformance", *options],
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
    ("program", "match", "complaint"),
    [
        (SPOIL_ONE_ELEMENT, "clz_0_i32", "tosa_verify"),
        ("", "WrongInputList", "status 0, expected 2"),
        ("raise SystemExit(70)", "WrongInputList", "status 70, expected 2"),
    ],
    ids=["wrong bit", "invalid graph accepted", "crash"],
)
def test_a_faulty_program_fails(tmp_path, program, match, complaint):
    faulty = tmp_path / "faulty"
    faulty.write_text(f"#!{sys.executable}\n{program.format(binary=str(BINARY))}")
    faulty.chmod(0o755)
    result = conformance("--operators", "clz", "--match", match, binary=faulty)
    assert result.returncode == 1
    assert complaint in result.stderr
    assert result.stdout.split()[-1] == "0/1"

"""Runs the examples of the README and the manual, as docs/contributing.md describes."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from fences import BLOCKS, ROOT, write_files
from manual_files import write_stand_ins

from harness import BINARY, assert_agrees, run_onnx_runtime

COMMANDS_NOT_RUN = {
    "./dev ": "It builds the project, and runs this test.",
    "pip install ": "It builds the project. tests/packages installs it in each of these ways.",
}

SCRIPT = """
import numpy as np
images = np.random.default_rng(1).random((1, 3, 640, 640), np.float32)
{examples}
np.savez("kept", images=images, output=outputs["output0"])
"""


def plain_blocks(language):
    return [block for block in BLOCKS if (block.language, block.mark) == (language, None)]


def find_commands():
    for block in plain_blocks("sh"):
        commands = block.code.replace("\\\n", "").splitlines()
        for number, command in enumerate(filter(None, commands), 1):
            if not command.startswith(tuple(COMMANDS_NOT_RUN)):
                yield pytest.param(command, id=f"{block}#{number}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_stand_ins(folder)
    write_files(folder)
    return folder


def run(folder, *command):
    """What the command prints. It must succeed, and finds no display to open a window on."""
    variables = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    variables["PATH"] = f"{BINARY.parent}:{variables['PATH']}"
    variables["PYTHONPATH"] = str(BINARY.parents[1] / "python")
    variables["SENNIT_CACHE_DIR"] = str(folder / "cache")
    return subprocess.check_output(command, cwd=folder, env=variables, text=True, timeout=600)


def is_used(name):
    """Whether a test includes the file, or a command of the manual names it."""
    sources = (path.read_text() for path in ROOT.glob("tests/*/*") if path.suffix in (".c", ".cpp"))
    return any(name in block.code for block in plain_blocks("sh")) or any(
        f'#include "manual/{name}"' in source for source in sources
    )


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_a_block_is_run_or_says_why_not(block):
    if block.mark == "file":
        assert [other.argument for other in BLOCKS].count(block.argument) == 1
        assert is_used(block.argument)
    elif block.mark == "quoted from":
        assert block.code.strip() in (ROOT / block.argument).read_text()
    elif block.mark != "not run":
        assert block in plain_blocks("sh") + plain_blocks("python")


@pytest.mark.parametrize("command", list(find_commands()))
def test_a_command_succeeds(folder, command):
    run(folder, "bash", "-c", command.replace("sennit bench ", "sennit bench --seconds 0.01 "))


@pytest.mark.parametrize(
    "block", [block for block in BLOCKS if "from --dump" in (block.argument or "")], ids=str
)
def test_the_tour_shows_what_the_dumps_hold(folder, block):
    options = ["--target", "avx2", "--threads", "1", "--dump", block.argument.split()[-1]]
    dumped = " ".join(run(folder, "sennit", "explain", "layer.onnx", *options).split())
    for line in block.code.splitlines():
        parts = " ".join(line.split()).split("...")
        assert re.search(".*?".join(map(re.escape, parts)), dumped), line


@pytest.mark.parametrize("page", sorted({block.page.name for block in plain_blocks("python")}))
def test_the_python_of_a_page_runs_as_one_script(folder, page):
    examples = "".join(block.code for block in plain_blocks("python") if block.page.name == page)
    run(folder, sys.executable, "-c", SCRIPT.format(examples=examples))
    model = re.search(r'(?:compile|Session)\("(\w+\.onnx)"', examples)[1]
    with np.load(folder / "kept.npz") as kept:
        (expected,) = run_onnx_runtime(folder / model, {"images": kept["images"]})
        assert_agrees(kept["output"], expected)


def test_the_c_and_cpp_examples_give_the_right_numbers(folder):
    image = np.full((1, 3, 224, 224), 0.5, np.float32)
    score = run_onnx_runtime(folder / "resnet.onnx", {"image": image})[0][0, 0]
    drawn, square, corner, cancelled = round(0.25 * 255), 0.5**2, 2 * 2 * 3 * 0.5 + 100, 5
    printed = list(map(float, run(folder, "manual_examples").split()))
    expected = [score, score, drawn, square, corner, score, drawn, cancelled]
    assert printed == pytest.approx(expected, rel=1e-4)

"""`sennit run`: how inputs, outputs and options reach a model."""

import numpy as np
import pytest

from command_harness import NETWORK, SHARPEN, TWO_BY_TWO, A, B, X
from harness import (
    assert_agrees,
    random_array,
)


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--device", "cpu", "--target", "host", "--threads", "2", "--precision", "f32"],
        ["--layout", "blocked16"],
        ["--disable", "in-place", "--disable", "fuse"],
    ],
)
def test_options_keep_the_result(sennit, options):
    sennit.assert_matches_onnx_runtime(NETWORK, {"x": X}, *options)


def test_inputs_by_position_and_by_name(sennit):
    a, b = sennit.save(A), sennit.save(B).rename(sennit.folder / "rate=1.npy")
    for options in (["-i", a, b], ["-i", f"b={b}", "-i", a], ["-i", b.name, f"a={a}"]):
        difference, product = sennit.run(TWO_BY_TWO, {}, *options)
        assert_agrees(difference, A - B)
        assert_agrees(product, A * B)


def test_one_output_by_name(sennit):
    report = sennit.json("run", TWO_BY_TWO, "-i", A, B, "-o", "product=new/p.npy")
    assert_agrees(np.load(sennit.folder / "new" / "p.npy"), A * B)
    assert report["outputs"] == [
        {"name": "difference", "element": "f32", "shape": [2, 3], "files": []},
        {"name": "product", "element": "f32", "shape": [2, 3], "files": ["new/p.npy"]},
    ]


def test_prints_a_summary_of_the_values(sennit):
    few, many = (np.arange(n, dtype=np.float32)[None] for n in (3, 9))
    assert "[0, 1, 4]" in sennit.call("run", TWO_BY_TWO, "-i", few, few).stdout
    assert "0 to 64, mean 22.6667" in sennit.call("run", TWO_BY_TWO, "-i", many, many).stdout


def test_graph_constants_and_entry_point(sennit):
    picture, bias = random_array(1, 600, 960, 3), random_array(3)
    weights = np.zeros((3, 5, 5, 3), np.float32)
    weights[:, 2, 2, :] = mixing = random_array(3, 3)
    constants = ["-c", f"1={sennit.save(bias)}", "-c", f"0={sennit.save(weights)}"]
    (result,) = sennit.run(SHARPEN, {}, "-i", picture, "--entry", "sharpen", *constants)
    assert_agrees(result, picture @ mixing.T + bias)

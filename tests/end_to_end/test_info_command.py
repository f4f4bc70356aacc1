"""`sennit info`: what it tells of a model without compiling it."""

import re

from onnx import helper

from command_harness import SHARPEN, UNSUPPORTED
from harness import (
    model_from_nodes,
)


def test_onnx(sennit):
    model = model_from_nodes([helper.make_node("Relu", ["x"], ["y"])], {"x": ["N", 3]}, ["y"])
    helper.set_model_props(model, {"licence": "none"})
    info = sennit.json("info", model)
    assert info["format"] == "onnx"
    assert info["inputs"] == [{"name": "x", "element": "f32", "shape": ["N", 3], "binding": None}]
    assert info["operators"] == {"Relu": 1}
    assert info["metadata"]["licence"] == "none"
    assert re.search(r"x +f32\[N x 3\]", sennit.call("info", model).stdout)


def test_spirv_graph(sennit):
    info = sennit.json("info", SHARPEN)
    assert info["entry_points"] == ["sharpen"]
    assert info["outputs"][0]["binding"] == {"set": 0, "binding": 1}
    assert [(c["id"], c["shape"]) for c in info["constants"]] == [(0, [3, 5, 5, 3]), (1, [3])]
    assert "set 0, binding 1" in sennit.call("info", SHARPEN).stdout


def test_describes_what_cannot_run(sennit):
    assert len(sennit.json("info", UNSUPPORTED)["unsupported_operators"]) == 2

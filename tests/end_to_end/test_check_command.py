"""`sennit check`: against the evaluator, and against an ONNX test folder."""

import re

import numpy as np
import pytest
from onnx import numpy_helper

from command_harness import (
    NETWORK,
    TWO_BY_TWO,
    A,
    B,
    X,
    assert_refused,
)


def folder_expecting(sennit, *products):
    folder = sennit.new_path()
    for index, product in enumerate(products):
        data_set = folder / f"test_data_set_{index}"
        data_set.mkdir(parents=True)
        files = {"input_0": A, "input_1": B, "output_0": A - B, "output_1": product}
        for name, array in files.items():
            tensor = numpy_helper.from_array(array)
            (data_set / f"{name}.pb").write_bytes(tensor.SerializeToString())
    (folder / "model.onnx").write_bytes(TWO_BY_TWO.SerializeToString())
    return folder


def test_model(sennit):
    report = sennit.json("check", NETWORK)
    assert (report["passed"], report["first_difference"]) == (True, None)
    assert report["outputs"][0]["relative_error"] < 1e-5


def test_names_the_first_node_that_differs(sennit):
    # The evaluator sums in another order and precision, so no convolution is exact.
    result = sennit.call("check", NETWORK, "-i", X, "--tolerance", "0", status=1)
    assert re.search(r"first node that differs .* '(left|rectify|right)'", result.stdout)


def test_folder(sennit):
    folder = folder_expecting(sennit, A * B, A * B * np.float32(1.01))
    right, wrong = sennit.json("check", folder, status=1)["data_sets"]
    assert (right["passed"], wrong["passed"]) == (True, False)
    assert wrong["outputs"][1]["relative_error"] == pytest.approx(0.01, rel=0.02)
    assert "Passed" in sennit.call("check", folder, "--tolerance", "0.02").stdout


def test_folder_that_expects_another_shape(sennit):
    message = sennit.error("check", folder_expecting(sennit, A.T), status=1)
    assert "'product': expected f32[3x2], found f32[2x3]" in message


def test_incomplete_folder(sennit):
    folder = folder_expecting(sennit, A * B)
    (folder / "test_data_set_0" / "output_1.pb").unlink()
    assert_refused(sennit, ["check", folder], "output_1.pb")
    (folder / "test_data_set_0").rename(folder / "other")
    assert_refused(sennit, ["check", folder], "test_data_set_*")

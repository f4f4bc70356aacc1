"""The evidence for each kind of node test that `tests/conformance/onnx_refused.txt` disputes."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from harness import assert_agrees, run_onnx_runtime
from tests.conformance.onnx_nodes import export_tests, read_refused

DISPUTED = [name for name, entry in read_refused().items() if entry["column"] == "disputed"]


def load(name):
    """The model, its inputs, and what the test expects."""
    folder = export_tests() / name
    model = onnx.load(folder / "model.onnx")
    inputs = {
        declared.name: np.load(folder / f"input_{index}.npy")
        for index, declared in enumerate(model.graph.input)
    }
    return model, inputs, np.load(folder / "output_0.npy")


def exact_transform(x, *_):
    signal = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
    return np.stack([signal.real, signal.imag], -1)


def exact_attention(*operands):
    queries, keys, values = (each.astype(np.float64) for each in operands)
    shares = np.tril(np.exp(queries @ keys.mT / np.sqrt(queries.shape[-1])))
    return shares / shares.sum(-1, keepdims=True) @ values


@pytest.mark.parametrize("name", DISPUTED)
def test_sennit_is_right_where_a_node_test_disagrees(sennit, name):
    model, inputs, expected = load(name)
    (actual,) = sennit.run(model, inputs)
    if "dft" in name or "attention" in name:
        exact = (exact_transform if "dft" in name else exact_attention)(*inputs.values())
        assert np.linalg.norm(actual - exact) < np.linalg.norm(expected - exact)
    else:
        assert_agrees(actual, run_onnx_runtime(model, inputs)[0], 1e-6)
    if "logsoftmax" in name:
        np.testing.assert_array_equal(actual, ReferenceEvaluator(model).run(None, inputs)[0])

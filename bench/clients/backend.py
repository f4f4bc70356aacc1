"""Runs some of ONNX's node tests through its runner. `./dev conformance onnx` has all of them."""

import re
import unittest
import warnings

import onnx.backend.test

import sennit.backend
from bench.clients.common import require

#: Between them, they have several inputs and outputs, scalars, empty tensors and sizes from data.
CHOSEN = re.compile(
    r"test_(add|basic_conv|gemm|split|reshape|nonzero|top_k|clip|where|loop11|if)"
    r"(_(?!seq|opt|to_sequence).*)?_cpu"
)


def main() -> None:
    warnings.simplefilter("ignore")
    runner = onnx.backend.test.BackendTest(sennit.backend, __name__)  # type: ignore[arg-type]
    nodes = runner.test_cases["OnnxBackendNodeModelTest"]
    suite = unittest.TestSuite(nodes(name) for name in dir(nodes) if CHOSEN.fullmatch(name))
    result = unittest.TextTestRunner(verbosity=0).run(suite)
    require(result.testsRun and result.wasSuccessful() and not result.skipped, "see above")


if __name__ == "__main__":
    main()

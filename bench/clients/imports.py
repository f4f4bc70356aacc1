"""Imports and uses four libraries in one process, in each of their orders."""

import importlib
import itertools
import subprocess
import sys

import numpy as np

from bench.clients.common import require

LIBRARIES = ("sennit", "onnx", "onnxruntime", "torch")
MODEL = """<ir_version: 9, opset_import: ["": 19]>
g (float[N,64] x) => (float[N,64] y) { y = Softmax(x) }"""


def use_together() -> None:
    import onnx
    import onnxruntime
    import torch

    import sennit

    proto = onnx.parser.parse_model(MODEL)
    onnx.checker.check_model(proto)
    x = torch.linspace(-3, 3, 64 * 32).reshape(64, 32).T
    y = torch.empty(32, 64)
    model = sennit.compile(proto)
    model.run({"x": x}, out={"y": y})
    torch.testing.assert_close(y, x.softmax(-1))
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    np.testing.assert_allclose(y.numpy(), session.run(None, {"x": x.numpy()})[0], rtol=1e-5)
    # An exception unwinds through C++ runtimes that the others may have loaded first.
    try:
        model.run({"x": x.bfloat16()})
    except sennit.InvalidError as error:
        require("but got bf16[32x64]" in str(error), str(error))
    else:
        require(False, "an input of the wrong type was taken")


def main() -> None:
    if order := sys.argv[1:]:
        for name in order:
            importlib.import_module(name)
        use_together()
        return
    orders = list(itertools.permutations(LIBRARIES))
    for each in orders:
        command = [sys.executable, "-m", "bench.clients.imports", *each]
        require(subprocess.run(command, check=False).returncode == 0, f"in the order {each}")
    print(f"  all {len(orders)} orders work")


if __name__ == "__main__":
    main()

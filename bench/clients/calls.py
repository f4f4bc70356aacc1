"""Times a model that does next to nothing, from C++ and from Python."""

import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime

import sennit.ort
from bench import report
from bench.clients.common import require
from bench.process import SENNIT

MODEL = """<ir_version: 9, opset_import: ["": 19]>
g (float[1,16] x) => (float[1,16] y) { y = Relu(x) }"""
MOST_EXTRA_MICROSECONDS = 10
CALLS = 200


def microseconds(call: Callable[[], object]) -> float:
    return 1e6 * statistics.median(timeit.repeat(call, number=CALLS, repeat=101)) / CALLS


def main() -> None:
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        path = Path(file.name)
        path.write_bytes(onnx.parser.parse_model(MODEL).SerializeToString())
        native = float(subprocess.check_output([SENNIT.with_name("call_cost"), path]))
        model, session = sennit.compile(path), sennit.ort.InferenceSession(path)
        peer = onnxruntime.InferenceSession(path)
    x, y = np.zeros((2, 1, 16), np.float32)
    ours = {
        "CompiledModel.run": microseconds(lambda: model.run({"x": x})),
        "with out=": microseconds(lambda: model.run({"x": x}, out={"y": y})),
        "sennit.ort": microseconds(lambda: session.run(["y"], {"x": x})),
    }
    theirs = microseconds(lambda: peer.run(["y"], {"x": x}))
    times = {"C++": native, **ours, "ONNX Runtime": theirs}
    print(report.table([{"A tiny Relu": name, "µs": f"{us:.2f}"} for name, us in times.items()]))
    extra = max(ours.values()) - native
    require(extra < MOST_EXTRA_MICROSECONDS, f"Python adds {extra:.1f} µs")


if __name__ == "__main__":
    main()

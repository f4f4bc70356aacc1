"""Builds small ONNX models, and runs them through the `sennit` program and ONNX Runtime."""

import itertools
import json
import os
import struct
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Declared = Array | Sequence[int | str | None]
"""An input's type: an example array, or the shape of an f32 tensor, whose sizes may be open."""

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SENNIT_BINARY", ROOT / "build" / "bin" / "sennit")).resolve()
OPSET = 19
IR_VERSION = 9


def random_array(*shape: int, seed: int = 0) -> Array:
    """Normally distributed f32 values."""
    return np.asarray(np.random.default_rng(seed).standard_normal(shape), dtype=np.float32)


def write_safetensors(path: Path, **arrays: Array) -> Path:
    """Takes f32 arrays."""
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    encoded = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(encoded)) + encoded + data)
    return path


def _declare(name: str, declared: Declared) -> onnx.ValueInfoProto:
    if isinstance(declared, np.ndarray):
        element = helper.np_dtype_to_tensor_dtype(declared.dtype)
        return helper.make_tensor_value_info(name, element, declared.shape)
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, declared)


def _initializers(weights: Arrays | None) -> list[onnx.TensorProto]:
    return [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()]


def model_from_nodes(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, Declared],
    outputs: Sequence[str],
    weights: Arrays | None = None,
    opset: int = OPSET,
) -> onnx.ModelProto:
    """A model of `onnx.helper.make_node` nodes. The outputs' types are inferred."""
    graph = helper.make_graph(
        nodes,
        "graph",
        [_declare(name, declared) for name, declared in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        _initializers(weights),
    )
    opsets = [helper.make_opsetid("", opset)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    return onnx.shape_inference.infer_shapes(model)


def model_from_text(
    graph: str, weights: Arrays | None = None, opset: int = OPSET
) -> onnx.ModelProto:
    """A model in ONNX's text syntax: `g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }`."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}]>'
    model = onnx.parser.parse_model(f"{header}\n{graph}")
    model.graph.initializer.extend(_initializers(weights))
    return model


def run_onnx_runtime(model: onnx.ModelProto | Path, inputs: Arrays) -> list[Array]:
    """The oracle's outputs. Its optimizer is off, so that it computes what the model says."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, dict(inputs)))


def assert_agrees(actual: Array, expected: Array, tolerance: float = 1e-4) -> None:
    """Floats agree within `tolerance` in relative L2 norm, with NaNs and infinities in the same
    places. Other types agree exactly."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    exact = ~np.isfinite(expected) if expected.dtype.kind == "f" else np.full(expected.shape, True)
    np.testing.assert_array_equal(actual[exact], expected[exact])
    wanted = expected[~exact].astype(np.float64)
    error, norm = np.linalg.norm(actual[~exact] - wanted), np.linalg.norm(wanted)
    assert error <= tolerance * norm, f"the error is {error:.3g} against a norm of {norm:.3g}"


class Sennit:
    """The `sennit` program, working in `folder`. An argument may be a model or an array, which is
    saved there and passed as a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {**os.environ, "SENNIT_CACHE_DIR": str(folder / "cache")}
        self.environment.pop("SENNIT_THREADS", None)
        self._numbers = itertools.count()

    def new_path(self, suffix: str = "") -> Path:
        return self.folder / f"file{next(self._numbers)}{suffix}"

    def save(self, value: onnx.ModelProto | Array) -> Path:
        if isinstance(value, onnx.ModelProto):
            path = self.new_path(".onnx")
            path.write_bytes(value.SerializeToString())
        else:
            path = self.new_path(".npy")
            np.save(path, value)
        return path

    def call(self, *arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs the program and asserts its exit status. What it prints must be valid UTF-8."""
        words = [
            str(self.save(word) if isinstance(word, onnx.ModelProto | np.ndarray) else word)
            for word in arguments
        ]
        result = subprocess.run(
            [str(BINARY), *words],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
        )
        assert result.returncode == status, (
            f"status {result.returncode}: {result.stderr or result.stdout}"
        )
        return result

    def json(self, *arguments: object, status: int = 0) -> Any:
        """What the command prints under `--json`."""
        return json.loads(self.call(*arguments, "--json", status=status).stdout)

    def error(self, *arguments: object, status: int = 2) -> str:
        """The message of a command that must fail."""
        return self.call(*arguments, status=status).stderr

    def input_options(self, inputs: Arrays) -> list[str]:
        """`-i NAME=FILE` for each array."""
        return [word for name, v in inputs.items() for word in ("-i", f"{name}={self.save(v)}")]

    def run(self, model: onnx.ModelProto | Path, inputs: Arrays, *options: object) -> list[Array]:
        """The outputs of `sennit run`, in the model's order."""
        folder = self.new_path()
        self.call("run", model, *self.input_options(inputs), "-o", folder, *options)
        count = len(list(folder.iterdir()))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]

    def assert_matches_onnx_runtime(
        self,
        model: onnx.ModelProto | Path,
        inputs: Arrays,
        *options: object,
        tolerance: float = 1e-4,
    ) -> None:
        outputs = self.run(model, inputs, *options)
        for actual, expected in zip(outputs, run_onnx_runtime(model, inputs), strict=True):
            assert_agrees(actual, expected, tolerance)

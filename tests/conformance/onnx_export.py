"""Writes the `onnx` package's node tests to a folder. It runs in the toolchain, which has that."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

TYPE_NAMES = "BOOL INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 FLOAT16 FLOAT DOUBLE"
TYPES = {getattr(TensorProto, name) for name in TYPE_NAMES.split()}
PLAIN_NAMES = "UNDEFINED BOOL INT8 UINT8 INT32 UINT32 INT64 UINT64 FLOAT"


def is_wanted(model: onnx.ModelProto) -> bool:
    """Whether it is in the default domain, with only tensors of the usual types in and out."""
    ends = [*model.graph.input, *model.graph.output]
    return all(not node.domain for node in model.graph.node) and all(
        end.type.tensor_type.elem_type in TYPES for end in ends
    )


def has_plain_types(model: onnx.ModelProto) -> bool:
    """Whether it has no tensor of 16 bits and none of f64."""
    plain = {getattr(TensorProto, name) for name in PLAIN_NAMES.split()}
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = [*graph.input, *graph.output, *graph.value_info]
    return all(value.type.tensor_type.elem_type in plain for value in values)


def as_array(value: Any) -> NDArray[Any]:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def write_test(test: TestCase, model: onnx.ModelProto, folder: Path) -> dict[str, Any]:
    """Also writes a model in which all inputs are constants, except a first one of floats."""
    folder.mkdir()
    ((given, expected),) = test.data_sets or []
    inputs = [as_array(value) for value in given]
    for prefix, values in (("input", inputs), ("output", expected)):
        for index, value in enumerate(values):
            np.save(folder / f"{prefix}_{index}.npy", as_array(value).copy(order="C"))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    kept = int(bool(inputs) and inputs[0].dtype.kind == "f" and inputs[0].ndim > 0)
    for declared, array in list(zip(model.graph.input, inputs, strict=True))[kept:]:
        model.graph.initializer.append(numpy_helper.from_array(array, declared.name))
    (folder / "frozen.onnx").write_bytes(model.SerializeToString())
    is_expanded = "_expanded" in test.name
    return {
        "name": test.name,
        "operator": "EXPANDED" if is_expanded else model.graph.node[-1].op_type.upper(),
        "inputs": len(inputs),
        "frozen_inputs": kept,
        "outputs": len(expected),
        "has_plain_types": has_plain_types(model),
        "relative_tolerance": test.rtol,
        "absolute_tolerance": test.atol,
    }


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir()
    warnings.simplefilter("ignore")
    index = [
        write_test(test, test.model, folder / test.name)
        for test in collect_testcases()
        if test.model is not None and is_wanted(test.model)
    ]
    (folder / "index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main()

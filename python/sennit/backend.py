"""Sennit as an ONNX backend, for `onnx.backend.test.BackendTest(sennit.backend)`.

Only this module needs the `onnx` package.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import sennit

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        expected = f"expected {len(names)} inputs ({', '.join(names)})"
        raise sennit.InvalidError(f"{expected}, but got {len(values)}")
    return dict(zip(names, values, strict=True))


class BackendRep(base.BackendRep):
    def __init__(self, model: sennit.CompiledModel) -> None:
        self.model = model
        self._input_names = [tensor.name for tensor in model.inputs]
        self._output_names = [tensor.name for tensor in model.outputs]
        self._outputs = base.namedtupledict("Outputs", self._output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list, a dictionary or one array. The outputs go by position or by name."""
        results = self.model.run(_by_name(self._input_names, inputs))
        return self._outputs(*(results[name] for name in self._output_names))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether Sennit has all of the model's operators and types."""
        try:
            return cls.supports_device(device) and not sennit.load(model).unsupported_operators
        except sennit.UnsupportedError:
            return False

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Takes `threads` and `precision`. ONNX's runner passes its tolerances too."""
        if not cls.supports_device(device):
            raise sennit.InvalidError(f"unknown device '{device}': expected CPU")
        return BackendRep(
            sennit.compile(model, threads=kwargs.get("threads"), precision=kwargs.get("precision"))
        )

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one operator, as of the newest opset or of `opset_version`."""
        named = _by_name([name for name in node.input if name], inputs)
        arrays = {name: np.asarray(value) for name, value in named.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], node.op_type, declared, outputs)
        model = onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=[opset]))
        return cls.run_model(model, arrays, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device

"""Models of one ONNX node, and short ways to write their operands."""

from dataclasses import dataclass

import numpy as np
from onnx import helper

from harness import model_from_nodes
from harness import random_array as normal


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def other(*shape):
    return normal(*shape, seed=1)


@dataclass
class Fed:
    """Marks an operand after the first as an input. The others are initializers."""

    array: np.ndarray


@dataclass
class Case:
    op: str
    operands: tuple
    opset: int
    outputs: int
    attributes: dict
    feeds_first: bool = True

    def __str__(self):
        return self.op

    def build(self):
        """The model of one node, and its inputs."""
        inputs, weights, names = {}, {}, []
        for index, operand in enumerate(self.operands):
            names.append("" if operand is None else f"x{index}")
            if isinstance(operand, Fed):
                inputs[names[-1]] = operand.array
            elif operand is not None:
                (inputs if index == 0 and self.feeds_first else weights)[names[-1]] = np.asarray(
                    operand
                )
        outputs = [f"y{index}" for index in range(self.outputs)]
        node = helper.make_node(self.op, names, outputs, name="subject", **self.attributes)
        model = model_from_nodes([], inputs, outputs, weights, self.opset)
        model.graph.node.append(node)
        if node.domain:
            model.opset_import.append(helper.make_opsetid(node.domain, 1))
        return model, inputs


def case(op, *operands, opset=19, outputs=1, **attributes):
    return Case(op, operands, opset, outputs, attributes)

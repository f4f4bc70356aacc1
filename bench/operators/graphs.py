"""Turns a few nodes into a model, alone or between two convolutions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

type Array = np.ndarray[Any, Any]

#: Few, so that the convolutions around an operator do not hide it.
OUTER_CHANNELS = 16


class Draw:
    """Sizes and values for one case."""

    def __init__(self, seed: list[int], is_large: bool) -> None:
        self.numbers = np.random.default_rng(seed)
        self.is_large = is_large

    def size(self, small: int, large: int, step: int = 1) -> int:
        """Within a quarter of the one that applies."""
        about = (large if self.is_large else small) * self.numbers.uniform(0.75, 1.25)
        return max(1, round(about / step)) * step

    def floats(self, *shape: int) -> Array:
        return self.numbers.standard_normal(shape, np.float32)

    def weights(self, *shape: int) -> Array:
        return self.floats(*shape) * np.float32(np.prod(shape[1:]) ** -0.5)

    def integers(self, end: int, *shape: int) -> Array:
        return self.numbers.integers(0, end, shape)

    def features(self, step: int = 1) -> Array:
        return self.floats(
            1, self.size(32, 96, 8), self.size(28, 96, step), self.size(28, 96, step)
        )

    def picture(self, channels: int = 3) -> Array:
        return self.floats(1, channels, self.size(96, 480), self.size(128, 640))

    def tokens(self) -> Array:
        return self.floats(1, self.size(40, 600), self.size(256, 1024, 64))


@dataclass(frozen=True)
class Nodes:
    """In ONNX's text form. They read `x`, and write `y` and perhaps `z`."""

    text: str
    x: Array
    constants: Mapping[str, Any] = field(default_factory=dict)
    #: Further inputs.
    fed: Mapping[str, Array] = field(default_factory=dict)
    opset: int = 20


@dataclass(frozen=True)
class Workload:
    model: bytes
    feeds: Mapping[str, Array]


def as_constant(value: Any) -> Array:
    array = np.asarray(value)
    return array if isinstance(value, np.ndarray) or array.dtype != float else array.astype("f4")


def assemble(text: str, nodes: Nodes, feeds: Mapping[str, Array], outputs: str) -> Workload:
    header = f'<ir_version: 10, opset_import: ["" : {nodes.opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} case () => ({outputs}) {{ {text} }}")
    model.graph.input.extend(
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in feeds.items()
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(as_constant(value), name) for name, value in nodes.constants.items()
    )
    return Workload(model.SerializeToString(), feeds)


def alone(nodes: Nodes) -> Workload:
    outputs = "y, z" if "y, z =" in nodes.text else "y"
    return assemble(nodes.text, nodes, {"x": nodes.x, **nodes.fed}, outputs)


def as_maps(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape in which a convolution takes or gives a tensor."""
    return shape if len(shape) >= 3 else (1, 1, *shape)[-3:]


def between_convolutions(nodes: Nodes, result: Array, draw: Draw) -> Workload:
    """`result` is what the nodes give alone. Its last axis may be another size here."""
    first, last = as_maps(nodes.x.shape), as_maps(result.shape)
    element = helper.np_dtype_to_tensor_dtype(nodes.x.dtype)
    is_float = nodes.x.dtype.kind == "f"
    text = f"""
        convolved = Conv(source, first_weights)
        shaped = Reshape(convolved, first_shape)
        {"" if is_float else "magnitudes = Abs(shaped)"}
        x = Cast<to = {element}>({"shaped" if is_float else "magnitudes"})
        {nodes.text}
        floats = Cast<to = 1>(y)
        maps = Reshape(floats, last_shape)
        sink = Conv(maps, last_weights)
    """
    constants = {
        **nodes.constants,
        "first_weights": draw.weights(first[1], OUTER_CHANNELS, *[1] * (len(first) - 2)),
        "first_shape": nodes.x.shape,
        "last_shape": (*last[:-1], -1),
        "last_weights": draw.weights(OUTER_CHANNELS, last[1], *[1] * (len(last) - 2)),
    }
    feeds = {"source": draw.floats(first[0], OUTER_CHANNELS, *first[2:]), **nodes.fed}
    return assemble(text, Nodes(text, nodes.x, constants, opset=nodes.opset), feeds, "sink")

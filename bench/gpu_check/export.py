"""Writes the models of the GPU check, and a list of its cases, into a folder. Argument: FOLDER"""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bench.gpu_check.networks import all_networks

#: Weights repeat these many random numbers, which keeps the files small. It is a prime, so that no
#: two filters are alike.
POOL = 65521


class Value(NamedTuple):
    name: str
    channels: int = 0


class OnnxLayers:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.pool = self.constant(self.random.standard_normal(POOL, np.float32))

    def constant(self, array: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weights(self, *shape: int, scale: float = 1) -> str:
        """Nodes that fold into a constant."""
        first = int(self.random.integers(POOL))
        end = first + math.prod(shape)
        scaled = self.node("Mul", self.pool, self.constant(np.float32(scale)))
        repeated = self.node("Tile", scaled, self.constant([end // POOL + 1]))
        taken = self.node("Slice", repeated, self.constant([first]), self.constant([end]))
        return self.node("Reshape", taken, self.constant(shape))

    def convolve(
        self, x: Value, outputs: int, taps: int = 1, stride: int = 1, then: str = "", group: int = 1
    ) -> Value:
        channels = x.channels // group
        gain = 1.4 if then else 0.6
        filters = self.weights(outputs, channels, taps, taps, scale=gain / channels**0.5 / taps)
        window = {"pads": [taps // 2] * 4, "strides": [stride] * 2, "group": group}
        y = self.node("Conv", x.name, filters, self.weights(outputs, scale=0.1), **window)
        if then:
            y = (
                self.node("Relu", y)
                if then == "relu"
                else self.node("Mul", y, self.node("Sigmoid", y))
            )
        return Value(y, outputs)

    def relu(self, x: Value) -> Value:
        return x._replace(name=self.node("Relu", x.name))

    def add(self, a: Value, b: Value) -> Value:
        return a._replace(name=self.node("Add", a.name, b.name))

    def concat(self, parts: Sequence[Value]) -> Value:
        names, channels = zip(*parts, strict=True)
        return Value(self.node("Concat", *names, axis=1), sum(channels))

    def halves(self, x: Value) -> Sequence[Value]:
        first = self.node("Split", x.name, axis=1, num_outputs=2)
        self.nodes[-1].output.append(f"{first}_second")
        return [Value(name, x.channels // 2) for name in self.nodes[-1].output]

    def max_pool(self, x: Value, taps: int, stride: int) -> Value:
        window = {"kernel_shape": [taps] * 2, "pads": [taps // 2] * 4, "strides": [stride] * 2}
        return x._replace(name=self.node("MaxPool", x.name, **window))

    def mean_pool(self, x: Value) -> Value:
        return x._replace(name=self.node("GlobalAveragePool", x.name))

    def upsample(self, x: Value, mode: str = "nearest") -> Value:
        scales = self.constant(np.array([1, 1, 2, 2], np.float32))
        return x._replace(name=self.node("Resize", x.name, "", scales, mode=mode))

    def save(self, outputs: Sequence[str], channels: int, file: Path) -> None:
        """Its one input is `x`."""
        image = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", channels, "H", "W"])
        results = [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in outputs]
        graph = helper.make_graph(self.nodes, file.stem, [image], results, self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), file)


def products(net: OnnxLayers, x: Value) -> list[str]:
    thin = net.convolve(x, 3, 3)
    depthwise = net.convolve(x, x.channels, 5, 2, "relu", group=x.channels)
    wide = [net.convolve(x, 200), net.convolve(x, 72, 3, 2, "silu"), net.convolve(thin, 40, 7, 2)]
    return [y.name for y in (*wide, depthwise, net.convolve(net.mean_pool(x), 300))]


def integer_products(net: OnnxLayers, x: Value) -> list[str]:
    zero = net.constant(np.uint8(9))
    rounded = net.node("QuantizeLinear", x.name, net.constant(np.float32(1 / 128)), zero)
    results = []
    for outputs, taps in ((136, 1), (40, 3), (5, 3)):
        filters = net.random.integers(-128, 128, (outputs, x.channels, taps, taps), np.int8)
        sums = net.node("ConvInteger", rounded, net.constant(filters), zero, pads=[taps // 2] * 4)
        results.append(net.node("Cast", sums, to=TensorProto.FLOAT))
    return results


def four_bit_weights(net: OnnxLayers, x: Value) -> list[str]:
    blocks = (72, x.channels // 16)
    codes = net.constant(net.random.integers(0, 256, (*blocks, 8), np.uint8))
    scales = net.constant(net.random.random(math.prod(blocks), np.float32) / 16)
    shape = {"K": x.channels, "N": blocks[0], "bits": 4, "block_size": 16}
    rows = [net.node("Transpose", y.name, perm=[0, 2, 3, 1]) for y in (x, net.mean_pool(x))]
    return [
        net.node("MatMulNBits", y, codes, scales, domain="com.microsoft", **shape) for y in rows
    ]


def attention(net: OnnxLayers, x: Value) -> list[str]:
    heads = net.constant([0, 2, x.channels // 2, -1])
    queries, keys, values = (
        net.node("Reshape", net.convolve(x, x.channels).name, heads) for _ in range(3)
    )
    queries, values = (net.node("Transpose", y, perm=[0, 1, 3, 2]) for y in (queries, values))
    return [net.node("MatMul", net.node("Softmax", net.node("MatMul", queries, keys)), values)]


def rows_and_windows(net: OnnxLayers, x: Value) -> list[str]:
    flat = net.node("Flatten", x.name, axis=2)
    return [
        net.node("Softmax", flat),
        net.node("Softmax", x.name, axis=1),
        net.node("LayerNormalization", x.name, net.constant(np.ones(1, np.float32))),
        net.node("ReduceMax", flat, net.constant([1])),
        net.node("AveragePool", x.name, kernel_shape=[3, 3]),
        net.max_pool(x, 5, 2).name,
    ]


def maps_and_lookups(net: OnnxLayers, x: Value) -> list[str]:
    scaled = net.node("Mul", x.name, net.constant(np.float32(5000)))
    return [
        *(net.node(op, x.name) for op in ("Gelu", "Log", "Sqrt", "Tanh", "Reciprocal")),
        net.node("Sin", scaled),
        net.node("Mod", scaled, net.constant(np.float32(3.5)), fmod=1),
        net.node("Transpose", x.name, perm=[0, 3, 2, 1]),
        net.upsample(x, "linear").name,
        net.node("Gather", x.name, net.constant([5, -1, 0, 5]), axis=1),
        net.node("CumSum", x.name, net.constant(3)),
        net.node("DFT", net.node("Unsqueeze", x.name, net.constant([4]))),
    ]


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    families = [products, integer_products, four_bit_weights, attention]
    families += [rows_and_windows, maps_and_lookups]
    shapes = {}
    for family in families:
        net = OnnxLayers()
        net.save(family(net, Value("x", 48)), 48, folder / f"{family.__name__}.onnx")
        shapes[family.__name__] = [2, 48, 19, 23]
    for name, (network, side) in all_networks().items():
        net = OnnxLayers()
        net.save([y.name for y in network(net, Value("x", 3))], 3, folder / f"{name}.onnx")
        shapes[name] = [1, 3, side, side]
    net = OnnxLayers()
    net.save([net.node("Identity", "x")], 3, folder / "picture.onnx")
    (folder / "shapes.json").write_text(json.dumps(shapes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""A small valid model in each format. They have few weights, so that damage hits what matters."""

import subprocess
from pathlib import Path

import numpy as np
import onnx.parser

from bench.tosa import arm
from bench.tosa.graph import PROPAGATE, Graph, element_type
from tests.robustness.program import Case
from tools.cache import ROOT

SHADER = Path(__file__).with_name("specimen.comp")
ASSEMBLY = ROOT / "examples" / "graph_constants" / "sharpen.spvasm"

NETWORK = """
g (float[1,2,6,6] x, int64[3] i) => (float[] y)
<float[2,2,1,3] w = {1,2,3,4,5,6,7,8,9,1,2,3}, float[4] s = {1,1,2,2}, int64[2] z = {4,-1},
 int64[1] m = {1}, int64[1] n = {9}, int64[8] p = {0,0,1,0,0,0,0,1}, int64 r = {2}, bool t = {1}> {
  a = Conv<pads = [0,1,0,1], strides = [1,1], dilations = [1,1], group = 1>(x, w)
  b = MaxPool<kernel_shape = [2,2], strides = [2,2]>(a)
  c = Resize<mode = "linear">(b, , s)
  d = Concat<axis = 1>(a, c)
  e = Pad(d, p)
  f = Reshape(e, z)
  h = Slice(f, m, n, m)
  j = Gather<axis = 0>(h, i)
  k = Transpose<perm = [1,0]>(j)
  l = MatMul(j, k)
  y = Loop(r, t, l) <body = o (int64 q, bool u, float[] v) => (bool U, float[] V) {
    U = Identity(u)
    V = Softmax<axis = 1>(v)
  }>
}"""


def from_text(graph: str, opset: int = 21) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]>\n{graph}')


def tosa_network() -> bytes:
    net = Graph()
    x, rows = net.input((1, 4, 4, 2), "INT8"), net.input((1, 3), "INT32")
    weights = net.constant(np.arange(12, dtype=np.int8).reshape(2, 1, 3, 2))
    zero = net.constant([0], "INT8")
    operands = [x, weights, net.constant([5, -5], "INT32"), zero, zero]
    window = [0, 0, 1, 1], [1, 1], [1, 1], False, element_type("INT32")
    sums = net.apply("CONV2D", operands, *window, element="INT32")
    levels = net.rescale(sums, 0.01, "INT8", (0, 1))
    pooling = [2, 2], [2, 2], [0, 0, 0, 0], PROPAGATE
    pooled = net.apply("MAX_POOL2D", [levels], *pooling, shape=(1, 2, 2, 2))
    padded = net.apply(
        "PAD", [net.reshape(pooled, (1, 4, 2)), net.shape(0, 0, 1, 0, 0, 1), zero], shape=(1, 5, 3)
    )
    picked = net.apply("GATHER", [padded, rows], shape=(1, 3, 3))
    return net.serialize([net.transpose(picked, [2, 0, 1])])


def make_specimens(folder: Path) -> list[Case]:
    def converted(*command: str | Path) -> bytes:
        subprocess.run([*command, "-o", folder / "converted"], check=True)
        return (folder / "converted").read_bytes()

    tosa = folder / "network.tosa"
    tosa.write_bytes(tosa_network())
    dispatch = "--groups 2 --push 0=0.5 --push 1=20 --shape 0=64 --shape 1=17 --shape 2=4x16x4"
    shader_options = tuple(dispatch.split())
    module = converted("glslang", "--quiet", "-V", "-g0", SHADER)
    return [
        Case("network.onnx", from_text(NETWORK).SerializeToString()),
        Case("network.tosa", tosa.read_bytes()),
        Case("network.vgf", arm.convert_to_vgf(tosa).read_bytes()),
        Case("graph.spv", converted("spirv-as", ASSEMBLY)),
        Case("graph.spvasm", ASSEMBLY.read_bytes()),
        Case("shader.comp", SHADER.read_bytes(), shader_options),
        Case("shader.spv", module, shader_options),
    ]

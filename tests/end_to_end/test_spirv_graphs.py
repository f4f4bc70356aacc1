"""SPIR-V data graphs, as assembly and as binaries, against values computed with NumPy."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from harness import assert_agrees, random_array, write_safetensors

PICTURE = random_array(1, 20, 20, 3)
FP32 = 3


class Module:
    """Writes the assembly of a graph with one f32 input and one output."""

    def __init__(self):
        self.definitions = {}

    def define(self, instruction):
        return self.definitions.setdefault(instruction, f"%v{len(self.definitions)}")

    def number(self, value):
        return self.define(f"OpConstant %Int {value}")

    def composite(self, kind, values):
        return self.define(f"OpConstantComposite {kind} {' '.join(map(self.number, values))}")

    def tensor_type(self, shape, element="%Float"):
        rank = self.number(len(shape))
        extents = self.composite(self.define(f"OpTypeArray %Int {rank}"), shape)
        return self.define(f"OpTypeTensorARM {element} {rank} {extents}")

    def integers(self, *values):
        return self.composite(self.tensor_type([len(values)], "%Int"), values)

    def zero_point(self):
        return self.define(f"OpConstantNull {self.tensor_type([1])}")

    def graph_constant(self, identifier, shape):
        return self.define(f"OpGraphConstantARM {self.tensor_type(shape)} {identifier}")

    def save(self, path, operations, input_shape, output_shape):
        """Each operation is a list of words, and the last one's result is the output."""
        types = [self.tensor_type(input_shape), self.tensor_type(output_shape)]
        pointers = [self.define(f"OpTypePointer UniformConstant {kind}") for kind in types]
        first = self.number(0)
        lines = [
            *(f"OpCapability {name}" for name in ["Shader", "TensorsARM", "GraphARM"]),
            *(f'OpExtension "SPV_ARM_{name}"' for name in ["tensors", "graph"]),
            '%tosa = OpExtInstImport "TOSA.001000.1"',
            "OpMemoryModel Logical GLSL450",
            "%Bool = OpTypeBool",
            "%Int = OpTypeInt 32 0",
            "%Float = OpTypeFloat 32",
            "%false = OpConstantFalse %Bool",
            *(f"{name} = {instruction}" for instruction, name in self.definitions.items()),
            f"%Graph = OpTypeGraphARM 1 {types[0]} {types[1]}",
            f"%in = OpVariable {pointers[0]} UniformConstant",
            f"%out = OpVariable {pointers[1]} UniformConstant",
            'OpGraphEntryPointARM %graph "main" %in %out',
            "%graph = OpGraphARM %Graph",
            f"%x = OpGraphInputARM {types[0]} {first}",
            *(
                f"%r{index} = OpExtInst {types[1]} %tosa {' '.join(words)}"
                for index, words in enumerate(operations)
            ),
            f"OpGraphSetOutputARM %r{len(operations) - 1} {first}",
            "OpGraphEndARM",
        ]
        path.write_text("\n".join(lines))
        return path


def windows(picture, kernel, pad, stride, dilation=(1, 1), fill=0.0):
    """[batch, rows, columns, channels, kernel rows, kernel columns], in f64."""
    padded = np.pad(picture.astype(float), [(0, 0), pad[:2], pad[2:], (0, 0)], constant_values=fill)
    spans = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    every = sliding_window_view(padded, spans, axis=(1, 2))
    return every[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


def convolution(sennit, weights, bias, pad=(1, 1, 1, 1), stride=(1, 1), dilation=(1, 1)):
    """The module that convolves PICTURE with graph constants 0 and 1, and what it must give."""
    seen = windows(PICTURE, weights.shape[1:3], pad, stride, dilation)
    expected = (np.einsum("nyxcij,oijc->nyxo", seen, weights) + bias).astype(np.float32)
    module = Module()
    attributes = [module.integers(*values) for values in (pad, stride, dilation)]
    constants = [module.graph_constant(0, weights.shape), module.graph_constant(1, bias.shape)]
    words = ["CONV2D", *attributes, module.number(FP32), "%false", "%x", *constants]
    words += [module.zero_point()] * 2
    path = module.save(sennit.new_path(".spvasm"), [words], PICTURE.shape, expected.shape)
    return path, expected


def assemble(path):
    assembler = shutil.which("spirv-as", path=Path(sys.executable).parent) or "spirv-as"
    binary = path.with_suffix(".spv")
    subprocess.run([assembler, path, "-o", binary], check=True)
    return binary


def constant_options(sennit, *arrays):
    return [word for key, a in enumerate(arrays) for word in ("-c", f"{key}={sennit.save(a)}")]


CROSS = np.float32([[0, -0.5, 0], [-0.5, 2, -0.5], [0, -0.5, 0]])
SHARPEN = np.einsum("oc,ij->oijc", np.eye(3, dtype=np.float32), CROSS), np.zeros(3, np.float32)
ASYMMETRIC = random_array(3, 3, 3, 3, seed=1), np.float32([0.5, -1, 2])


@pytest.mark.parametrize("encode", [Path, assemble], ids=["assembly", "binary"])
@pytest.mark.parametrize("constants", [SHARPEN, ASYMMETRIC], ids=["sharpen", "asymmetric"])
def test_convolution_with_graph_constants(sennit, constants, encode):
    path, expected = convolution(sennit, *constants)
    options = constant_options(sennit, *constants)
    assert_agrees(sennit.run(encode(path), {"input_0": PICTURE}, *options)[0], expected, 1e-6)


def test_graph_constants_from_safetensors(sennit):
    path, expected = convolution(sennit, *ASYMMETRIC)
    weights, bias = ASYMMETRIC
    both = write_safetensors(sennit.new_path(), **{"constant_1": bias, "0": weights})
    for options in (["-c", both], ["-c", f"1={both}", "-c", f"constant_0={both}"]):
        assert_agrees(sennit.run(path, {"input_0": PICTURE}, *options)[0], expected, 1e-6)

    stray = write_safetensors(sennit.new_path(), **{"0": weights, "1": bias, "2": bias})
    assert "graph constant '2'" in sennit.error("explain", path, "-c", stray)
    assert "constant 1 is given twice" in sennit.error(
        "explain", path, "-c", both, "-c", f"1={both}"
    )
    assert "expected ID=FILE" in sennit.error("explain", path, "-c", bias)


def test_convolution_with_an_uneven_window_and_one_bias(sennit):
    constants = random_array(5, 2, 3, 3, seed=1), np.float32([3])
    path, expected = convolution(sennit, *constants, (2, 0, 1, 3), stride=(2, 1), dilation=(1, 3))
    options = constant_options(sennit, *constants)
    assert_agrees(sennit.run(path, {"input_0": PICTURE}, *options)[0], expected, 1e-6)


def test_average_pool_leaves_the_padding_out(sennit):
    kernel, stride, pad = (3, 4), (2, 3), (1, 0, 3, 2)
    seen = windows(PICTURE, kernel, pad, stride, fill=np.nan)
    expected = np.nanmean(seen, axis=(4, 5)).astype(np.float32)
    module = Module()
    attributes = [module.integers(*values) for values in (kernel, stride, pad)]
    words = ["AVG_POOL2D", *attributes, module.number(FP32), "%x", *[module.zero_point()] * 2]
    path = module.save(sennit.new_path(".spvasm"), [words], PICTURE.shape, expected.shape)
    assert_agrees(sennit.run(path, {"input_0": PICTURE})[0], expected, 1e-6)


@pytest.mark.parametrize(
    ("bias", "actual"),
    [([], ""), ([np.zeros(4, np.float32)], "f32[4]"), ([np.zeros(3, np.int32)], "i32[3]")],
    ids=["missing", "misshapen", "mistyped"],
)
def test_a_wrong_graph_constant_is_invalid(sennit, bias, actual):
    path, _ = convolution(sennit, *ASYMMETRIC)
    options = constant_options(sennit, ASYMMETRIC[0], *bias)
    message = sennit.error("run", path, "-i", PICTURE, "-o", "out", *options)
    assert all(part in message for part in ["constant 1", "f32[3]", actual])

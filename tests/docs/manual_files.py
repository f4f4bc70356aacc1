"""Small stand-ins for the models and inputs that the manual's examples name."""

import subprocess

import numpy as np
import onnx
from fences import ROOT
from PIL import Image

from bench.tosa import arm
from harness import BINARY, model_from_text, random_array, write_safetensors
from tosa_networks import Network

#: One file feeds models of every format, so it has three channels both first and last.
INPUT_SHAPE = (1, 3, 256, 3)

DRAW = """#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Scores { float scores[]; };
layout(binding = 1, rgba8) writeonly uniform image2D picture;
layout(push_constant) uniform Parameters { float threshold; };
void main() {
  imageStore(picture, ivec2(gl_GlobalInvocationID), vec4(scores[0] > threshold ? threshold : 0));
}"""

APPLICATION = """#!/bin/sh
echo "$VK_INSTANCE_LAYERS" | grep -q VK_LAYER_SENNIT_data_graph
"""

#: Turns the built-in example into a 3×3 filter, on as many columns as a specialization says.
GRAPH_EDITS = {
    '%sharpen "sharpen"': '%sharpen "main"',
    "OpDecorate %soft Binding 0": "OpDecorate %soft Binding 0\nOpDecorate %columns SpecId 0",
    "%taps = OpConstant %U32 5": "%taps = OpConstant %U32 3",
    "%rows = OpConstant %U32 600": "%rows = OpConstant %U32 3",
    "%columns = OpConstant %U32 960": "%columns = OpSpecConstant %U32 3",
    "%picture_shape = OpConstantComposite": "%picture_shape = OpSpecConstantComposite",
    "%two %two %two %two": "%one %one %one %one",
}


def detector(rows, columns):
    """Has a YOLO's signature, with three classes."""
    graph = f"""g (float[1,3,{rows},{columns}] images) => (float[1,7,anchors] output0) {{
        cells = Conv <strides = [32, 32]> (images, filters)
        output0 = Reshape(cells, flat)
    }}"""
    return model_from_text(graph, {"filters": random_array(7, 3, 1, 1), "flat": [1, 7, -1]})


def classifier():
    graph = """g (float[1,3,224,224] image) => (float[1,10] scores) {
        means = ReduceMean <keepdims = 0> (image, pixels)
        scores = MatMul(means, weights)
    }"""
    return model_from_text(graph, {"pixels": [2, 3], "weights": random_array(3, 10)})


def custom_operator(name):
    model = model_from_text(f"g (float[N] x) => (float[N] y) {{ y = custom.{name}(x) }}")
    model.opset_import.append(onnx.helper.make_opsetid("custom", 1))
    return model


def write_onnx_models(folder):
    models = {
        "model": detector("rows", "columns"),
        "yolov8n": detector(640, 640),
        "yolov8s": detector(640, 640),
        "resnet": classifier(),
        "layer": model_from_text(
            "g (float[4,16] x, float[16,16] w) => (float[4,16] y)"
            "{ product = MatMul(x, w) y = Relu(product) }"
        ),
        "net": custom_operator("Square"),
        "mish": custom_operator("Mish"),
    }
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")


def write_data_graphs(folder):
    network = Network()
    result = network.apply("ABS", [network.given(INPUT_SHAPE, "f4")])
    (folder / "model.tosa").write_bytes(network.serialize([result]))
    arm.convert_to_vgf(folder / "model.tosa")

    assembly = (ROOT / "examples/sharpen/sharpen.spvasm").read_text()
    for old, new in GRAPH_EDITS.items():
        assert old in assembly
        assembly = assembly.replace(old, new)
    command = ["spirv-as", "--target-env", "vulkan1.3", "-o", folder / "graph.spv", "-"]
    subprocess.run(command, input=assembly, text=True, check=True)
    constants = {"weights": random_array(3, 3, 3, 3), "bias": random_array(3)}
    write_safetensors(folder / "weights.safetensors", **constants)


def write_stand_ins(folder):
    write_onnx_models(folder)
    write_data_graphs(folder)
    (folder / "draw.comp").write_text(DRAW)
    np.save(folder / "input.npy", random_array(*INPUT_SHAPE))
    np.save(folder / "x.npy", random_array(1000))
    Image.radial_gradient("L").convert("RGB").save(folder / "photo.jpg")
    for name in ("application", "my_application"):
        (folder / name).write_text(APPLICATION)
        (folder / name).chmod(0o755)
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "build").symlink_to(BINARY.parents[1])

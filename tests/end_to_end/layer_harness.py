"""Runs scenarios through Arm's scenario runner, on Arm's layer or on Sennit's."""

import json
import os
import subprocess

import numpy as np

from bench.contenders import loader_variables
from bench.vulkan import arm_layer
from tools.oracles import VALIDATION

LAYER = "VK_LAYER_SENNIT_data_graph"
VALIDATOR = VALIDATION["VK_INSTANCE_LAYERS"]
WAYS = ["cpu", "vulkan"]
FORMATS = {
    "float32": "VK_FORMAT_R32_SFLOAT",
    "int8": "VK_FORMAT_R8_SINT",
    "int16": "VK_FORMAT_R16_SINT",
}


def run_scenario(sennit, file, layer, *options):
    """On Arm's layer, or on Sennit's in one of its ways, with the validation layer below."""
    command = [arm_layer.scenario_runner(), "--scenario", file, *options]
    if layer == "arm":
        variables = os.environ | arm_layer.layer_variables()
        subprocess.run(command, env=variables, check=True, capture_output=True)
    else:
        sennit.environment |= VALIDATION | loader_variables()
        sennit.environment["VK_INSTANCE_LAYERS"] = f"{LAYER}:{VALIDATOR}"
        sennit.environment["SENNIT_LAYER_DEVICE"] = layer
        sennit.call("exec", "--", *command)


class Scenario:
    """A file for Arm's scenario runner."""

    def __init__(self, sennit):
        self.sennit = sennit
        self.resources = []
        self.commands = []
        self.outputs = []

    def add(self, kind, **fields):
        name = f"{kind}{len(self.resources)}"
        self.resources.append({kind: {"uid": name, **fields}})
        return name

    def tensor(self, shape, dtype, **fields):
        form = {"dims": list(shape), "format": FORMATS[np.dtype(dtype).name]}
        return self.add("tensor", **form, shader_access="readwrite", **fields)

    def input(self, array):
        return self.tensor(array.shape, array.dtype, src=str(self.sennit.save(array)))

    def output(self, shape, dtype):
        self.outputs.append(self.sennit.new_path(".npy"))
        return self.tensor(shape, dtype, dst=str(self.outputs[-1]))

    def dispatch(self, command, tensors, ids=range(2), **fields):
        bindings = [
            {"set": 0, "id": i, "resource_ref": name} for i, name in zip(ids, tensors, strict=True)
        ]
        self.commands.append({command: {"bindings": bindings, **fields}})

    def graph(self, path, *tensors, **fields):
        graph = self.add("graph", src=str(path))
        self.dispatch("dispatch_graph", tensors, graph_ref=graph, **fields)

    def shader(self, code, groups, *tensors):
        source, module = self.sennit.new_path(".comp"), self.sennit.new_path(".spv")
        source.write_text(f"#version 460\n#extension GL_ARM_tensors : require\n{code}")
        glslang = ["glslang", "--quiet", "--target-env", "vulkan1.3", source, "-o", module]
        subprocess.run(glslang, check=True)
        shader = self.add("shader", src=str(module), type="SPIR-V")
        self.dispatch("dispatch_compute", tensors, shader_ref=shader, rangeND=groups)

    def run(self, layer, *options):
        file = self.sennit.new_path(".json")
        file.write_text(json.dumps({"resources": self.resources, "commands": self.commands}))
        run_scenario(self.sennit, file, layer, *options)
        results = [np.load(path) for path in self.outputs]
        for path in self.outputs:
            path.unlink()
        return results

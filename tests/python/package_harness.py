"""Small models for the Python package's tests, and a way to run a script that imports it."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import sennit
from harness import assert_agrees, model_from_text, random_array, run_onnx_runtime

ENDLESS_SHADER = b"""#version 450
layout(binding = 0) readonly buffer Step { float stride; };
layout(binding = 1) writeonly buffer Sum { float sum; };
void main() {
  float total = 0.0;
  while (total < 1.0) total += stride;
  sum = total;
}"""


def compile_endless_shader():
    """It ends only if its input `stride` is positive."""
    return sennit.compile(ENDLESS_SHADER, groups=1, outputs={"sum": ("f32", [1])})


def convolution():
    graph = """g (float[N,3,H,W] x) => (float[N,8,H,W] y, float[N,3,H,W] negated) {
        c = Conv <pads = [1, 1, 1, 1]> (x, w)
        y = Relu(c)
        negated = Neg(x)
    }"""
    return model_from_text(graph, {"w": random_array(8, 3, 3, 3)})


def start_python(*arguments, **options):
    package = Path(sennit.__file__).parents[1]
    variables = {**os.environ, "PYTHONPATH": str(package)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True, **options)


def finish(process):
    """What it prints from here on. It must succeed."""
    try:
        printed, _ = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, printed
    return printed


def run_script(source, *arguments):
    return finish(start_python("-c", textwrap.dedent(source), *arguments))


def assert_matches(subject, tolerance=1e-5):
    """A case of one node gives the outputs of ONNX Runtime."""
    model, inputs = subject.build()
    outputs = sennit.compile(model).run(inputs).values()
    for actual, expected in zip(outputs, run_onnx_runtime(model, inputs), strict=True):
        assert_agrees(actual, expected, tolerance)

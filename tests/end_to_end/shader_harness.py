"""Runs GLSL through the `sennit` program and through a Vulkan driver."""

import dataclasses
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from bench.dispatch import Binding, Dispatch, run_on_driver, sennit_arguments
from harness import Array, Sennit

HEADER = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
"""


def write_shader(sennit: Sennit, source: str) -> Path:
    path = sennit.new_path(".comp")
    path.write_text(HEADER + source)
    return path


def dispatch_of(
    sennit: Sennit, source: str, *bindings: Binding, groups: Any = (1, 1, 1), **options: Any
) -> Dispatch:
    return Dispatch(write_shader(sennit, source), groups, dict(enumerate(bindings)), **options)


def run_on_sennit(sennit: Sennit, dispatch: Dispatch, *options: object) -> list[Array]:
    model, *arguments = sennit_arguments(dispatch, sennit.folder)
    return sennit.run(Path(model), {}, *arguments, *options)


def optimized(sennit: Sennit, dispatch: Dispatch) -> Dispatch:
    """The same shader as spirv-opt leaves it: inlined, and with phis in place of variables."""
    module = sennit.new_path(".spv")
    subprocess.run(["glslang", "--quiet", "-V", "-o", module, dispatch.shader], check=True)
    subprocess.run(
        ["spirv-opt", "-O", "--preserve-bindings", "--scalar-block-layout", "-o", module, module],
        check=True,
    )
    return dataclasses.replace(dispatch, shader=module)


def assert_matches_driver(
    sennit: Sennit, dispatch: Dispatch, tolerance: float = 0, also_optimized: bool = False
) -> list[Array]:
    """Every element is within `tolerance`, absolutely or relatively. Returns the outputs."""
    expected = run_on_driver(dispatch, sennit.folder).outputs
    for variant in [dispatch, optimized(sennit, dispatch)] if also_optimized else [dispatch]:
        for actual, wanted in zip(run_on_sennit(sennit, variant), expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            if tolerance == 0:
                np.testing.assert_array_equal(actual, wanted)
            else:
                relative = tolerance if actual.dtype.kind == "f" else 0
                np.testing.assert_allclose(actual, wanted, rtol=relative, atol=tolerance)
    return expected

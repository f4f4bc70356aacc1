"""Arm's serializers, reference model and converter, from the environment that holds them."""

import functools
import importlib
import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.agreement import Array
from tools.oracles import open_arm_tools


@functools.cache
def prefix() -> Path:
    return Path(os.environ.get("SENNIT_ARM_TOOLS") or open_arm_tools().prefix)


@functools.cache
def module(name: str) -> Any:
    """Every environment has the same Python, so this one can import that one's packages."""
    packages = sysconfig.get_path("platlib", vars={"platbase": str(prefix())})
    if packages not in sys.path:
        sys.path.append(packages)
    return importlib.import_module(name)


def run_reference(graph: bytes, inputs: Sequence[Array]) -> list[Array]:
    """The reference model's outputs for a `.tosa` file."""
    model = module("tosa_tools.tosa_reference_model")
    outputs, status = model.run(graph, inputs)
    if status != model.GraphStatus.TOSA_VALID:
        raise ValueError(f"the reference model says {status.name}")
    return list(outputs)


def convert_to_vgf(source: Path, *options: str) -> Path:
    """Writes a `.vgf` file beside a `.tosa` or MLIR file."""
    target = source.with_suffix(".vgf")
    command = [prefix() / "bin" / "model-converter", "-i", source, "-o", target, *options]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise ValueError(f"model-converter failed on {source}:\n{result.stderr}")
    return target

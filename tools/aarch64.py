"""Builds the runtime for 64-bit Arm, and runs its programs on a PC."""

from __future__ import annotations

import os
from pathlib import Path

from tools.build import build_configured, build_folder, configure, open_toolchain
from tools.cache import ROOT
from tools.environment import Environment

PRESET = "aarch64"
TRIPLE = "aarch64-conda-linux-gnu"
#: A core for each target. The first lacks the dot-product instructions.
CORES = {"neon": "cortex-a53", "neon-dotprod": "cortex-a76"}
#: Names a build folder that is up to date.
BUILT = "SENNIT_AARCH64_BUILD"


def open_tools() -> Path:
    """The folder with the cross-compiler and qemu."""
    return Environment("aarch64", ROOT / "tools" / "aarch64.yml").prefix


def c_compiler() -> Path:
    return open_tools() / "bin" / f"{TRIPLE}-gcc"


def build_runtime() -> Path:
    """Returns the build folder."""
    toolchain = open_toolchain()
    toolchain.variables["SENNIT_AARCH64_TOOLS"] = str(open_tools())
    configure(toolchain, PRESET)
    build_configured(toolchain, "all", preset=PRESET)
    return build_folder(PRESET)


def emulator(target: str) -> list[str]:
    """The words that go before a program for AArch64, to run it on a core of that target."""
    tools = open_tools()
    libraries = tools / TRIPLE / "sysroot"
    return [str(tools / "bin" / "qemu-execve-aarch64"), "-cpu", CORES[target], "-L", str(libraries)]


def runner(target: str) -> list[str]:
    """The words that start `sennit-run` on such a core."""
    folder = Path(os.environ.get(BUILT) or build_runtime())
    return [*emulator(target), str(folder / "bin" / "sennit-run")]

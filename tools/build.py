"""Builds the C++ code with the pinned toolchain and the compiler cache that clones share."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from tools.cache import CACHE, ROOT
from tools.environment import Environment
from tools.notices import keep_licences

BUILD = ROOT / "build"
JOBS = len(os.sched_getaffinity(0))


def open_toolchain() -> Environment:
    toolchain = Environment("toolchain", ROOT / "environment.yml")
    toolchain.variables.update(
        SENNIT_TOOLCHAIN=str(toolchain.prefix),
        CCACHE_DIR=str(CACHE / "ccache"),
        # With paths relative to the clone, another clone finds the same objects.
        CCACHE_BASEDIR=str(ROOT),
        CCACHE_NOHASHDIR="1",
    )
    toolchain.variables.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(JOBS))
    # Only installing needs them, and it tells what to do if they are gone already.
    with contextlib.suppress(FileNotFoundError):
        keep_licences(toolchain.prefix)
    return toolchain


def build_folder(preset: str) -> Path:
    return BUILD if preset == "release" else BUILD / preset


def configure(toolchain: Environment, preset: str = "release") -> None:
    settings_file = build_folder(preset) / "CMakeCache.txt"
    settings = settings_file.read_text() if settings_file.exists() else ""
    # CMake's saved settings survive neither another toolchain nor a move of the clone.
    usable = all(f"={path}\n" in settings for path in (toolchain.prefix, ROOT))
    result = toolchain.capture("cmake", "--preset", preset, *([] if usable else ["--fresh"]))
    if result.returncode != 0:
        sys.exit(result.stdout)


def build_configured(toolchain: Environment, *targets: str, preset: str = "release") -> None:
    toolchain.run("cmake", "--build", build_folder(preset), "--target", *targets)


def build(*targets: str, preset: str = "release") -> Environment:
    """Does all set-up, builds the targets, and returns the toolchain."""
    toolchain = open_toolchain()
    configure(toolchain, preset)
    build_configured(toolchain, *targets, preset=preset)
    return toolchain

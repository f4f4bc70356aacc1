"""Makes the wheels and the archives, and has tests/packages try them as a user would."""

from __future__ import annotations

import platform
import shutil
import sys
import tempfile
from pathlib import Path

from tools import aarch64
from tools.backend import OLDEST_PYTHON, STABLE_PYTHON, call_hook, wheel_settings, why_unsupported
from tools.build import BUILD, build, build_folder
from tools.cache import CACHE
from tools.environment import Environment
from tools.gpu_check import make_gpu_check
from tools.oracles import driver_variables

PACKAGES = BUILD / "packages"
#: Sennit's own binaries need glibc 2.28. SPIRV-Tools and glslang need the C++ library of GCC 11.
MANYLINUX = f"manylinux_2_34_{platform.machine()}"


def make_wheel(toolchain: Environment, minor: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, call_hook("build_wheel", folder, wheel_settings(minor)))
        # There is nothing to repair. It gives the wheel the tag, or fails if that would be untrue.
        options = ["--plat", MANYLINUX, "--only-plat", "--wheel-dir", str(PACKAGES)]
        toolchain.run("auditwheel", "repair", *options, wheel)


def make_packages(toolchain: Environment, all_pythons: bool) -> None:
    # The checks use the Python that runs this, if they can: it has the system's older libraries.
    uses_own_python = not why_unsupported() and CACHE not in Path(sys.base_prefix).parents
    minors = {STABLE_PYTHON}
    if uses_own_python:
        minors.add(min(sys.version_info.minor, STABLE_PYTHON))
    if all_pythons:
        minors.update(range(OLDEST_PYTHON, STABLE_PYTHON))

    shutil.rmtree(PACKAGES, ignore_errors=True)
    build("all", preset="runtime")
    for folder in {BUILD, build_folder("runtime"), aarch64.build_runtime()}:
        toolchain.run("cpack", "--config", folder / "CPackConfig.cmake", "-B", PACKAGES)
    shutil.rmtree(PACKAGES / "_CPack_Packages")
    for minor in sorted(minors):
        make_wheel(toolchain, minor)

    if uses_own_python:
        toolchain.variables["SENNIT_SYSTEM_PYTHON"] = sys.executable
    toolchain.run("pytest", "tests/packages/test_packages.py")


def package(all_pythons: bool, gpu_check: bool) -> None:
    toolchain = build("sennit", "sennit-run", "sennit_provider", "sennit_layer", "graph_constants")
    toolchain.variables.update(driver_variables())
    if gpu_check:
        make_gpu_check(toolchain, PACKAGES)
        toolchain.run("pytest", "tests/packages/test_gpu_check.py")
    else:
        make_packages(toolchain, all_pythons)
    for file in sorted(PACKAGES.iterdir()):
        print(f"{file.stat().st_size / 1e6:5.1f} MB  {file}")

"""The build backend that pip calls: scikit-build-core, run inside the toolchain.

Like `./dev`, it installs all that it needs into the user's cache folder. That includes Python's
headers, which many systems leave out.
"""

from __future__ import annotations

import json
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Dict, List, Union

from tools.build import open_toolchain
from tools.cache import CACHE, ROOT, ensure_folder
from tools.environment import RATTLER, find_package_manager, install_conda_packages

Settings = Dict[str, Union[str, List[str]]]

#: Minor versions of Python 3. From the toolchain's on, one wheel serves all through the stable ABI.
OLDEST_PYTHON = 10
STABLE_PYTHON = 12

CALL_HOOK = """
import json, pathlib, sys, scikit_build_core.build as backend
hook, folder, settings, answer = sys.argv[1:]
pathlib.Path(answer).write_text(getattr(backend, hook)(folder, json.loads(settings)))
"""


def call_hook(hook: str, folder: str | Path, settings: Settings) -> str:
    """Calls one of scikit-build-core's hooks, and returns the name of what it left in `folder`."""
    toolchain = open_toolchain()
    # At the depth of `build`, where the relative paths and so the compiler cache's entries are the
    # same. `build` itself may be a developer's, with other settings.
    with tempfile.TemporaryDirectory(prefix=".wheel-", dir=ROOT) as build:
        answer = Path(build) / "answer"
        encoded = json.dumps({"build-dir": build, **settings})
        try:
            toolchain.run("python", "-c", CALL_HOOK, hook, Path(folder).resolve(), encoded, answer)
        except subprocess.CalledProcessError:
            sys.exit("Sennit could not be built: the cause is above.")
        return answer.read_text()


def open_python(minor: int) -> Path:
    """The prefix of a Python whose headers serve every installation of that version."""
    if minor >= STABLE_PYTHON:
        return open_toolchain().prefix
    return ensure_folder(
        CACHE / "environments" / f"python-3.{minor}",
        lambda prefix: install_conda_packages(prefix, [f"python=3.{minor}"]),
    )


def wheel_settings(minor: int) -> Settings:
    abi = f"cp3{STABLE_PYTHON}-abi3" if minor >= STABLE_PYTHON else f"cp3{minor}-cp3{minor}"
    return {
        "wheel.tags": [f"{abi}-linux_{platform.machine()}"],
        "cmake.define.Python_EXECUTABLE": str(open_python(minor) / "bin" / "python"),
        # It names the extension's file, and would otherwise be that of the toolchain's Python.
        "cmake.define.SKBUILD_SOABI": f"cpython-3{minor}-{platform.machine()}-linux-gnu",
    }


def why_unsupported() -> str | None:
    """What rules out the running Python, if anything does."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        return "Sennit needs Linux with glibc."
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "Sennit needs CPython, and not its free-threaded build."
    if sys.version_info.minor < OLDEST_PYTHON:
        return f"Sennit needs Python 3.{OLDEST_PYTHON} or later."
    return None


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    if reason := why_unsupported():
        sys.exit(reason)
    # An isolated build has no pip with which to fetch it later.
    return [] if find_package_manager() else [RATTLER]


get_requires_for_build_sdist = get_requires_for_build_wheel


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    settings = {**wheel_settings(sys.version_info.minor), **(config_settings or {})}
    return call_hook("prepare_metadata_for_build_wheel", metadata_directory, settings)


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = {**wheel_settings(sys.version_info.minor), **(config_settings or {})}
    return call_hook("build_wheel", wheel_directory, settings)


def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    return call_hook("build_sdist", sdist_directory, config_settings or {})

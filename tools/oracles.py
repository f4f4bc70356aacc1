"""Installs the programs of others that tests and benchmarks compare Sennit with."""

from __future__ import annotations

import json
from pathlib import Path

from tools.cache import ROOT, locked
from tools.environment import Environment


def locate_layer(manifest: Path, libraries: Path) -> None:
    """The packaged manifest names a library that is found only in an activated environment."""
    with locked(manifest.parent):
        contents = json.loads(manifest.read_text())
        library = Path(contents["layer"]["library_path"])
        if not library.is_absolute():
            contents["layer"]["library_path"] = str(libraries / library)
            # Writing in place would change the package manager's copy, which it is linked to.
            rewritten = manifest.with_suffix(".new")
            rewritten.write_text(json.dumps(contents))
            rewritten.replace(manifest)


def driver_variables() -> dict[str, str]:
    """The variables that make lavapipe the only Vulkan device, and offer the validation layer."""
    prefix = Environment("driver", ROOT / "tests" / "driver.yml").prefix
    manifests = prefix / "share" / "vulkan"
    locate_layer(manifests / "explicit_layer.d" / "VkLayer_khronos_validation.json", prefix / "lib")
    return {
        "VK_DRIVER_FILES": str(next(manifests.glob("icd.d/lvp_icd*.json"))),
        "VK_ADD_LAYER_PATH": str(manifests / "explicit_layer.d"),
    }


def open_arm_tools() -> Environment:
    return Environment("arm", ROOT / "tests" / "arm.yml")


def oracle_variables() -> dict[str, str]:
    """What tells the tests where every oracle is."""
    return {**driver_variables(), "SENNIT_ARM_TOOLS": str(open_arm_tools().prefix)}

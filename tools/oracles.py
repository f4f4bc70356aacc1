"""Installs the programs of others that tests and benchmarks compare Sennit with."""

from __future__ import annotations

from tools.cache import ROOT
from tools.environment import Environment


def driver_variables() -> dict[str, str]:
    """The variables that make lavapipe the only Vulkan device, and offer the validation layer."""
    manifests = Environment("driver", ROOT / "tests" / "driver.yml").prefix / "share" / "vulkan"
    return {
        "VK_DRIVER_FILES": str(next(manifests.glob("icd.d/lvp_icd*.json"))),
        "VK_ADD_LAYER_PATH": str(manifests / "explicit_layer.d"),
    }


def open_arm_tools() -> Environment:
    return Environment("arm", ROOT / "tests" / "arm.yml")


def oracle_variables() -> dict[str, str]:
    """What tells the tests where every oracle is."""
    return {**driver_variables(), "SENNIT_ARM_TOOLS": str(open_arm_tools().prefix)}

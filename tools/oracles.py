"""Installs the programs of others that tests and benchmarks compare Sennit with."""

from __future__ import annotations

import json
from pathlib import Path

from tools.cache import ROOT, locked
from tools.environment import Environment

#: Switches the validation layer on, with its checks of synchronization between shaders. Any message
#: goes to standard output, and then ends the process with SIGTRAP.
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
    "VK_LAYER_CHECK_SHADERS_CACHING": "0",
    "VK_LAYER_REPORT_FLAGS": "error,warn,perf",
    "VK_LAYER_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK",
}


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
    suites = Environment("suites", ROOT / "tests" / "suites.yml").prefix
    return {
        **driver_variables(),
        "SENNIT_ARM_TOOLS": str(open_arm_tools().prefix),
        "SENNIT_ONNX_SUITES": str(
            next(suites.glob("lib/python3.*/site-packages/onnx/backend/test/data"))
        ),
    }

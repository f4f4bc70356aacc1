"""Installs the programs of others that tests and benchmarks compare Sennit with."""

from __future__ import annotations

import json
from pathlib import Path

from tools import debian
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
#: Also has the layer rewrite each shader, to report any access beyond a binding.
GPU_ASSISTED = {
    **VALIDATION,
    "VK_LAYER_GPUAV_ENABLE": "1",
    "VK_LAYER_GPUAV_FORCE_ON_ROBUSTNESS": "0",
    # That code follows a null address where no invocation is active, which crashes lavapipe.
    "VK_LAYER_GPUAV_POST_PROCESS_DESCRIPTOR_INDEXING": "0",
    "VK_LAYER_VALIDATE_CORE": "0",
    "VK_LAYER_VALIDATE_SYNC": "0",
    # It warns of each feature that it switches on for itself.
    "VK_LAYER_REPORT_FLAGS": "error",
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


def variables_for(library: Path) -> dict[str, str]:
    """Those that make this the only Vulkan driver."""
    manifest = library.with_suffix(".json")
    driver = {"library_path": str(library), "api_version": "1.3.0"}
    with locked(library.parent):
        if not manifest.exists():
            manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
    return {"VK_DRIVER_FILES": str(manifest)}


def swiftshader_variables() -> dict[str, str]:
    """A second driver that runs on the CPU, which has next to no optional feature."""
    root = debian.unpack("chromium-common", with_libraries=False)
    return variables_for(next(root.rglob("libvk_swiftshader.so")))


def radv_variables() -> dict[str, str]:
    """Mesa's driver for AMD's GPUs."""
    root = debian.unpack("mesa-vulkan-drivers", with_libraries=True)
    library = next(root.rglob("libvulkan_radeon.so"))
    return {**variables_for(library), "LD_LIBRARY_PATH": str(library.parent)}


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

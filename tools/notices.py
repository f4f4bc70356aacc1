"""Gathers the licences of the libraries inside Sennit from the toolchain. Arguments: PREFIX FILE"""

from __future__ import annotations

import json
import platform
import shutil
import sys
from pathlib import Path
from typing import Any

from tools.cache import ensure_folder

PLATFORM = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"
#: The conda packages whose code is compiled or copied into Sennit's packages, and what each is.
LIBRARIES = {
    "cli11": "CLI11",
    "flatbuffers": "FlatBuffers",
    f"gcc_impl_{PLATFORM}": "GCC's run-time libraries",
    "glslang": "glslang",
    "libjpeg-turbo": "libjpeg-turbo",
    "libpng": "libpng",
    "libvulkan-headers": "Vulkan-Headers",
    "libzlib": "zlib",
    "llvmdev": "LLVM",
    "nanobind": "nanobind with tsl::robin_map (in the Python package only)",
    "nlohmann_json": "JSON for Modern C++",
    "onnxruntime-cpp": "ONNX Runtime's headers (in the execution provider only)",
    "spirv-headers": "SPIRV-Headers",
    "spirv-tools": "SPIRV-Tools",
    "xxhash": "xxHash",
    "zstd": "Zstandard",
}
#: Those in libsennit_runtime and its command.
RUNTIME_LIBRARIES = [f"gcc_impl_{PLATFORM}", "xxhash"]
#: Those that only the archive which checks a GPU has.
CHECK_LIBRARIES = {"glfw": "GLFW", "libvulkan-loader": "Vulkan-Loader"}
TITLES = {**LIBRARIES, **CHECK_LIBRARIES}

INTRODUCTION = """\
Sennit's binaries contain the libraries below, each under the licence that follows its name.
"""
JPEG_CREDIT = "This software is based in part on the work of the Independent JPEG Group.\n"


def read_record(toolchain: Path, package: str) -> Any:
    """What the package manager noted when it installed the package."""
    records = (toolchain / "conda-meta").glob("*.json")
    # The name of a record is NAME-VERSION-BUILD.
    file = next(file for file in records if file.stem.rsplit("-", 2)[0] == package)
    return json.loads(file.read_text())


def keep_licences(toolchain: Path) -> Path:
    """A folder with one for each library. The package manager's own cache may be emptied later."""

    def fill(folder: Path) -> None:
        for package in TITLES:
            record = read_record(toolchain, package)
            download = Path(record["extracted_package_dir"]) / "info" / "licenses"
            # GCC's packages install their licences instead.
            installed = [name for name in record["files"] if name.startswith("share/licenses/")]
            source = (toolchain / installed[0]).parent if installed else download
            if not source.is_dir():
                raise FileNotFoundError(
                    f"The licence of {package} is no longer in {source}. "
                    f"Delete {toolchain}, so that it is installed again."
                )
            shutil.copytree(source, folder / package)

    return ensure_folder(toolchain / "share" / "sennit-licences", fill, " ".join(TITLES))


def require_notice_for(toolchain: Path, library: Path) -> None:
    name = library.resolve().relative_to(toolchain.resolve()).as_posix()
    if not any(name in read_record(toolchain, package)["files"] for package in TITLES):
        sys.exit(f"{library} would ship without a notice: add its package to {__file__}")


def notices(toolchain: Path, packages: list[str]) -> str:
    licences = keep_licences(toolchain)
    sections = [INTRODUCTION + (JPEG_CREDIT if "libjpeg-turbo" in packages else "")]
    for package in packages:
        title = TITLES[package]
        record = read_record(toolchain, package)
        sections.append(f"{'=' * 80}\n{title} {record['version']}: {record['license']}\n")
        files = sorted(file for file in (licences / package).rglob("*") if file.is_file())
        sections += [file.read_text(encoding="utf-8", errors="replace") for file in files]
    return "\n".join(sections)


if __name__ == "__main__":
    output = Path(sys.argv[1], sys.argv[2])
    output.parent.mkdir(parents=True, exist_ok=True)
    contained = {
        "sennit": list(LIBRARIES),
        "sennit-runtime": RUNTIME_LIBRARIES,
        "sennit-gpu-check": list(CHECK_LIBRARIES),
    }[output.parent.name]
    output.write_text(notices(Path(sys.prefix), contained), encoding="utf-8")

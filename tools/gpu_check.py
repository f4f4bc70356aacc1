"""Makes the archive with which anyone can check Sennit on a GPU."""

from __future__ import annotations

import platform
import shutil
import tempfile
from pathlib import Path

from tools.build import BUILD
from tools.cache import ROOT
from tools.environment import Environment

NAME = f"sennit-gpu-check-linux-{platform.machine()}"
SOURCES = ROOT / "bench" / "gpu_check"


def make_gpu_check(toolchain: Environment, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, NAME)
        for component in ("runtime", "gpu_check"):
            options = ["--prefix", str(root), "--component", component, "--strip"]
            toolchain.run("cmake", "--install", BUILD, *options)
        (root / "lib" / "libsennit_provider.so").unlink()
        # For a machine that has a driver, but no loader.
        (root / "loader").mkdir()
        shutil.copy(toolchain.prefix / "lib" / "libvulkan.so.1", root / "loader")
        for name in ("README.md", "check.py", "torch_peer.py"):
            shutil.copy(SOURCES / name, root)
        # The two scripts import the networks as they do in the checkout.
        (root / "bench" / "gpu_check").mkdir(parents=True)
        for name in ("__init__.py", "gpu_check/__init__.py", "gpu_check/networks.py"):
            shutil.copy(ROOT / "bench" / name, root / "bench" / name)
        toolchain.run("python", "-m", "bench.gpu_check.export", root / "models")
        shutil.make_archive(str(folder / NAME), "gztar", scratch, NAME)

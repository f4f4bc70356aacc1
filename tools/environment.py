"""Installs an environment file's packages into the cache folder, and runs programs among them."""

from __future__ import annotations

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from tools.cache import CACHE, ROOT, digest, ensure_folder

CHANNEL = "conda-forge"
# Python 3.8 gets the oldest of these.
RATTLER = "py-rattler>=0.25,<0.31"

NO_TELEMETRY = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_CONFIG_DIR": str(CACHE),
    "YOLO_OFFLINE": "true",
}


def read_requirements(file: Path) -> tuple[list[str], list[str]]:
    """The conda and the pip requirements. The system's Python may have no YAML parser."""
    dependencies = file.read_text().partition("\ndependencies:\n")[2]
    if platform.machine() == "aarch64":
        dependencies = dependencies.replace("linux-64", "linux-aarch64")
    lines = (line.partition("#")[0].strip() for line in dependencies.splitlines())
    entries = [line[2:] for line in lines if line.startswith("- ")]
    pip_start = entries.index("pip:") if "pip:" in entries else len(entries)
    return entries[:pip_start], entries[pip_start + 1 :]


def pip_install(*arguments: str | Path) -> list[str | Path]:
    """The arguments that make a Python interpreter install packages."""
    return ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments]


def install_rattler(folder: Path) -> None:
    command = [sys.executable, *pip_install("--only-binary=:all:", "--target", folder, RATTLER)]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("Setting up needs micromamba, mamba or conda, or else a Python with working pip.")


def find_package_manager() -> str | None:
    return next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)


def install_conda_packages(prefix: Path, packages: list[str]) -> None:
    manager = find_package_manager()
    variables = dict(os.environ)
    if manager:
        command = [manager, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", CHANNEL]
    else:
        # When pip builds Sennit, it has installed py-rattler already.
        if not importlib.util.find_spec("rattler"):
            name = f"{sys.implementation.cache_tag}-{digest([RATTLER.encode()])}"
            variables["PYTHONPATH"] = str(ensure_folder(CACHE / "rattler" / name, install_rattler))
        script = ROOT / "tools" / "rattler_install.py"
        command = [sys.executable, str(script), str(prefix), CHANNEL]
    subprocess.run([*command, *packages], env=variables, stdout=sys.stderr, check=True)


class Environment:
    """An installed environment file. Each version of its requirements has a folder of its own."""

    def __init__(self, name: str, file: Path) -> None:
        conda_packages, pip_packages = read_requirements(file)
        key = digest(package.encode() for package in conda_packages + pip_packages)
        self.prefix = CACHE / "environments" / f"{name}-{key}"
        self.variables = {
            **os.environ,
            **NO_TELEMETRY,
            "PATH": os.pathsep.join([str(self.prefix / "bin"), *os.get_exec_path()]),
            "PYTHONNOUSERSITE": "1",
            "PYTHONPATH": str(ROOT),
            "PYTHONSAFEPATH": "1",
        }

        def install(prefix: Path) -> None:
            print(f"Installing {file.relative_to(ROOT)} into {prefix}", file=sys.stderr)
            install_conda_packages(prefix, conda_packages)
            if pip_packages:
                self.run("python", *pip_install("--root-user-action=ignore", *pip_packages))

        ensure_folder(self.prefix, install)

    def run(self, *command: str | Path, cwd: Path = ROOT) -> None:
        subprocess.run(command, cwd=cwd, env=self.variables, check=True)

    def capture(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        """Runs a command that may fail, with both of its streams collected in `stdout`."""
        return subprocess.run(
            command,
            cwd=ROOT,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

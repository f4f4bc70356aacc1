"""Unpacks Debian's packages into the cache folder, for drivers that conda-forge lacks.

It uses the archive that the system's apt knows, changes nothing of the system, and needs no root.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.cache import CACHE, ensure_folder


def read(*command: str) -> str:
    return subprocess.check_output(command, text=True)


class Apt:
    """With lists and downloads of its own, of the system's release and its backports."""

    def __init__(self, folder: Path) -> None:
        if not shutil.which("apt-get"):
            sys.exit("This driver comes from Debian's packages, and so needs apt-get.")
        self.folder = folder
        self.downloads = folder / "archives"
        for name in ("lists", "archives"):
            (folder / name / "partial").mkdir(parents=True)
        self.options = ["-qq", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
        self.options += ["-oDebug::NoLocking=1", "-oAPT::Sandbox::User=root"]

        listing = ["indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
        archive, self.release = next(
            source
            for source in map(str.split, read("apt-get", *listing).splitlines())
            if source[0].endswith("/debian/") and "-" not in source[1]
        )
        suites = (self.release, f"{self.release}-backports")
        sources = folder / "sources.list"
        sources.write_text("".join(f"deb {archive} {suite} main\n" for suite in suites))
        self.options += [f"-oDir::Etc::SourceList={sources}", "-oDir::Etc::SourceParts=-"]
        self.run("update")

    def run(self, *arguments: str) -> None:
        command = ["apt-get", *self.options, *arguments]
        subprocess.run(command, cwd=self.downloads, stdout=sys.stderr, check=True)


def unpack(package: str, *, with_libraries: bool) -> Path:
    """The root of the newest version's files, and perhaps of the missing libraries."""

    def fill(root: Path) -> None:
        print(f"Unpacking Debian's {package} into {root}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            apt = Apt(Path(folder))
            only_download = ["--download-only", "--reinstall", "--no-install-recommends", "--yes"]
            action = ["install", *only_download] if with_libraries else ["download"]
            apt.run(*action, "--target-release", f"{apt.release}-backports", package)
            for file in apt.downloads.glob("*.deb"):
                subprocess.run(["dpkg", "--extract", file, root], check=True)

    return ensure_folder(CACHE / "debian" / package, fill)

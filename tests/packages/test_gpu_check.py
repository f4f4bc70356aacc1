"""Tries the archive of `./dev package --gpu-check` on lavapipe, outside the checkout."""

import os
import sys
import tarfile

from user import User

from tools.cache import ROOT
from tools.gpu_check import NAME
from tools.package import PACKAGES


def test_the_check_passes_and_writes_its_report(tmp_path):
    archive = PACKAGES / f"{NAME}.tar.gz"
    assert archive.stat().st_size < 45e6
    with tarfile.open(archive) as contents:
        contents.extractall(tmp_path, filter="data")
    driver = {"VK_DRIVER_FILES": os.environ["VK_DRIVER_FILES"]}
    check = (sys.executable, f"{NAME}/check.py", "--quick")
    User(tmp_path).run(*check, hidden=(ROOT / "build",), variables=driver)
    report = (tmp_path / "sennit-gpu-report.md").read_text()
    assert report.count("| agrees") == 6 * 4 + 2 * 2 + 1
    assert report.count("| Sennit") == 2 * 2 * 2
    assert report.endswith("0 failed.\n")

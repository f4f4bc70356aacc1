"""What the checks share."""

import os
import sys
from pathlib import Path

from bench.process import SENNIT
from tools.cache import ROOT

#: The folder that holds the package `sennit`, in the same build as the program.
PACKAGE = SENNIT.parents[1] / "python"


def python_variables(*further_paths: Path) -> dict[str, str]:
    """For a Python that can import Sennit and these checks."""
    paths = (PACKAGE, ROOT, *further_paths)
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "SENNIT_ORT_FALLBACK": "0",
    }


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")

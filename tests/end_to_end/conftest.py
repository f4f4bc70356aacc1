"""The fixture that every end-to-end test uses."""

import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
pytest.register_assert_rewrite("harness")

from harness import BINARY, Sennit  # noqa: E402 (pytest must hear of the module before it loads)


@pytest.fixture
def sennit(tmp_path: Path) -> Sennit:
    """The program, with a working folder and a cache of its own."""
    assert BINARY.exists(), f"{BINARY} is missing: run ./dev build, or set SENNIT_BINARY"
    return Sennit(tmp_path)

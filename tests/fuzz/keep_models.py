"""A pytest plugin that writes out the ONNX models which tests hand to Python's API in memory."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tools.cache import digest


@pytest.fixture(autouse=True, scope="session")
def _keep_models() -> Iterator[None]:
    from sennit import _native

    folder = Path(os.environ["SENNIT_KEPT_MODELS"])
    folder.mkdir()
    load_bytes = _native.load_bytes

    def keep(content: bytes, *arguments: Any) -> Any:
        # Tests also load other formats, which begin otherwise than with ONNX's IR version.
        if content.startswith(b"\x08") and len(content) < 1 << 20:
            (folder / f"{digest([content])}.onnx").write_bytes(content)
        return load_bytes(content, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_native, "load_bytes", keep)
        yield

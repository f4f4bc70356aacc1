"""Keeps the Python package's tests away from the user's cache of compiled code."""

import os

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Or else ONNX Runtime could be compared with itself.
os.environ["SENNIT_ORT_FALLBACK"] = "0"


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENNIT_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
        yield

"""Runs the C tests of tests/c, on models and results that ONNX and ONNX Runtime provide."""

import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest

from harness import BINARY, ROOT, model_from_text, random_array, run_onnx_runtime

TESTS = re.findall(r"^void test_(\w+)", (ROOT / "tests/c/check.h").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    dense = model_from_text(
        """g (float[batch,8] x) => (float[batch,4] y) {
            a = MatMul(x, first)  b = Tanh(a)  y = MatMul(b, second) }""",
        {"first": random_array(8, 16, seed=1) / 4, "second": random_array(16, 4, seed=2)},
    )
    onnx.helper.set_model_props(dense, {"task": "classify"})
    positives = model_from_text(
        "g (float[6,8] x) => (int64[2,n] y) { a = Relu(x)  y = NonZero(a) }"
    )
    square = model_from_text("g (float[1] x) => (float[1] y) { y = custom.Square(x) }")
    square.opset_import.append(onnx.helper.make_opsetid("custom", 1))
    count = model_from_text(
        """g (int64 rounds) => (float y) {
            y = Loop <body = b (int64 i, bool go, float sum) => (bool again, float next) {
                again = Identity(go)  next = Add(sum, one) }> (rounds, , zero) }""",
        {"zero": np.float32(0), "one": np.float32(1)},
    )
    models = {"dense": dense, "positives": positives, "square": square, "count": count}
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    shutil.copy(ROOT / "examples/sharpen/sharpen.spvasm", folder)

    x = random_array(6, 8)
    x.tofile(folder / "x.f32")
    run_onnx_runtime(dense, {"x": x})[0].tofile(folder / "y.f32")
    run_onnx_runtime(positives, {"x": x})[0].tofile(folder / "positives.i64")
    texels = np.arange(8, dtype=np.float32)[None]
    shaded = (texels + np.roll(texels, -1)) / 2 * 0.5 + 0.25 - 2
    run_onnx_runtime(dense, {"x": shaded})[0].tofile(folder / "chained.f32")
    return folder


@pytest.mark.parametrize("name", TESTS)
def test_from_c(folder, name):
    variables = {**os.environ, "SENNIT_CACHE_DIR": str(folder / "cache")}
    program = BINARY.with_name("c_tests")
    subprocess.run([program, name], cwd=folder, env=variables, timeout=600, check=True)

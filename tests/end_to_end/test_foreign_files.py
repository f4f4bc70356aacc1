"""The command names a file of another kind, and takes limits and inputs as users write them."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from harness import model_from_text, random_array

MODEL = model_from_text(
    "g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }", {"k": np.ones(2, "f4")}
)


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"content")
    return content.getvalue()


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("model.onnx"))
    return content.getvalue()


def picture(kind):
    Image.new("RGB", (4, 4)).save(content := io.BytesIO(), kind)
    return content.getvalue()


#: With the status for a model.
FILES = {
    "LiteRT": (b"\x1c\0\0\0TFL3" + bytes(40), 3),
    "GGUF": (b"GGUF\3\0\0\0" + bytes(40), 3),
    "PyTorch": (zipped("model/data.pkl"), 3),
    "OpenVINO": (b'<?xml version="1.0"?>\n<net name="m" version="11">', 3),
    "zip archive": (zipped("model.onnx"), 2),
    "gzip archive": (gzip.compress(MODEL.SerializeToString()), 2),
    "tar archive": (tarred(), 2),
    "HTML page": (b"\n\n<!DOCTYPE html>\n<html>", 2),
    "Git LFS pointer": (b"version https://git-lfs.github.com/spec/v1\n", 2),
    "WebP": (picture("WEBP"), 2),
    "TIFF": (picture("TIFF"), 2),
}


@pytest.mark.parametrize("kind", FILES)
def test_as_a_model(sennit, kind):
    content, status = FILES[kind]
    (sennit.folder / "m.onnx").write_bytes(content)
    assert kind in sennit.error("info", "m.onnx", status=status)


@pytest.mark.parametrize("kind", ["WebP", "TIFF", "HTML page", "Git LFS pointer"])
def test_as_an_input(sennit, kind):
    (sennit.folder / "x.jpg").write_bytes(FILES[kind][0])
    assert kind in sennit.error("run", MODEL, "-i", "x.jpg")


def test_onnx_runtimes_own_format(sennit):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(sennit.folder / "m.ort")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(MODEL.SerializeToString(), options)
    assert ".ort format" in sennit.error("info", "m.ort", status=3)


@pytest.mark.parametrize("limit", ["0.5M", "512k", "512KB", "512Ki", "512 KiB", "524288B"])
def test_a_memory_limit_in_any_usual_spelling(sennit, limit):
    sennit.environment["SENNIT_MEMORY_LIMIT"] = limit
    model = model_from_text("g (float[1000000] x) => (float[1000000] y) { y = Neg(x) }")
    plain = sennit.error("bench", model, status=4)
    sennit.environment["SENNIT_MEMORY_LIMIT"] = "524288"
    assert (
        plain.partition("memory")[2]
        == sennit.error("bench", model, status=4).partition("memory")[2]
    )


def test_an_input_with_a_default_may_be_given(sennit):
    inputs = {"x": random_array(2), "k": random_array(2, seed=1)}
    sennit.assert_matches_onnx_runtime(MODEL, inputs)
    sennit.assert_matches_onnx_runtime(MODEL, {"x": inputs["x"]})
    assert [each["name"] for each in sennit.json("info", MODEL)["defaults"]] == ["k"]

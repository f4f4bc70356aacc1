"""A pickle holds the whole model as it was loaded, and those of every format open."""

import pickle

import numpy as np
import onnx
import pytest
from package_harness import convolution

import sennit
from harness import assert_agrees, random_array, run_onnx_runtime

SHADER = """#version 450
#include "../factor.h"
layout(binding = 0) buffer Data { float x; };
void main() { x *= factor; }"""
#: All the settings that format 1 has.
FORMAT_1_SETTINGS = {
    "entry_point": "", "specialization": {}, "groups": None, "push": {}, "outputs": {},
    "samplers": {}, "functions": {},
}  # fmt: skip


def assert_convolves(model):
    inputs = {"x": random_array(1, 3, 8, 8)}
    assert_agrees(model.run(inputs)["y"], run_onnx_runtime(convolution(), inputs)[0])


def save_shader(folder):
    (folder / "factor.h").write_text("const float factor = 3.0;\n")
    (folder / "shaders").mkdir()
    (folder / "shaders/triple.comp").write_text(SHADER)
    return folder / "shaders/triple.comp"


@pytest.mark.parametrize("is_external", [False, True])
def test_a_pickle_needs_no_file(tmp_path, is_external):
    path = tmp_path / "model.onnx"
    onnx.save(convolution(), path, save_as_external_data=is_external, size_threshold=0)
    model = sennit.compile(path, threads=1)
    for file in tmp_path.iterdir():
        file.write_bytes(bytes(file.stat().st_size))
    restored = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert_convolves(restored)
    assert restored.threads == 1


def test_a_pickled_shader_needs_no_header(tmp_path):
    model = sennit.compile(save_shader(tmp_path), groups=1, include_folders=[tmp_path])
    (tmp_path / "factor.h").unlink()
    assert pickle.loads(pickle.dumps(model)).run({"x": np.float32([2])})["x"] == [6]


def test_external_data_can_be_given_as_bytes(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(convolution(), path, save_as_external_data=True, size_threshold=0, location="w.bin")
    data = {"w.bin": (tmp_path / "w.bin").read_bytes()}
    assert_convolves(sennit.compile(path.read_bytes(), external_data=data))
    assert_convolves(sennit.compile(path, map=True))


def format_1(path, **settings):
    """`CompiledModel(_restore(path, content, settings), {"threads": 1}, {})`, in pickle's code."""

    def pushed(value):
        return pickle.dumps(value, protocol=0).removesuffix(pickle.STOP)

    arguments = pushed((str(path), path.read_bytes(), FORMAT_1_SETTINGS | settings))
    model = b"csennit._model\n_restore\n" + arguments + pickle.REDUCE
    rest = pushed({"threads": 1}) + pushed({})
    return b"csennit._compiled\nCompiledModel\n(" + model + rest + b"tR."


def test_format_1_opens_with_and_without_its_file(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(convolution(), path, save_as_external_data=True, size_threshold=0)
    assert_convolves(pickle.loads(format_1(path)))
    onnx.save(convolution(), path)
    stored = format_1(path)
    path.unlink()
    assert_convolves(pickle.loads(stored))


def test_format_1_finds_the_headers_that_it_could_include(tmp_path):
    model = pickle.loads(format_1(save_shader(tmp_path), groups=[1, 1, 1]))
    assert model.run({"x": np.float32([2])})["x"] == [6]

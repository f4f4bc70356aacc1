"""Converts the benchmark models for the peers that do not read ONNX."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import onnx

from bench.catalog import Model, array_files, load_arrays
from bench.export import recipe
from bench.process import RunError
from tools.cache import CACHE, ROOT, ensure_folder
from tools.environment import Environment


def convert_with_pnnx(model: Model, folder: Path) -> None:
    """Leaves model.ncnn.param and model.ncnn.bin in the folder, or nothing if pnnx fails."""
    folder.mkdir()
    inputs = ",".join(map(str, array_files(model.folder, "input")))
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # pnnx writes half a dozen intermediate files beside its input.
        source = Path(scratch, "model.onnx")
        source.symlink_to(model.file)
        command = ["pnnx", source.name, f"input={inputs}", "fp16=0"]
        if subprocess.run(command, cwd=scratch, capture_output=True, check=False).returncode == 0:
            for file in Path(scratch).glob("model.ncnn.*"):
                file.rename(folder / file.name)


def ncnn_file(model: Model) -> Path:
    convert = functools.partial(convert_with_pnnx, model)
    file = ensure_folder(CACHE / "ncnn" / model.name, convert, recipe(model)) / "model.ncnn.param"
    if not file.exists():
        raise RunError("pnnx cannot convert the model")
    return file


def convert_with_onnx2tf(model: Model, folder: Path) -> None:
    """Leaves model.tflite in the folder, or nothing if onnx2tf fails."""
    folder.mkdir()
    converter = Environment("litert", ROOT / "bench" / "litert.yml")
    shapes = [
        f"{declared}:{','.join(map(str, array.shape))}"
        for declared, array in zip(
            input_names(model), load_arrays(model.folder, "input"), strict=True
        )
    ]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # onnx2tf simplifies its input in place.
        source = shutil.copy(model.file, scratch)
        converter.capture("onnx2tf", "-i", source, "-o", scratch, "-ois", *shapes)
        for file in Path(scratch).glob("model_float32.tflite"):
            file.rename(folder / "model.tflite")


def input_names(model: Model) -> list[str]:
    return [declared.name for declared in onnx.load(model.file).graph.input]


def litert_file(model: Model) -> Path:
    convert = functools.partial(convert_with_onnx2tf, model)
    file = ensure_folder(CACHE / "litert" / model.name, convert, recipe(model)) / "model.tflite"
    if not file.exists():
        raise RunError("onnx2tf cannot convert the model")
    return file

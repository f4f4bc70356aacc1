"""Converts the benchmark models for the peers that do not read ONNX."""

import functools
import shutil
import subprocess
import tempfile
from collections.abc import Callable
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


def converted(model: Model, file: Path, convert: Callable[[Model, Path], None]) -> Path:
    """`file` names the peer's folder in the cache, and what the converter leaves for a model."""
    folder = CACHE / file.parent / model.name
    result = ensure_folder(folder, functools.partial(convert, model), recipe(model)) / file.name
    if not result.exists():
        raise RunError(f"the model cannot be converted to {file.name}")
    return result


def ncnn_file(model: Model) -> Path:
    return converted(model, Path("ncnn/model.ncnn.param"), convert_with_pnnx)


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
    return converted(model, Path("litert/model.tflite"), convert_with_onnx2tf)

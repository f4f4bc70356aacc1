"""Writes a benchmark model into the cache folder as `.tosa` and as `.vgf`, with its input."""

import sys
from functools import partial
from pathlib import Path

import onnx

from bench import export
from bench.catalog import MODELS, Model, load_arrays, save_arrays
from bench.tosa import arm
from bench.tosa.quantized import QuantizedTranslator
from bench.tosa.translate import Translator
from tools.cache import CACHE, digest, ensure_folder

TRANSLATED = [MODELS[name] for name in ("mobilenetv2-int8", "yolov8n", "yolov8s")]


def write(model: Model, folder: Path) -> None:
    print(f"Translating {model.name} to {folder}", file=sys.stderr)
    translator = QuantizedTranslator if model.element == "int8" else Translator
    (image,) = load_arrays(model.folder, "input")
    graph, given = translator(onnx.load(model.file)).translate(image)
    folder.mkdir()
    save_arrays(folder, "input", [given])
    (folder / "model.tosa").write_bytes(graph)
    arm.convert_to_vgf(folder / "model.tosa")


def ensure_translated(model: Model) -> Path:
    """The folder with model.tosa, model.vgf and input_0.npy."""
    export.ensure_exported(model)
    sources = ("graph.py", "translate.py", "quantized.py", "export.py")
    parts = [Path(__file__).with_name(name).read_bytes() for name in sources]
    recipe = digest([export.recipe(model).encode(), arm.prefix().name.encode(), *parts])
    return ensure_folder(CACHE / "tosa" / model.name, partial(write, model), recipe)

"""Makes the models that have no ONNX file to download. Arguments: NAME FOLDER."""

import runpy
import shutil
import sys
import tempfile
from pathlib import Path

# It must come first, to load the environment's C++ library rather than the system's.
import onnx

from bench.streams.catalog import EMBEDDER, LANGUAGE_MODEL, RECOGNIZER


def export_with_optimum(name: str, task: str, folder: Path) -> None:
    from optimum.exporters.onnx import main_export

    main_export(name, folder, task)


def export_sentence_transformer(folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", backend="onnx").save(str(folder))


def build_in_four_bits(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv[1:] = [
            "-m",
            LANGUAGE_MODEL,
            "-o",
            str(folder),
            "-p",
            "int4",
            "-e",
            "cpu",
            "-c",
            scratch,
        ]
        sys.argv += ["--extra_options", "hf_token=false"]
        runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")


def convert_embedder(folder: Path) -> None:
    from huggingface_hub import snapshot_download
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.optimizer import optimize_model

    shutil.copytree(
        snapshot_download(EMBEDDER, allow_patterns=["*.json", "onnx/model.onnx"]), folder
    )
    original = str(folder / "onnx" / "model.onnx")
    quantizer = MatMulNBitsQuantizer(onnx.load(original), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "int4.onnx"))
    optimize_model(original).save_model_to_file(str(folder / "optimized.onnx"))


def main(name: str, folder: Path) -> None:
    match name:
        case "smollm2":
            export_with_optimum(LANGUAGE_MODEL, "text-generation-with-past", folder)
        case "whisper":
            export_with_optimum(RECOGNIZER, "automatic-speech-recognition-with-past", folder)
        case "sentences":
            export_sentence_transformer(folder)
        case "smollm2-int4":
            build_in_four_bits(folder)
        case _:
            convert_embedder(folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

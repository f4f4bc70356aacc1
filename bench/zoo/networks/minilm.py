"""The trained sentence encoder, as it is published."""

import shutil
from pathlib import Path

import huggingface_hub


def export(name: str, file: Path) -> None:
    download = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(download, file)

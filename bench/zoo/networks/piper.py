"""A trained Piper voice, as it is published. The length of its speech depends on the data."""

import shutil
from pathlib import Path

import huggingface_hub

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def export(name: str, file: Path) -> None:
    shutil.copyfile(huggingface_hub.hf_hub_download("rhasspy/piper-voices", VOICE), file)

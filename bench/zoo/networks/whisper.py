"""The trained encoder of Whisper tiny, from the dynamo exporter, with its weights beside it."""

from pathlib import Path

import torch
import transformers


def export(name: str, file: Path) -> None:
    torch.onnx.export(
        transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval(),
        (torch.zeros(1, 80, 3000),),
        file,
        input_names=["input_features"],
        output_names=["last_hidden_state"],
        dynamo=True,
    )

"""The trained DETR on ResNet-50, with an open size."""

from pathlib import Path

import torch
import transformers


class Detections(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.detr = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.detr(pixel_values)
        return found.logits, found.pred_boxes


def export(name: str, file: Path) -> None:
    torch.onnx.export(
        Detections().eval(),
        (torch.zeros(1, 3, 128, 160),),
        file,
        input_names=["pixel_values"],
        output_names=["logits", "pred_boxes"],
        dynamic_axes={"pixel_values": {0: "batch", 2: "rows", 3: "columns"}},
        opset_version=17,
        dynamo=False,
    )

"""torchvision's DeepLabV3 on MobileNetV3, with calibrated random weights and an open size."""

from pathlib import Path

import torch
import torchvision

from bench.catalog import Model
from bench.export.networks import make_responsive


def export(name: str, file: Path) -> None:
    torch.manual_seed(0)
    network = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    make_responsive(network, [network.classifier[-1]], Model(name, "torchvision", name, 256))
    axes = {0: "batch", 2: "rows", 3: "columns"}
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, 128, 128),),
        file,
        input_names=["images"],
        output_names=["classes"],
        dynamic_axes={"images": axes, "classes": axes},
        opset_version=17,
        dynamo=False,
    )

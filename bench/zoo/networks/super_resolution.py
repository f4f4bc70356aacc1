"""Two networks that enlarge by a pixel shuffle, with random weights and an open size."""

from pathlib import Path

import torch
from torch import nn


def convolution(channels: int, outputs: int, taps: int = 3) -> nn.Module:
    return nn.Conv2d(channels, outputs, taps, padding=taps // 2)


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return maps + super().forward(maps)


def espcn() -> nn.Module:
    """Enlarges the luminance three times, as in PyTorch's super-resolution example."""
    return nn.Sequential(
        *(convolution(1, 64, 5), nn.ReLU(), convolution(64, 64), nn.ReLU()),
        *(convolution(64, 32), nn.ReLU(), convolution(32, 9), nn.PixelShuffle(3)),
    )


def edsr() -> nn.Module:
    """EDSR's baseline, which doubles the size."""
    blocks = [Residual(convolution(64, 64), nn.ReLU(), convolution(64, 64)) for _ in range(16)]
    return nn.Sequential(
        convolution(3, 64),
        Residual(*blocks, convolution(64, 64)),
        *(convolution(64, 256), nn.PixelShuffle(2), convolution(64, 3)),
    )


def export(name: str, file: Path) -> None:
    torch.manual_seed(0)
    network = {"espcn": espcn, "edsr": edsr}[name]().eval()
    torch.onnx.export(
        network,
        (torch.zeros(1, network[0].in_channels, 32, 32),),
        file,
        input_names=["small"],
        output_names=["large"],
        dynamic_axes={"small": {2: "rows", 3: "columns"}, "large": {2: "high", 3: "wide"}},
        opset_version=17,
        dynamo=False,
    )

"""Writes one of the networks, and an input. Arguments: NAME FOLDER."""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional


def layers(convolution: Callable[..., nn.Module], *widths: int, taps: int = 3) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(
        *(nn.Sequential(convolution(a, b, taps, padding=taps // 2), nn.ReLU()) for a, b in pairs)
    )


class UNet3d(nn.Module):  # type: ignore[misc]
    def __init__(self, outer: int = 1, width: int = 16, depth: int = 3) -> None:
        super().__init__()
        self.down = layers(nn.Conv3d, outer, width, width)
        if depth > 0:
            self.inner = nn.Sequential(
                nn.MaxPool3d(2),
                UNet3d(width, 2 * width, depth - 1),
                nn.ConvTranspose3d(2 * width, width, 2, 2),
            )
            self.up = layers(nn.Conv3d, 2 * width, width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], 1)) if hasattr(self, "up") else x


class LargeKernelBlock(nn.Module):  # type: ignore[misc]
    """As in RepLKNet."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            layers(nn.Conv2d, width, width, taps=1),
            nn.Conv2d(width, width, 31, padding=15, groups=width),
            nn.ReLU(),
            nn.Conv2d(width, width, 1),
        )
        self.feed = nn.Sequential(
            nn.Conv2d(width, 4 * width, 1), nn.GELU(), nn.Conv2d(4 * width, width, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(x)
        return x + self.feed(x)


def large_kernels() -> nn.Module:
    network = nn.Sequential(nn.Conv2d(3, 64, 4, 4))
    for width in (64, 128, 256):
        network.extend(
            [LargeKernelBlock(width), LargeKernelBlock(width), nn.Conv2d(width, 2 * width, 2, 2)]
        )
    return network


class Keypoints(nn.Module):  # type: ignore[misc]
    """As SuperPoint: the best local maxima of a heat map, and a descriptor for each."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = layers(nn.Conv2d, 1, 32, 32)
        for widths in [(32, 32, 32), (32, 64, 64), (64, 64, 64)]:
            self.encoder.extend([nn.MaxPool2d(2), layers(nn.Conv2d, *widths)])
        self.detector = nn.Sequential(layers(nn.Conv2d, 64, 128), nn.Conv2d(128, 65, 1))
        self.descriptor = nn.Sequential(layers(nn.Conv2d, 64, 128), nn.Conv2d(128, 128, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        x = self.encoder(image)
        heat = functional.pixel_shuffle(self.detector(x).softmax(1)[:, :64], 8)
        for _ in range(3):
            heat = heat * (heat == functional.max_pool2d(heat, 9, 1, 4))
        scores, places = heat.flatten(1).topk(512)
        height, width = image.shape[2:]
        grid = torch.stack([places % width / width, places // width / height], 2) * 2 - 1
        descriptors = functional.grid_sample(
            functional.normalize(self.descriptor(x)), grid[:, None], align_corners=False
        )
        return scores, descriptors


class Dgcnn(nn.Module):  # type: ignore[misc]
    """Convolves the edges from each point to its 20 nearest neighbours, in four layers."""

    def __init__(self) -> None:
        super().__init__()
        pairs = itertools.pairwise([3, 64, 64, 128, 256])
        self.edges = nn.ModuleList(layers(nn.Conv2d, 2 * a, b, taps=1) for a, b in pairs)
        self.head = layers(nn.Conv1d, 512, 1024, taps=1)

    def forward(self, x: Tensor) -> Tensor:
        found = []
        for layer in self.edges:
            points = x[0].T
            squares = points.square().sum(1)
            nearest = (2 * points @ points.T - squares - squares[:, None]).topk(20).indices
            centres = points[:, None].expand(-1, 20, -1)
            edges = torch.cat([points[nearest] - centres, centres], 2)
            x = layer(edges.permute(2, 0, 1)[None]).amax(3)
            found.append(x)
        return self.head(torch.cat(found, 1)).amax(2)


def faster_rcnn() -> nn.Module:
    return torchvision.models.detection.fasterrcnn_mobilenet_v3_large_fpn(
        weights=None,
        weights_backbone=None,
        min_size=480,
        max_size=640,
        rpn_score_thresh=0,
        box_score_thresh=0.02,
    )


NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "faster-rcnn": (faster_rcnn, (1, 3, 480, 640)),
    "r3d-18": (torchvision.models.video.r3d_18, (1, 3, 16, 112, 112)),
    "unet-3d": (UNet3d, (1, 1, 64, 64, 64)),
    "large-kernels": (large_kernels, (1, 3, 224, 224)),
    "keypoints": (Keypoints, (1, 1, 480, 640)),
    "dgcnn": (Dgcnn, (1, 3, 1024)),
}


def keep_signal_alive(network: nn.Module, x: Tensor) -> None:
    """Scales each layer to give outputs of size 1, so that scores are no near ties."""

    def rescale(layer: nn.Module, _: object, output: Tensor) -> Tensor:
        spread = output.std()
        for parameter in layer.parameters():
            parameter.div_(spread)
        return output / spread

    kinds = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Linear)
    hooks = [
        layer.register_forward_hook(rescale)
        for layer in network.modules()
        if isinstance(layer, kinds)
    ]
    network(x)
    for hook in hooks:
        hook.remove()


def main() -> None:
    make, shape = NETWORKS[sys.argv[1]]
    folder = Path(sys.argv[2])
    folder.mkdir()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    network, x = make().eval(), torch.rand(shape)
    keep_signal_alive(network, x)
    torch.onnx.export(
        network, (x,), folder / "model.onnx", input_names=["x"], opset_version=17, dynamo=False
    )
    np.save(folder / "x.npy", x.numpy())


if __name__ == "__main__":
    main()

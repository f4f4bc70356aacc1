"""The built-in example."""

import subprocess

import numpy as np
from PIL import Image

from harness import BINARY


def edge_strength(path):
    with Image.open(path) as picture:
        return np.abs(np.diff(np.asarray(picture, np.float64), axis=0)).mean()


def test_the_demo_sharpens_its_picture(sennit):
    command = [BINARY.with_name("sennit-demo"), sennit.folder / "demo"]
    printed = subprocess.check_output(command, env=sennit.environment, text=True)
    assert "convolution" in printed
    soft, sharp = (edge_strength(sennit.folder / "demo" / f"{n}.png") for n in ("input", "output"))
    assert sharp > 1.4 * soft > 0

"""The built-in example."""

import subprocess

import numpy as np
from PIL import Image

from harness import BINARY

MARGIN = 8


def edge_strength(panel):
    return np.abs(np.diff(panel[MARGIN:-MARGIN, MARGIN:-MARGIN], axis=0)).mean()


def test_the_demo_draws_its_picture_sharpened_and_as_it_was(sennit):
    command = [BINARY.with_name("sennit-demo"), sennit.folder / "demo"]
    printed = subprocess.check_output(command, env=sennit.environment, text=True)
    assert "convolution" in printed
    assert "shader" in printed
    assert " 0 copies" in printed
    with Image.open(sennit.folder / "demo" / "comparison.png") as picture:
        sharp, soft = np.hsplit(np.asarray(picture, np.float64), 2)
    assert edge_strength(sharp) > 1.4 * edge_strength(soft) > 0
    assert np.abs(sharp - soft).mean() < 0.1 * soft.mean()

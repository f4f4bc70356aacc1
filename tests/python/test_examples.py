"""The Python examples."""

import numpy as np
import onnx
from onnx import helper
from package_harness import finish, start_python
from PIL import Image

from harness import ROOT, model_from_text

EXAMPLES = ROOT / "examples"


def small_detector(rows, columns):
    """Has a YOLO's signature, with an anchor for each cell of 16 × 16 pixels. Its box is a little
    smaller than the cell, and its three classes score the cell's mean red, green and blue."""
    y, x = np.mgrid[8:rows:16, 8:columns:16].reshape(2, 1, -1)
    boxes = np.stack([x, y, np.full_like(x, 12), np.full_like(x, 12)], 1).astype(np.float32)
    graph = f"""g (float[1,3,{rows},{columns}] images) => (float[1,7,{x.size}] output0) {{
        cells = AveragePool <kernel_shape = [16, 16], strides = [16, 16]> (images)
        scores = Reshape(cells, flat)
        output0 = Concat <axis = 1> (boxes, scores)
    }}"""
    model = model_from_text(graph, {"boxes": boxes, "flat": np.array([1, 3, -1])})
    helper.set_model_props(model, {"names": "{0: 'red', 1: 'green', 2: 'blue'}"})
    return model


def test_detect_finds_a_patch_in_the_photos_own_pixels(tmp_path):
    onnx.save(small_detector(64, 64), tmp_path / "model.onnx")
    photo = np.zeros((64, 128, 3), np.uint8)
    photo[32:, 64:96, 1] = 255
    Image.fromarray(photo).save(tmp_path / "photo.png")
    command = (EXAMPLES / "detect" / "detect.py", "model.onnx", "photo.png", "--score", 0.5)
    assert finish(start_python(*command, cwd=tmp_path)) == "green 1.00 68 36 92 60\n"
    with Image.open(tmp_path / "boxes.png") as drawn:
        assert drawn.getpixel((80, 60)) != (0, 255, 0)


def test_the_graph_constants_demo_sharpens(tmp_path):
    finish(start_python(EXAMPLES / "sharpen" / "sharpen.py", tmp_path))
    with Image.open(tmp_path / "comparison.png") as picture:
        sharp, soft = (half[12:-12, 12:-12] for half in np.hsplit(np.asarray(picture, float), 2))
    assert np.abs(np.diff(sharp, axis=0)).mean() > 1.2 * np.abs(np.diff(soft, axis=0)).mean() > 0
    assert np.abs(sharp - soft).mean() < 0.1 * soft.mean()

"""YOLOv8n with non-maximum suppression inside, and random weights that find a few dozen boxes."""

import math
import shutil
from pathlib import Path

import torch
import ultralytics

from bench.catalog import Model
from bench.export import samples
from bench.export.networks import make_responsive

CONFIDENCE = 0.25
#: Of the 8,400 boxes, the share that is above the confidence in a calibration image.
CONFIDENT_SHARE = 0.01


def export(name: str, file: Path) -> None:
    torch.manual_seed(0)
    detector = ultralytics.YOLO("yolov8n.yaml")
    network = detector.model
    heads = [branch[-1] for branch in network.model[-1].cv3]
    model = Model(name, "ultralytics", "yolov8n", 320)
    make_responsive(network, heads, model)
    with torch.no_grad():
        predictions = network(torch.tensor(samples.images(model, samples.CALIBRATION_SEED, 4)))[0]
    best = predictions[:, 4:].amax(dim=1).logit()
    shift = math.log(CONFIDENCE / (1 - CONFIDENCE)) - best.quantile(1 - CONFIDENT_SHARE)
    for head in heads:
        head.bias.data += shift
    written = detector.export(format="onnx", imgsz=640, nms=True, conf=CONFIDENCE, simplify=False)
    shutil.move(written, file)

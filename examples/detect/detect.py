"""Draws the boxes that a YOLO model finds in a photo.

A letterbox shader, the network and a decoding shader are compiled as one program, which takes the
uint8 frame as it is.
"""

import argparse
import ast
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageOps

import sennit

#: A row for each box: left, top, right, bottom, score and class.
Boxes = NDArray[np.float32]

HERE = Path(__file__).resolve().parent
DEFAULT_SIZE = "[640, 640]"
MOST_BOXES = 300


def input_size(network: sennit.Model) -> tuple[int, int]:
    """Rows and columns. Where the model leaves them open, its exporter has noted some."""
    shape = network.inputs[0].shape if len(network.inputs) == 1 else None
    if shape is None or len(shape) != 4:
        raise ValueError("expected a model with one input, of batch × 3 × rows × columns")
    noted = ast.literal_eval(network.metadata.get("imgsz", DEFAULT_SIZE))
    rows, columns = (own if isinstance(own, int) else noted[i] for i, own in enumerate(shape[2:]))
    return rows, columns


def head_shape(network: sennit.Model, images: tuple[int, ...]) -> tuple[int, ...]:
    if network.outputs[0].fixed_shape:
        return network.outputs[0].fixed_shape
    outputs = sennit.compile(network).run({network.inputs[0].name: np.zeros(images, np.float32)})
    return outputs[network.outputs[0].name].shape


def suppress(boxes: Boxes, most_overlap: float) -> Boxes:
    """Keeps the best boxes, and drops those of the same class that overlap them."""
    left = boxes[np.argsort(-boxes[:, 4], kind="stable")]
    kept: list[Boxes] = []
    while len(left) and len(kept) < MOST_BOXES:
        best, left = left[0], left[1:]
        kept.append(best)
        sides = np.minimum(left[:, 2:4], best[2:4]) - np.maximum(left[:, :2], best[:2])
        shared = sides.clip(0).prod(axis=1)
        union = (left[:, 2:4] - left[:, :2]).prod(axis=1) + (best[2:4] - best[:2]).prod() - shared
        left = left[(left[:, 5] != best[5]) | (shared <= most_overlap * union)]
    return np.array(kept, np.float32).reshape(-1, 6)


class Detector:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        network = sennit.load(path)
        self.names: dict[int, str] = ast.literal_eval(network.metadata.get("names", "{}"))
        self.rows, self.columns = input_size(network)
        images = (1, 3, self.rows, self.columns)
        letterbox = sennit.load(
            HERE / "letterbox.comp",
            groups=(-(-self.columns // 16), -(-self.rows // 16)),
            push={"rows": self.rows, "columns": self.columns},
            samplers={"frame": "linear,clamp"},
            outputs={"planes": (np.float32, images)},
        )
        head = head_shape(network, images)
        # YOLOv10, YOLO26 and exports with `nms=True` give their final boxes themselves.
        self.is_final = head[-1] == 6
        decoders = [] if self.is_final else [self.load_decoder(head)]
        self.program = sennit.chain([letterbox, network, *decoders], device=device)

    def load_decoder(self, head: tuple[int, ...]) -> sennit.Model:
        if len(head) != 3 or not 4 < head[1] < head[2]:
            raise ValueError(f"expected an output of 1 × (4 + classes) × anchors, but got {head}")
        _, rows, anchors = head
        return sennit.load(
            HERE / "decode.comp",
            groups=-(-anchors // 64),
            push={"anchors": anchors, "classes": len(self.names) or rows - 4},
            outputs={"detections": (np.float32, (anchors, 6))},
        )

    def detect(self, frame: NDArray[np.uint8], least_score: float, most_overlap: float) -> Boxes:
        """Takes rows × columns × RGB, and gives boxes in the frame's pixels."""
        size, canvas = np.array(frame.shape[1::-1]), np.array([self.columns, self.rows])
        scale = (canvas / size).min()
        extent = np.maximum(1, np.round(size * scale))
        corner = (canvas - extent) // 2
        window = np.array([*corner, *extent], np.int32)

        outputs = self.program.run({"frame": frame, "window": window})
        boxes = outputs[self.program.outputs[0].name].reshape(-1, 6)
        boxes = boxes[boxes[:, 4] > least_score]
        if not self.is_final:
            boxes = suppress(boxes, most_overlap)
        boxes[:, :4] = ((boxes[:, :4] - np.tile(corner, 2)) / scale).clip(0, np.tile(size, 2))
        return boxes


def draw(photo: Image.Image, boxes: Boxes, names: dict[int, str]) -> None:
    pen = ImageDraw.Draw(photo)
    unit = max(1, max(photo.size) // 400)
    for *corners, score, label in boxes.tolist():
        colour = ImageColor.getrgb(f"hsv({int(label) * 47 % 360}, 90%, 80%)")
        caption = f"{names.get(int(label), int(label))} {score:.2f}"
        pen.rectangle(corners, outline=colour, width=unit)
        pen.text(corners[:2], caption, font_size=12 * unit, stroke_width=unit, stroke_fill=colour)
        print(caption, *(round(corner) for corner in corners))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an ONNX file that Ultralytics exported")
    parser.add_argument("photo", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("boxes.png"))
    parser.add_argument("--score", type=float, default=0.25, help="the least that is drawn")
    parser.add_argument("--overlap", type=float, default=0.7, help="the most IoU within a class")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    try:
        with Image.open(arguments.photo) as opened:
            photo = ImageOps.exif_transpose(opened).convert("RGB")
        detector = Detector(arguments.model, arguments.device)
        boxes = detector.detect(np.asarray(photo), arguments.score, arguments.overlap)
        draw(photo, boxes, detector.names)
        photo.save(arguments.output)
    except (sennit.Error, OSError, ValueError) as error:
        sys.exit(f"detect: {error}")
    print(f"Wrote {arguments.output} with {len(boxes)} boxes.", file=sys.stderr)


if __name__ == "__main__":
    main()

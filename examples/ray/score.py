"""Scores a folder of images with a classifier on Ray Data, and writes each one's likeliest class.

Every actor has one Sennit model, which reaches it through Ray's object store.
"""

import argparse
import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import sennit

Batch = dict[str, NDArray[Any]]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
DEFAULT_SIDE = 224
EXTENSIONS = ["jpg", "jpeg", "png"]


class Scorer:
    def __init__(self, model: "ray.ObjectRef[sennit.Model]", threads: int) -> None:
        self.model = sennit.compile(ray.get(model), threads=threads)

    def classify(self, image: NDArray[np.uint8]) -> tuple[int, float]:
        pixels = (image / np.float32(255) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        outputs = self.model.run({self.model.inputs[0].name: pixels.transpose(2, 0, 1)[None]})
        logits = outputs[self.model.outputs[0].name].ravel()
        return int(logits.argmax()), float(1 / np.exp(logits - logits.max()).sum())

    def __call__(self, batch: Batch) -> Batch:
        labels, probabilities = zip(*map(self.classify, batch["image"]), strict=True)
        return {
            "path": batch["path"],
            "label": np.array(labels),
            "probability": np.array(probabilities),
        }


def image_size(model: sennit.Model) -> tuple[int, int]:
    shape = model.inputs[0].shape if len(model.inputs) == 1 else None
    if shape is None or len(shape) != 4:
        raise ValueError("expected a model with one input, of batch × 3 × rows × columns")
    rows, columns = (size if isinstance(size, int) else DEFAULT_SIDE for size in shape[2:])
    return rows, columns


def score(model: sennit.Model, folder: str, actors: int, threads: int) -> "ray.data.Dataset":
    images = ray.data.read_images(
        folder, size=image_size(model), mode="RGB", include_paths=True, file_extensions=EXTENSIONS
    )
    return images.map_batches(
        Scorer,
        fn_constructor_args=(ray.put(model), threads),
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=threads,
        batch_size=32,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a classifier for ImageNet's normalization")
    parser.add_argument("folder", help="of JPEG and PNG files, which every node can read")
    parser.add_argument("-o", "--output", type=Path, default=Path("scores.csv"))
    parser.add_argument("--actors", type=int, help="default: as many as leave a CPU for reading")
    parser.add_argument("--threads", type=int, default=1, help="of each actor")
    arguments = parser.parse_args()
    try:
        model = sennit.load(arguments.model)
        image_size(model)
    except (sennit.Error, ValueError) as error:
        sys.exit(f"score: {error}")

    ray.init(ignore_reinit_error=True)
    spare_cpus = int(ray.cluster_resources()["CPU"]) - 1
    actors = arguments.actors or max(1, spare_cpus // arguments.threads)
    scores = score(model, arguments.folder, actors, arguments.threads).materialize()
    with arguments.output.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["path", "label", "probability"])
        writer.writeheader()
        writer.writerows(scores.iter_rows())
    print(f"Wrote {arguments.output} with {scores.count()} scores.")


if __name__ == "__main__":
    main()

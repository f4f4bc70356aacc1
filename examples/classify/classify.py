"""Prints the five likeliest ImageNet classes of a photo, by a trained ResNet-18 run in Sennit."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, ImageNetInfo

from bench.agreement import Array
from bench.catalog import TRAINED_RESNET
from bench.export import ensure_exported
from bench.process import SENNIT


def run_sennit(model: Path, photo: Path) -> Array:
    """The model's logits. Sennit itself decodes, crops and normalizes the photo."""
    mean = ",".join(map(str, IMAGENET_DEFAULT_MEAN))
    std = ",".join(map(str, IMAGENET_DEFAULT_STD))
    with tempfile.TemporaryDirectory() as folder:
        command = [str(SENNIT), "run", str(model), "-i", str(photo), "-o", folder]
        command += ["--fit", "crop", "--mean", mean, "--std", std]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
        if status != 0:
            sys.exit(status)
        return np.asarray(np.load(Path(folder, "output_0.npy"))[0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev classify", description=__doc__)
    parser.add_argument("photo", type=Path, help="a JPEG or PNG file")
    photo = parser.parse_args().photo

    ensure_exported(TRAINED_RESNET)
    logits = run_sennit(TRAINED_RESNET.file, photo)
    odds = np.exp(logits - logits.max())
    classes = ImageNetInfo()
    for index in np.argsort(-logits)[:5]:
        print(f"{odds[index] / odds.sum():6.1%}  {classes.index_to_description(int(index))}")


if __name__ == "__main__":
    main()

"""Seeded inputs. Calibration and measurement draw different samples from one distribution."""

import numpy as np
from PIL import Image

from bench.agreement import Array
from bench.catalog import Model

MEASURED_SEED = 0
CALIBRATION_SEED = 1
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def noise_plane(random: np.random.Generator, size: int) -> Array:
    """Values in 0..1 with detail at every scale, so that deep layers still see differences."""
    plane = np.zeros((size, size), np.float32)
    cells = size
    while cells >= 4:
        octave = Image.fromarray(random.standard_normal((cells, cells), np.float32))
        plane += np.asarray(octave.resize((size, size), Image.Resampling.BILINEAR))
        cells //= 2
    return np.asarray(np.clip(0.5 + 0.2 * plane / plane.std(), 0, 1))


def noise_image(random: np.random.Generator, size: int) -> Array:
    return np.stack([noise_plane(random, size) for _ in range(3)])


def photo_crop(random: np.random.Generator, size: int) -> Array:
    """A large square from one of the photographs that come with Ultralytics."""
    from ultralytics.utils import ASSETS

    photos = sorted(ASSETS.glob("*.jpg"))
    photo = Image.open(photos[random.integers(len(photos))]).convert("RGB")
    side = int(min(photo.size) * random.uniform(0.7, 1.0))
    left, top = (int(random.integers(extent - side + 1)) for extent in photo.size)
    square = photo.resize((size, size), box=(left, top, left + side, top + side))
    return np.asarray(square, np.float32).transpose(2, 0, 1) / 255


def images(model: Model, seed: int, count: int) -> Array:
    random = np.random.default_rng(seed)
    draw = photo_crop if model.source == "timm-trained" else noise_image
    batch = np.stack([draw(random, model.size) for _ in range(count)])
    return np.ascontiguousarray(batch if model.detector else (batch - IMAGENET_MEAN) / IMAGENET_STD)


def tokens(model: Model, seed: int) -> list[Array]:
    """BERT's inputs for random words between [CLS] and [SEP], with an eighth of padding."""
    length = model.size * 7 // 8
    ids = np.zeros((model.batch, model.size), np.int64)
    ids[:, :length] = np.random.default_rng(seed).integers(2000, 30000, (model.batch, length))
    ids[:, 0] = 101
    ids[:, length - 1] = 102
    return [ids, (ids != 0).astype(np.int64), np.zeros_like(ids)]


def inputs(model: Model, seed: int) -> list[Array]:
    return tokens(model, seed) if model.source == "encoder" else [images(model, seed, model.batch)]

"""Seeded inputs of any shape."""

import numpy as np

from bench.agreement import Array
from bench.export.samples import IMAGENET_MEAN, IMAGENET_STD, noise_plane, photo_crop

type Shape = tuple[int, ...]


def pictures(random: np.random.Generator, shape: Shape) -> list[Array]:
    batch, channels, rows, columns = shape
    side = max(rows, columns)
    planes = [noise_plane(random, side)[:rows, :columns] for _ in range(batch * channels)]
    return [np.stack(planes).reshape(shape)]


def normalized_pictures(random: np.random.Generator, shape: Shape) -> list[Array]:
    return [(pictures(random, shape)[0] - IMAGENET_MEAN) / IMAGENET_STD]


def normalized_photos(random: np.random.Generator, shape: Shape) -> list[Array]:
    batch, _, rows, columns = shape
    photos = [photo_crop(random, max(rows, columns))[:, :rows, :columns] for _ in range(batch)]
    return [np.ascontiguousarray((np.stack(photos) - IMAGENET_MEAN) / IMAGENET_STD)]


def spectrograms(random: np.random.Generator, shape: Shape) -> list[Array]:
    """Noise in the range of Whisper's logarithmic features."""
    return [random.uniform(-1, 1, shape).astype(np.float32)]


def sentences(random: np.random.Generator, shape: Shape) -> list[Array]:
    """BERT's inputs for random words. The first sentence is the longest, and the others padded."""
    batch, length = shape
    lengths = random.integers(1, length + 1, (batch, 1))
    lengths[0] = length
    mask = (np.arange(length) < lengths).astype(np.int64)
    return [random.integers(2000, 30000, shape) * mask, mask, np.zeros_like(mask)]


def scenes(random: np.random.Generator, shape: Shape) -> list[Array]:
    """Pictures of any contrast, in which a detector finds from nothing to hundreds of boxes."""
    contrast = np.float32(random.uniform(0.7, 1.05))
    return [np.clip(0.5 + contrast * (pictures(random, shape)[0] - 0.5), 0, 1)]


def phonemes(random: np.random.Generator, shape: Shape) -> list[Array]:
    """Piper's inputs for random letters, each followed by a pause, and without noise."""
    batch, length = shape
    ids = random.integers(14, 39, shape) * (np.arange(length) % 2 == 0)
    ids[:, 0], ids[:, -1] = 1, 2
    return [ids, np.full(batch, length), np.array([0, 1, 0], np.float32)]

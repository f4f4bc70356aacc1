"""What it means for a model's outputs to agree with an oracle's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

TOLERANCE = 1e-3


def part_errors(actual: Array, expected: Array, *, detector: bool) -> Array:
    """The relative L2 error of each image, or for a detector of each row of each image.

    A detector's boxes, near 640, would swamp its scores in any norm that spans both.
    A part that holds a NaN or an infinity has an infinite error.
    """
    parts = math.prod(expected.shape[: 2 if detector else 1])
    if actual.shape != expected.shape:
        return np.full(parts, np.inf)
    wanted = expected.astype(np.float64).reshape(parts, -1)
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.linalg.norm(actual.reshape(parts, -1) - wanted, axis=1)
        errors = np.where(distance == 0, 0.0, distance / np.linalg.norm(wanted, axis=1))
    return np.where(np.isfinite(errors), errors, np.inf)


def worst_error(actual: Sequence[Array], expected: Sequence[Array], *, detector: bool) -> float:
    """The largest error of any part of any output. Outputs agree when it is within TOLERANCE."""
    if len(actual) != len(expected):
        return math.inf
    pairs = zip(actual, expected, strict=True)
    return max(float(part_errors(got, wanted, detector=detector).max()) for got, wanted in pairs)

"""The measure by which whole models are compared must catch the mistakes that runtimes make."""

import numpy as np
import pytest

from bench.agreement import TOLERANCE, worst_error

BOX_ROWS = 4


def detections():
    """Two images as YOLO gives them: boxes of up to 640 pixels above 80 rows of small scores."""
    random = np.random.default_rng(0)
    boxes = random.uniform(0, 640, (2, BOX_ROWS, 8400))
    scores = random.uniform(0, 0.01, (2, 80, 8400))
    return np.concatenate([boxes, scores], axis=1).astype(np.float32)


def logits():
    return np.random.default_rng(0).standard_normal((2, 1000)).astype(np.float32)


def agrees(actual, expected, detector):
    return worst_error([actual], [expected], detector=detector) <= TOLERANCE


def swap_classes(output):
    output[1, [10, 11]] = output[1, [11, 10]]


def swap_images(output):
    output[:] = output[::-1].copy()


def zero_scores(output):
    output[:, BOX_ROWS:] = 0


def plant_nan(output):
    output.flat[-1] = np.nan


def plant_infinity(output):
    output.flat[0] = np.inf


def lose_anchor(output):
    output[1, ..., 500] = 0


@pytest.fixture(params=[True, False], ids=["detector", "classifier"])
def detector(request):
    return request.param


@pytest.fixture
def expected(detector):
    return detections() if detector else logits()


def test_rounding_noise_agrees(expected, detector):
    noise = np.random.default_rng(1).normal(1, 3e-4, expected.shape)
    assert agrees(expected * noise, expected, detector)


@pytest.mark.parametrize(
    "mistake", [swap_classes, swap_images, zero_scores, plant_nan, plant_infinity, lose_anchor]
)
def test_mistake_is_caught(expected, detector, mistake):
    actual = expected.copy()
    mistake(actual)
    assert not agrees(actual, expected, detector)


@pytest.mark.parametrize("mistake", [swap_classes, zero_scores])
def test_boxes_would_hide_wrong_scores_from_a_norm_of_the_whole_image(mistake):
    actual = detections()
    mistake(actual)
    assert agrees(actual, detections(), detector=False)


def test_a_loud_image_does_not_hide_a_quiet_one():
    expected = logits() * [[1e6], [1]]
    assert not agrees(expected * [[1], [1.01]], expected, detector=False)


def test_zeros_agree_only_with_zeros():
    zeros = np.zeros((1, 8))
    assert agrees(zeros, zeros, detector=False)
    assert not agrees(zeros + 1e-9, zeros, detector=False)


def test_another_shape_disagrees():
    assert not agrees(logits().reshape(2, 10, 100), logits(), detector=False)


@pytest.mark.parametrize("actual", [[logits()], [logits(), -logits()]], ids=["missing", "wrong"])
def test_every_output_counts(actual):
    assert worst_error(actual, [logits(), logits()], detector=False) > TOLERANCE

"""What a changing number of detections costs: a detector with NMS on ever new images."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from bench import report
from bench.agreement import TOLERANCE, Array
from bench.catalog import load_arrays, save_arrays
from bench.zoo.catalog import YOLO_NMS
from bench.zoo.replay import PEER_REPLAY, SENNIT_REPLAY, replay

FRAMES = 200
#: Those that may compile, and that are not timed.
FIRST_FRAMES = 3
#: A score or an overlap within rounding of its threshold keeps a box in one runtime only.
MOST_UNMATCHED_SHARE = 1e-3


def detections_in(folder: Path) -> Array:
    """Rows of four corners, the score and the class, without the zeros that fill the table up."""
    table = load_arrays(folder, "output")[0][0]
    return np.asarray(table[table[:, 4] > 0])


def count_unmatched(boxes: Array, others: Array) -> int:
    """In any order, since rounding decides that of scores which are all but equal."""
    gaps = np.abs(boxes[:, None] - others[None])
    sizes = np.linalg.norm(boxes[:, None, :4], axis=-1)
    corners_agree = np.linalg.norm(gaps[..., :4], axis=-1) <= TOLERANCE * sizes
    matches = corners_agree & (gaps[..., 4] <= TOLERANCE * boxes[:, None, 4]) & (gaps[..., 5] == 0)
    return int(np.count_nonzero(~matches.any(axis=1)))


def race_frames(threads: int) -> tuple[report.Row, bool]:
    """A row of the table, and whether the boxes agree and no later image compiled anything."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(FRAMES)]
        for folder in folders:
            folder.mkdir()
            save_arrays(folder, "input", YOLO_NMS.draw(random, YOLO_NMS.shapes[0]))
        peer = replay(PEER_REPLAY, YOLO_NMS, threads, folders, keep=True)[FIRST_FRAMES:]
        expected = [detections_in(folder) for folder in folders]
        for file in Path(scratch).glob("*/output_*.npy"):
            file.unlink()
        own = replay(SENNIT_REPLAY, YOLO_NMS, threads, folders, keep=True)[FIRST_FRAMES:]
        actual = [detections_in(folder) for folder in folders]
    unmatched = sum(
        count_unmatched(found, wanted) + count_unmatched(wanted, found)
        for found, wanted in zip(actual, expected, strict=True)
    )
    counts = [len(boxes) for boxes in expected]
    kernels = sum(run.new_kernels for run in own)
    own_ms, peer_ms = (statistics.mean(run.milliseconds for run in runs) for runs in (own, peer))
    row = {
        "Threads": str(threads),
        "Detections": f"{min(counts)} to {max(counts)}, {len(set(counts))} different counts",
        "Mean": report.milliseconds(own_ms),
        "Speed-up": f"{peer_ms / own_ms:.2f}",
        "Later kernels": f"{kernels:.0f}",
        "Boxes on one side only": f"{unmatched} of {sum(counts)}",
    }
    return row, kernels == 0 and unmatched <= MOST_UNMATCHED_SHARE * sum(counts)

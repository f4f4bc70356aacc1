"""What changing shapes cost: the first run at a new one, and memory over thousands."""

import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import report
from bench.agreement import worst_error
from bench.catalog import load_arrays
from bench.race import Ratio
from bench.zoo.catalog import MINILM, YOLO, Network
from bench.zoo.replay import PEER_REPLAY, SENNIT_REPLAY, Run, replay, write_inputs
from bench.zoo.samples import Shape

#: The shapes that a model meets before any is measured, and those measured after them.
FIRST_SHAPES = 10
MEASURED_SHAPES = 20
MEMORY_SHAPES = 2000
MEMORY_MARKS = (10, 100, 250, 500, 1000, 1500, MEMORY_SHAPES)
#: The tokenizer puts one before a sentence, and one after.
FEWEST_TOKENS = 2
MOST_TOKENS = 256


def random_length(random: np.random.Generator) -> Shape:
    return 1, int(random.integers(FEWEST_TOKENS, MOST_TOKENS + 1))


def random_batch(random: np.random.Generator) -> Shape:
    batch = int(random.integers(1, 17))
    return batch, int(random.integers(FEWEST_TOKENS, MOST_TOKENS // batch + 1))


def random_picture(random: np.random.Generator) -> Shape:
    rows, columns = map(int, 32 * random.integers(6, 21, 2))
    return 1, 3, rows, columns


@dataclass(frozen=True)
class Stream:
    network: Network
    changing: str
    draw: Callable[[np.random.Generator], Shape]

    def different_shapes(self, count: int) -> list[Shape]:
        random = np.random.default_rng(0)
        shapes: dict[Shape, None] = {}
        while len(shapes) < count:
            shapes[self.draw(random)] = None
        return list(shapes)


STREAMS = (
    Stream(MINILM, "length", random_length),
    Stream(MINILM, "batch and length", random_batch),
    Stream(YOLO, "rows and columns", random_picture),
)


@dataclass(frozen=True)
class Visits:
    """The first run at each measured shape, and a second one right after it."""

    new: Sequence[Run]
    known: Sequence[Run]

    @staticmethod
    def of(runs: Sequence[Run]) -> "Visits":
        return Visits(runs[FIRST_SHAPES::2], runs[FIRST_SHAPES + 1 :: 2])

    def surcharges(self) -> list[float]:
        pairs = zip(self.new, self.known, strict=True)
        return [new.milliseconds - known.milliseconds for new, known in pairs]


def mean_time(runs: Sequence[Run]) -> float:
    return statistics.mean(run.milliseconds for run in runs)


def speedup(own: Sequence[Sequence[Run]], peer: Sequence[Sequence[Run]]) -> str:
    ratios = [mean_time(other) / mean_time(runs) for runs, other in zip(own, peer, strict=True)]
    return report.ratio(Ratio(statistics.median(ratios), min(ratios), max(ratios)))


def race_stream(stream: Stream, threads: int, rounds: int) -> tuple[report.Row, float]:
    """A row of the table, and the worst error of any of Sennit's outputs."""
    network = stream.network
    own, peer, errors = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        shapes = stream.different_shapes(FIRST_SHAPES + MEASURED_SHAPES)
        folders = write_inputs(network, shapes, Path(scratch))
        twice = [folder for folder in folders[FIRST_SHAPES:] for _ in range(2)]
        order = [*folders[:FIRST_SHAPES], *twice]
        for _ in range(rounds):
            peer.append(Visits.of(replay(PEER_REPLAY, network, threads, order, keep=True)))
            expected = [load_arrays(folder, "output") for folder in folders]
            for file in Path(scratch).glob("*/output_*.npy"):
                file.unlink()
            own.append(Visits.of(replay(SENNIT_REPLAY, network, threads, order, keep=True)))
            errors += [
                worst_error(load_arrays(folder, "output"), wanted, detector=network.detector)
                for folder, wanted in zip(folders, expected, strict=True)
            ]
    # Each round meets the same shapes, so a shape's median over them is rid of the noise.
    by_shape = zip(*(visits.surcharges() for visits in own), strict=True)
    surcharges = [statistics.median(times) for times in by_shape]
    row = {
        "Model": f"{network.name}, {stream.changing}",
        "Threads": str(threads),
        "Known": report.milliseconds(statistics.median(mean_time(each.known) for each in own)),
        "More if new": report.milliseconds(statistics.median(surcharges)),
        "At worst": report.milliseconds(max(surcharges)),
        "Kernels": f"{sum(run.new_kernels for run in own[0].new):.0f}",
        "Packings": f"{sum(run.new_packings for run in own[0].new):.0f}",
        "Speed-up, known": speedup([each.known for each in own], [each.known for each in peer]),
        "Speed-up, new": speedup([each.new for each in own], [each.new for each in peer]),
        "Error": report.relative_error(max(errors)),
    }
    return row, max(errors)


def memory_row(threads: int) -> report.Row:
    """The most resident memory between one mark and the next, with shapes that may recur."""
    random = np.random.default_rng(0)
    shapes = [random_batch(random) for _ in range(MEMORY_SHAPES)]
    different = list(dict.fromkeys(shapes))
    with tempfile.TemporaryDirectory() as scratch:
        folders = dict(zip(different, write_inputs(MINILM, different, Path(scratch)), strict=True))
        runs = replay(SENNIT_REPLAY, MINILM, threads, [folders[shape] for shape in shapes])
    spans = zip((0, *MEMORY_MARKS), MEMORY_MARKS, strict=False)
    return {
        "Model": f"{MINILM.name}, {len(different)} different shapes",
        "Threads": str(threads),
        **{
            f"To {end}": report.megabytes(max(run.resident_bytes for run in runs[begin:end]), 1)
            for begin, end in spans
        },
    }

"""Follows the memory of a model over thousands of shapes."""

import tempfile
from pathlib import Path

import numpy as np

from bench import report
from bench.zoo.catalog import MINILM
from bench.zoo.replay import SENNIT_REPLAY, replay, write_inputs
from bench.zoo.samples import Shape

MEMORY_SHAPES = 2000
MEMORY_MARKS = (10, 100, 250, 500, 1000, 1500, MEMORY_SHAPES)
#: The tokenizer puts one before a sentence, and one after.
FEWEST_TOKENS = 2
MOST_TOKENS = 256


def random_batch(random: np.random.Generator) -> Shape:
    batch = int(random.integers(1, 17))
    return batch, int(random.integers(FEWEST_TOKENS, MOST_TOKENS // batch + 1))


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

"""Runs a sequence of shapes in one process of a runtime. As a program, it is ONNX Runtime's."""

import os
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.catalog import load_arrays, save_arrays
from bench.peers import milliseconds_since, open_onnxruntime
from bench.process import SENNIT, Command, run_process
from bench.zoo.catalog import Network
from bench.zoo.samples import Shape

SENNIT_REPLAY: Command = [SENNIT.with_name("zoo_replay")]
PEER_REPLAY: Command = [sys.executable, "-m", "bench.zoo.replay"]


@dataclass(frozen=True)
class Run:
    milliseconds: float
    resident_bytes: float
    new_kernels: float = 0


def write_inputs(network: Network, shapes: Iterable[Shape], scratch: Path) -> list[Path]:
    """A folder of inputs for each of the shapes, which must all differ."""
    random = np.random.default_rng(0)
    folders = []
    for shape in shapes:
        folders.append(scratch / "x".join(map(str, shape)))
        folders[-1].mkdir()
        save_arrays(folders[-1], "input", network.draw(random, shape))
    return folders


def replay(
    runtime: Command, network: Network, threads: int, folders: Sequence[Path], *, keep: bool = False
) -> list[Run]:
    """With `keep`, each folder gets its outputs. No kernel comes from an earlier process."""
    command = [*runtime, network.file, str(threads), "keep" if keep else "drop", *folders]
    printed = run_process(command, {"SENNIT_CACHE_DIR": ""}).printed
    return [Run(*map(float, line.split())) for line in printed.splitlines()]


def main() -> None:
    file, threads, outputs_fate, *folders = sys.argv[1:]
    run = open_onnxruntime(Path(file), int(threads), "f32")
    for folder in map(Path, folders):
        inputs = load_arrays(folder, "input")
        start = time.perf_counter()
        outputs = run(inputs)
        taken = milliseconds_since(start)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(taken, pages * os.sysconf("SC_PAGE_SIZE"))
        if outputs_fate == "keep":
            save_arrays(folder, "output", outputs)


if __name__ == "__main__":
    main()

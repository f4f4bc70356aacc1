"""Times the TOSA reference model in a process of its own, which fixes its number of threads.

Usage: python -m bench.tosa.reference MODEL_FOLDER OUTPUT_FOLDER RUNS
"""

import json
import statistics
import sys
import time
from pathlib import Path

from bench.catalog import load_arrays, save_arrays
from bench.tosa import arm


def main(model_folder: str, output_folder: str, runs: str) -> None:
    graph = Path(model_folder, "model.tosa").read_bytes()
    inputs = load_arrays(Path(model_folder), "input")
    save_arrays(Path(output_folder), "output", arm.run_reference(graph, inputs))
    times = []
    for _ in range(int(runs)):
        start = time.perf_counter()
        arm.run_reference(graph, inputs)
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"median_ms": statistics.median(times)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

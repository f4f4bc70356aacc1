"""Times the TOSA reference model in a process of its own, which fixes its number of threads.

Usage: python -m bench.tosa.reference MODEL_FOLDER OUTPUT_FOLDER
"""

import json
import sys
import time
from pathlib import Path

from bench.catalog import load_arrays, save_arrays
from bench.tosa import arm


def main(model_folder: str, output_folder: str) -> None:
    graph = Path(model_folder, "model.tosa").read_bytes()
    inputs = load_arrays(Path(model_folder), "input")
    save_arrays(Path(output_folder), "output", arm.run_reference(graph, inputs))
    # The first run has loaded the library and started its threads.
    start = time.perf_counter()
    arm.run_reference(graph, inputs)
    print(json.dumps({"ms": 1000 * (time.perf_counter() - start)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

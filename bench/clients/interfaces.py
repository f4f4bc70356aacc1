"""Times the same operators through each interface, and whole commands on pictures and tensors."""

import ctypes
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import sennit.ort
from bench import report
from bench.catalog import MODELS
from bench.clients.common import require
from bench.export import ensure_exported
from bench.operators.graphs import Array, Workload
from bench.operators.race import Run, median_ms, open_onnxruntime, open_sennit, workloads
from bench.process import SENNIT

#: Each has one input, of f32.
CASES = ["relu", "max-pool-one-channel", "resize-linear", "top-k-long", "stft"]
ROUNDS = 5
SENNIT_F32 = 12
PEER_SCRIPT = """
import sys, numpy, onnxruntime, PIL.Image
model, given, folder = sys.argv[1:]
if given.endswith(".npy"):
    x = numpy.load(given)
else:
    pixels = PIL.Image.open(given).convert("RGB").resize((640, 640), PIL.Image.BILINEAR)
    x = numpy.asarray(pixels, "f4").transpose(2, 0, 1)[None] / 255
session = onnxruntime.InferenceSession(model)
numpy.save(folder + "/peer.npy", session.run(None, {session.get_inputs()[0].name: x})[0])
"""


def open_in_c(path: Path, x: Array) -> Run:
    library = ctypes.CDLL(str(SENNIT.parents[1] / "lib" / "libsennit.so"))

    def make(function: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        require(library[function](*arguments, ctypes.byref(handle)) == 0, function)
        return handle

    model = make("sennit_model_load", bytes(path), None)
    options = make("sennit_compile_options_create")
    library.sennit_compile_options_set_threads(options, 1)
    compiled = make("sennit_compile", model, options)
    elements = ctypes.c_void_p(x.ctypes.data)
    rank, one = ctypes.c_size_t(x.ndim), ctypes.c_size_t(1)
    given = make("sennit_tensor_borrow", SENNIT_F32, x.ctypes.shape, rank, elements)
    count = library.sennit_model_output_count(model)
    outputs = (ctypes.c_void_p * count)()

    def run() -> list[Array]:
        status = library.sennit_run(
            compiled, ctypes.byref(given), one, outputs, ctypes.c_size_t(count), None
        )
        require(status == 0, "sennit_run")
        for index in range(count):
            library.sennit_tensor_free(ctypes.c_void_p(outputs[index]))
            outputs[index] = None
        return []

    return run


def race_calls(title: str, workload: Workload, folder: Path) -> report.Row:
    model, given = folder / "model.onnx", folder / "x.npy"
    model.write_bytes(workload.model)
    np.save(given, workload.feeds["x"])
    options = sennit.ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = sennit.ort.InferenceSession(workload.model, options)
    runs: dict[str, Run] = {
        "Python": open_sennit(workload, 1),
        "sennit.ort": partial(session.run, None, dict(workload.feeds)),
        "C": open_in_c(model, workload.feeds["x"]),
        "ONNX Runtime": open_onnxruntime(workload),
    }
    rounds = [[median_ms(run) for run in runs.values()] for _ in range(ROUNDS)]
    times = dict(zip(runs, np.median(rounds, 0), strict=True))
    words = ["bench", str(model), "-i", str(given), "--threads", "1", "--seconds", "0.05", "--json"]
    times["sennit bench"] = json.loads(subprocess.check_output([SENNIT, *words]))["median_ms"]
    return {"Case": title, **{name: f"{time:.3g}" for name, time in times.items()}}


def write_inputs(folder: Path) -> list[Path]:
    """Smooth pictures with some grain, which compress as photos do."""
    numbers = np.random.default_rng(0)
    coarse = Image.fromarray(numbers.integers(0, 240, (30, 40, 3), np.uint8))
    files = [folder / "640×640.npy"]
    np.save(files[0], numbers.random((1, 3, 640, 640), np.float32))
    for width, height, suffix in [(640, 480, "jpg"), (4000, 3000, "jpg"), (1920, 1080, "png")]:
        grain = numbers.integers(0, 8, (height, width, 3), np.uint8)
        files.append(folder / f"{width}×{height}.{suffix}")
        Image.fromarray(np.asarray(coarse.resize((width, height))) + grain).save(files[-1])
    return files


def race_commands(model: Path, given: Path) -> report.Row:
    folder = given.parent
    commands: dict[str, list[str | Path]] = {
        "sennit run": [SENNIT, "run", model, "-i", given, "-o", folder],
        "Pillow and ONNX Runtime": [sys.executable, "-c", PEER_SCRIPT, model, given, folder],
    }

    def execute(command: list[str | Path]) -> list[Array]:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return []

    times = {name: median_ms(partial(execute, command)) for name, command in commands.items()}
    return {"Input": given.name, **{name: f"{time:.0f}" for name, time in times.items()}}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = [each for name in CASES for each in list(workloads(name, 1))[::2]]
        print("A call on one thread, in ms.\n")
        print(report.table([race_calls(*each, folder) for each in cases]))
        ensure_exported(MODELS["yolov8n"])
        model = MODELS["yolov8n"].folder / "model.onnx"
        print("\nA whole process that runs YOLOv8n once, in ms.\n")
        print(report.table([race_commands(model, given) for given in write_inputs(folder)]))


if __name__ == "__main__":
    main()

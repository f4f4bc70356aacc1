"""Times one other runtime on one model, and prints what `sennit bench --json` would."""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench.agreement import Array
from bench.catalog import save_arrays

type Runner = Callable[[Sequence[Array]], list[Array]]

# As in `sennit bench`.
WARM_UP_SHARE = 0.1
FEWEST_RUNS = 3


def open_onnxruntime(file: Path, threads: int, precision: str) -> Runner:
    """The file alone decides the precision."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    names = [declared.name for declared in session.get_inputs()]
    return lambda inputs: list(session.run(None, dict(zip(names, inputs, strict=True))))


def open_openvino(file: Path, threads: int, precision: str) -> Runner:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        # Left alone, OpenVINO computes in bf16 wherever the CPU can.
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
    }
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda inputs: list(
        request.infer(list(inputs), share_inputs=True, share_outputs=True).to_tuple()
    )


def open_ncnn(file: Path, threads: int, precision: str, vulkan_device: str = "") -> Runner:
    """Takes a model converted at batch 1, and runs a batch image by image. In f32 or f16."""
    import ncnn

    network = ncnn.Net()
    network.opt.num_threads = threads
    network.opt.use_bf16_storage = False
    for option in ("packed", "storage", "arithmetic"):
        setattr(network.opt, f"use_fp16_{option}", precision == "f16")
    if vulkan_device:
        names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
        if vulkan_device not in names:
            sys.exit(f"ncnn does not find {vulkan_device}")
        network.opt.use_vulkan_compute = True
        network.set_vulkan_device(names.index(vulkan_device))
    if network.load_param(str(file)) or network.load_model(str(file.with_suffix(".bin"))):
        sys.exit(f"ncnn cannot load {file}")

    def run_image(inputs: Sequence[Array]) -> list[Array]:
        with network.create_extractor() as extractor:
            for name, array in zip(network.input_names(), inputs, strict=True):
                extractor.input(name, ncnn.Mat(array).clone())
            return [np.array(extractor.extract(name)[1]) for name in network.output_names()]

    def run(inputs: Sequence[Array]) -> list[Array]:
        images = [run_image(image) for image in zip(*inputs, strict=True)]
        return [np.stack(output) for output in zip(*images, strict=True)]

    return run


OPENERS: dict[str, Callable[[Path, int, str], Runner]] = {
    "openvino": open_openvino,
    "onnxruntime": open_onnxruntime,
    "ncnn": open_ncnn,
}


def milliseconds_since(start: float) -> float:
    return (time.perf_counter() - start) * 1e3


def time_runs(
    run: Runner, inputs: Sequence[Array], seconds: float, fewest: int
) -> tuple[list[float], list[Array]]:
    """The milliseconds of each run, and the outputs of the last."""
    times: list[float] = []
    while len(times) < fewest or sum(times) < seconds * 1e3:
        start = time.perf_counter()
        outputs = run(inputs)
        times.append(milliseconds_since(start))
    return times, outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=OPENERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("-i", dest="inputs", type=Path, action="append", required=True)
    parser.add_argument("-o", dest="outputs", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--precision", default="f32")
    parser.add_argument("--vulkan-device", metavar="NAME", help="for ncnn")
    arguments = parser.parse_args()

    inputs = [np.load(file) for file in arguments.inputs]
    # OpenVINO's model converter reports its import over the network, and is not needed.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    # Python's import is not the runtime's start-up time.
    importlib.import_module(arguments.peer)
    settings = (arguments.model, arguments.threads, arguments.precision)
    start = time.perf_counter()
    if arguments.vulkan_device:
        run = open_ncnn(*settings, arguments.vulkan_device)
    else:
        run = OPENERS[arguments.peer](*settings)
    run(inputs)
    first_result_ms = milliseconds_since(start)

    time_runs(run, inputs, arguments.seconds * WARM_UP_SHARE, 1)
    times, outputs = time_runs(run, inputs, arguments.seconds, FEWEST_RUNS)
    save_arrays(arguments.outputs, "output", outputs)
    print(json.dumps({"first_result_ms": first_result_ms, "median_ms": statistics.median(times)}))


if __name__ == "__main__":
    main()

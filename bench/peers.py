"""Times one runtime on one model from Python, and prints what `sennit bench --json` would."""

import argparse
import functools
import importlib
import json
import statistics
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench.agreement import Array
from bench.catalog import save_arrays

type Runner = Callable[[Sequence[Array]], list[Array]]

# As in `sennit bench`.
WARM_UP_SHARE = 0.1
FEWEST_RUNS = 3
#: As a precision, it leaves every setting to OpenVINO.
UNSET = "unset"


def one_for_each_thread(open_runner: Callable[[], Runner]) -> Runner:
    of_thread = functools.cache(lambda _: open_runner())

    def run(inputs: Sequence[Array]) -> list[Array]:
        return of_thread(threading.get_ident())(inputs)

    return run


def open_onnxruntime(file: Path, threads: int, precision: str, streams: int = 1) -> Runner:
    """The file alone decides the precision."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    names = [declared.name for declared in session.get_inputs()]
    return lambda inputs: list(session.run(None, dict(zip(names, inputs, strict=True))))


def open_openvino(file: Path, threads: int, precision: str, streams: int = 1) -> Runner:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY" if streams == 1 else "THROUGHPUT",
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": threads * streams,
        # Left alone, OpenVINO computes in bf16 wherever the CPU can.
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32",
    }
    model = openvino.Core().compile_model(file, "CPU", {} if precision == UNSET else settings)

    def open_request() -> Runner:
        request = model.create_infer_request()

        def run(inputs: Sequence[Array]) -> list[Array]:
            if streams == 1:
                return list(request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())
            request.start_async(inputs, share_inputs=True)
            request.wait()
            return [tensor.data for tensor in request.output_tensors]

        return run

    return one_for_each_thread(open_request)


def open_litert(file: Path, threads: int, precision: str, streams: int = 1) -> Runner:
    """Takes images channels-last, as the converted model does."""
    from ai_edge_litert.interpreter import Interpreter

    def open_interpreter() -> Runner:
        interpreter = Interpreter(model_path=str(file), num_threads=threads)
        interpreter.allocate_tensors()
        sources = [details["index"] for details in interpreter.get_input_details()]
        results = [details["index"] for details in interpreter.get_output_details()]

        def run(inputs: Sequence[Array]) -> list[Array]:
            for index, array in zip(sources, inputs, strict=True):
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in results]

        return run

    return one_for_each_thread(open_interpreter)


def open_sennit(file: Path, threads: int, precision: str, streams: int = 1) -> Runner:
    """For streams, which the `sennit` command does not have."""
    import sennit

    model = sennit.compile(file, "cpu", threads, "bf16" if precision == "bf16" else "f32")
    names = [declared.name for declared in model.inputs]
    return lambda inputs: list(model.run(dict(zip(names, inputs, strict=True))).values())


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


#: By the module that they import.
OPENERS: dict[str, Callable[[Path, int, str, int], Runner]] = {
    "openvino": open_openvino,
    "onnxruntime": open_onnxruntime,
    "ai_edge_litert.interpreter": open_litert,
    "ncnn": lambda file, threads, precision, _: open_ncnn(file, threads, precision),
    "sennit": open_sennit,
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


def time_stream(run: Runner, inputs: Sequence[Array], seconds: float) -> tuple[float, list[Array]]:
    """The median milliseconds of a run, and the outputs of the last."""
    time_runs(run, inputs, seconds * WARM_UP_SHARE, 1)
    times, outputs = time_runs(run, inputs, seconds, FEWEST_RUNS)
    return statistics.median(times), outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=OPENERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("-i", dest="inputs", type=Path, action="append", required=True)
    parser.add_argument("-o", dest="outputs", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--streams", type=int, default=1, help="callers, with those threads each")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--precision", default="f32")
    parser.add_argument("--vulkan-device", metavar="NAME", help="for ncnn")
    arguments = parser.parse_args()

    inputs = [np.load(file) for file in arguments.inputs]
    if OPENERS[arguments.peer] is open_litert:
        inputs = [np.moveaxis(x, 1, -1).copy() if x.ndim == 4 else x for x in inputs]
    # OpenVINO's model converter reports its import over the network, and is not needed.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    # Python's import is not the runtime's start-up time.
    importlib.import_module(arguments.peer)
    settings = (arguments.model, arguments.threads, arguments.precision)
    start = time.perf_counter()
    if arguments.vulkan_device:
        run = open_ncnn(*settings, arguments.vulkan_device)
    else:
        run = OPENERS[arguments.peer](*settings, arguments.streams)
    run(inputs)
    first_result_ms = milliseconds_since(start)

    stream = functools.partial(time_stream, run, inputs, arguments.seconds)
    with ThreadPoolExecutor(arguments.streams) as pool:
        others = [pool.submit(stream) for _ in range(1, arguments.streams)]
        median_ms, outputs = stream()
        rate = 1 / median_ms + sum(1 / other.result()[0] for other in others)
    save_arrays(arguments.outputs, "output", outputs)
    print(json.dumps({"first_result_ms": first_result_ms, "median_ms": 1 / rate}))


if __name__ == "__main__":
    main()

"""Races Sennit's Vulkan layer against Arm's, both under Arm's scenario runner and on lavapipe."""

import argparse
import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from bench import report
from bench.agreement import Array, worst_error
from bench.catalog import MODELS, load_arrays, save_arrays
from bench.contenders import ARM_LAYER_NAME, loader_variables
from bench.options import add_list, one_of, positive_integer
from bench.process import SENNIT, Command, run_process
from bench.tosa import arm
from bench.tosa.export import ensure_translated
from bench.tosa.graph import Graph, element_type
from bench.vulkan import arm_layer, optical_flow
from tools.oracles import driver_variables

#: Arm's layer, and the values of SENNIT_LAYER_DEVICE.
LAYERS = {"arm": ARM_LAYER_NAME, "cpu": "Sennit, CPU way", "vulkan": "Sennit, by shaders"}
SCENES = {
    "pan": optical_flow.Scene((540, 960), (5.3, -2.6)),
    "leap": optical_flow.Scene((540, 960), (-61, 38)),
    "noise": optical_flow.Scene((540, 960), (7, 3), slope=0),
    "square": optical_flow.Scene((540, 960), (-3, 1.5), square_shift=(14, -9)),
}
NO_CACHES = {"SENNIT_CACHE_DIR": "", "MESA_SHADER_CACHE_DISABLE": "true"}


@dataclass(frozen=True)
class Result:
    milliseconds: float
    outputs: list[Array]


def run_scenario(layer: str, scenario: Path, options: Command, variables: dict[str, str]) -> None:
    command: Command = [arm_layer.scenario_runner(), "--scenario", scenario, *options]
    if layer == "arm":
        run_process(command, arm_layer.layer_variables() | variables)
    else:
        variables = loader_variables() | variables | {"SENNIT_LAYER_DEVICE": layer}
        run_process([SENNIT, "exec", "--", *command], variables)


def time_scenario(layer: str, scenario: Path, runs: int) -> float:
    """By the device's timestamps. The first dispatch, in which lavapipe compiles, is left out."""
    profile = scenario.with_name("profile.json")
    options: Command = ["--repeat", str(1 + runs), "--profiling-dump-path", profile]
    run_scenario(layer, scenario, options, {})
    return statistics.median(arm_layer.read_times(profile)[1:])


def time_dispatch(layer: str, model: Path, runs: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        milliseconds = time_scenario(layer, arm_layer.write_scenario(model, Path(scratch)), runs)
        return Result(milliseconds, load_arrays(Path(scratch), "output"))


def time_first_result(layer: str, model: Path) -> Result:
    """From the start of the process to its end, with no cache of Sennit's or the driver's."""
    with tempfile.TemporaryDirectory() as scratch:
        scenario = arm_layer.write_scenario(model, Path(scratch))
        start = time.perf_counter()
        run_scenario(layer, scenario, [], NO_CACHES)
        elapsed = (time.perf_counter() - start) * 1e3
        return Result(elapsed, load_arrays(Path(scratch), "output"))


def write_convolutions(folder: Path, channels: list[int]) -> Path:
    """A chain of 3×3 convolutions on 8×8 pixels, from each count of channels to the next."""
    random = np.random.default_rng(0)
    image = random.standard_normal((1, 8, 8, channels[0]), np.float32)
    graph = Graph()
    zero = graph.constant([0], "FP32")
    tensor = graph.input(image.shape, "FP32")
    for count in channels[1:]:
        weights = random.standard_normal((count, 3, 3, tensor.shape[3]), np.float32)
        weights /= np.sqrt(weights[0].size)
        constants = map(graph.constant, (weights, random.standard_normal(count, np.float32)))
        attributes = [1] * 4, [1, 1], [1, 1], False, element_type("FP32")
        operands = [tensor, *constants, zero, zero]
        tensor = graph.apply("CONV2D", operands, *attributes, shape=(1, 8, 8, count))
    save_arrays(folder, "input", [image])
    (folder / "model.tosa").write_bytes(graph.serialize([tensor]))
    return arm.convert_to_vgf(folder / "model.tosa")


def race(case: str, layers: list[str], runs: int) -> dict[str, Result]:
    if case == "yolov8n":
        model = ensure_translated(MODELS[case]) / "model.vgf"
        # One dispatch on Arm's layer outlasts all the others together.
        return {name: time_dispatch(name, model, 1 if name == "arm" else runs) for name in layers}
    # Nearly every convolution of this chain has its own pair of channel counts.
    varied = [
        4 + count for first in range(10) for last in range(first, 10) for count in (first, last)
    ]
    channels = [8] * 101 if case == "100-alike" else varied[:101]
    with tempfile.TemporaryDirectory() as scratch:
        model = write_convolutions(Path(scratch), channels)
        return {name: time_first_result(name, model) for name in layers}


def race_flow(scene_name: str, grid: int, layers: list[str], runs: int) -> list[dict[str, str]]:
    scene = SCENES[scene_name]
    rows = []
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        scenario = optical_flow.write_scenario(Path(scratch), scene, grid)
        for name in layers:
            times.append(time_scenario(name, scenario, 1 if name == "arm" else runs))
            error = scene.error(optical_flow.read_flow(Path(scratch), scene, grid), grid)
            row = {"Scene": scene_name, "Grid": str(grid), "Layer": LAYERS[name]}
            row |= {"ms": report.milliseconds(times[-1]), "Speed-up": f"{times[0] / times[-1]:.1f}"}
            rows.append(row | {"Error in pixels": f"{error:.3f}"})
    return rows


def main() -> None:
    cases = {
        "yolov8n": "YOLOv8n, a dispatch",
        "100-alike": "100 convolutions of one shape, first result",
        "100-varied": "100 convolutions of many shapes, first result",
    }
    parser = argparse.ArgumentParser(prog="./dev bench-layer", description=__doc__)
    add_list(parser, "--cases", one_of(cases), list(cases))
    add_list(parser, "--layers", one_of(LAYERS), list(LAYERS))
    parser.add_argument("--runs", type=positive_integer, default=5, help="dispatches to time")
    parser.add_argument(
        "--flow", action="store_true", help="race optical flow in place of the cases"
    )
    add_list(parser, "--scenes", one_of(SCENES), list(SCENES))
    add_list(parser, "--grids", one_of(["1", "2", "4", "8"]), ["4"])
    arguments = parser.parse_args()
    os.environ.update(driver_variables())
    if arguments.flow:
        races = product(
            arguments.scenes, map(int, arguments.grids), [arguments.layers], [arguments.runs]
        )
        print(f"{report.cpu_name()}. Speed-ups are from the first layer.\n")
        print(report.table([row for each in races for row in race_flow(*each)]))
        return

    rows = []
    for case in arguments.cases:
        results = race(case, arguments.layers, arguments.runs)
        first = results[arguments.layers[0]]
        for name, result in results.items():
            error = worst_error(result.outputs, first.outputs, detector=False)
            row = {"Case": cases[case], "Layer": LAYERS[name]}
            row["ms"] = report.milliseconds(result.milliseconds)
            row["Speed-up"] = f"{first.milliseconds / result.milliseconds:.1f}"
            row["Difference"] = report.relative_error(error)
            rows.append(row)
    print(f"{report.cpu_name()}. Speed-ups and differences are from the first layer.\n")
    print(report.table(rows))


if __name__ == "__main__":
    main()

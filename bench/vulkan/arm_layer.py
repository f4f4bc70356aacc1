"""Times a `.vgf` file on Arm's emulation layer, through Arm's scenario runner."""

import json
import math
import statistics
import tempfile
import time
from importlib import metadata
from pathlib import Path

from bench.catalog import array_files, load_arrays
from bench.contenders import ARM_LAYER_NAME, Case, Sample, loader_variables
from bench.peers import FEWEST_RUNS
from bench.process import Command, RunError, output_error, run_process
from bench.tosa import arm

LAYERS = "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation"
MOST_RUNS = 1000


def package_folder(name: str) -> Path:
    return Path(arm.module(name).__file__).parent


def version() -> str:
    packages = str(package_folder("emulation_layer").parent)
    (found,) = metadata.distributions(name="ai-ml-emulation-layer-for-vulkan", path=[packages])
    return found.version


def layer_variables() -> dict[str, str]:
    deployed = package_folder("emulation_layer") / "deploy"
    return {
        **loader_variables(),
        "LD_LIBRARY_PATH": str(deployed / "lib"),
        "VK_LAYER_PATH": str(deployed / "share" / "vulkan" / "explicit_layer.d"),
        "VK_INSTANCE_LAYERS": LAYERS,
    }


def scenario_runner() -> Path:
    return package_folder("scenario_runner") / "binaries" / "bin" / "scenario-runner"


def write_scenario(model: Path, folder: Path) -> Path:
    """Fills in the scenario that Arm's tools propose, with the inputs that lie beside the model."""
    tool = arm.prefix() / "bin" / "vgf_dump"
    scenario = json.loads(run_process([tool, "-i", model, "--scenario-template"]).printed)
    inputs = iter(array_files(model.parent, "input"))
    outputs = (folder / f"output_{index}.npy" for index in range(len(scenario["resources"])))
    for resource in scenario["resources"]:
        if "graph" in resource:
            resource["graph"]["src"] = str(model)
        elif "src" in resource["tensor"]:
            resource["tensor"]["src"] = str(next(inputs))
        else:
            resource["tensor"]["dst"] = str(next(outputs))
    file = folder / "scenario.json"
    file.write_text(json.dumps(scenario))
    return file


def read_times(profile: Path) -> list[float]:
    timestamps = json.loads(profile.read_text())["Timestamps"]
    return [entry["Time for command [ms]"] for entry in timestamps]


def run_scenario(case: Case, scenario: Path, runs: int) -> tuple[list[float], int]:
    """The milliseconds of each dispatch by the device's timestamps, and the peak memory."""
    profile = scenario.with_name("profile.json")
    command: Command = [scenario_runner(), "--scenario", scenario, "--repeat", str(runs)]
    finished = run_process([*command, "--profiling-dump-path", profile], layer_variables())
    if f"Device: {case.device.name}," not in finished.printed:
        raise RunError("the scenario runner chose another device")
    return read_times(profile), finished.peak_bytes


class ArmLayer:
    """Its times leave out the transfers of inputs and outputs, which the others' include."""

    name = ARM_LAYER_NAME

    def supports(self, case: Case) -> bool:
        return case.model.file.suffix == ".vgf" and case.precision == "f32"

    def sample(self, case: Case, seconds: float) -> Sample:
        with tempfile.TemporaryDirectory() as scratch:
            scenario = write_scenario(case.model.file, Path(scratch))
            start = time.perf_counter()
            (first,), _ = run_scenario(case, scenario, 1)
            first_result_ms = (time.perf_counter() - start) * 1e3
            runs = min(max(FEWEST_RUNS, math.ceil(seconds * 1e3 / first)), MOST_RUNS)
            times, peak_bytes = run_scenario(case, scenario, 1 + runs)
            error = output_error(load_arrays(Path(scratch), "output"), case.model)
        return Sample(statistics.median(times[1:]), first_result_ms, peak_bytes, error)

"""How one timing is taken of Sennit, and of each peer."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from bench.agreement import Array
from bench.catalog import Model, array_files
from bench.export import recipe
from bench.process import SENNIT, Command, Finished, RunError, output_error, run_model, run_process
from tools.build import open_toolchain
from tools.cache import CACHE, ensure_folder
from tools.devices import CPU, Device

PEER_NAMES = {"openvino": "OpenVINO", "onnxruntime": "ONNX Runtime", "ncnn": "ncnn"}
ARM_LAYER_NAME = "Arm's layer"


@dataclass(frozen=True)
class Case:
    """What all contenders are given alike."""

    model: Model
    #: "bf16", "f16", or else the model's own element type.
    precision: str
    threads: int
    target: str
    device: Device = CPU


@dataclass(frozen=True)
class Sample:
    median_ms: float
    first_result_ms: float
    peak_bytes: int
    error: float
    #: Sennit's first result with an empty kernel cache. The other figure is with a warm one.
    uncached_first_result_ms: float | None = None


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def supports(self, case: Case) -> bool: ...

    def sample(self, case: Case, seconds: float) -> Sample: ...


def reported_sample(finished: Finished, outputs: Sequence[Array], model: Model) -> Sample:
    report, error = finished.report(), output_error(outputs, model)
    return Sample(report["median_ms"], report["first_result_ms"], finished.peak_bytes, error)


@dataclass(frozen=True)
class Sennit:
    disabled_pass: str | None = None
    #: Whether to time a start with an empty kernel cache too.
    cold_start: bool = True

    @property
    def name(self) -> str:
        return f"Sennit without {self.disabled_pass}" if self.disabled_pass else "Sennit"

    def supports(self, case: Case) -> bool:
        return True

    def command(self, subcommand: str, case: Case) -> Command:
        options = ["--threads", str(case.threads), "--target", case.target]
        options += ["--device", case.device.id]
        if case.precision != case.model.element:
            options += ["--precision", case.precision]
        if self.disabled_pass:
            options += ["--disable", self.disabled_pass]
        return [SENNIT, subcommand, case.model.file, *options]

    def sample(self, case: Case, seconds: float) -> Sample:
        command = [*self.command("bench", case), "--json", "--seconds"]
        # Drivers have caches of their own, so that no start on Vulkan can be called a cold one.
        if case.device.is_vulkan or not self.cold_start:
            return reported_sample(*run_model([*command, str(seconds)], case.model), case.model)
        with tempfile.TemporaryDirectory() as cache:
            variables = {"SENNIT_CACHE_DIR": cache}
            cold, _ = run_model([*command, "0.001"], case.model, variables)
            warm, outputs = run_model([*command, str(seconds)], case.model, variables)
        return replace(
            reported_sample(warm, outputs, case.model),
            peak_bytes=max(cold.peak_bytes, warm.peak_bytes),
            uncached_first_result_ms=cold.report()["first_result_ms"],
        )


@functools.cache
def interpreter_bytes() -> int:
    """The memory that a peer's process needs before it loads the peer."""
    return run_process([sys.executable, "-c", "import numpy"]).peak_bytes


def loader_variables() -> dict[str, str]:
    """What gives a peer the Vulkan loader that Sennit uses. The system may have none."""
    return {"LD_PRELOAD": str(open_toolchain().prefix / "lib" / "libvulkan.so.1")}


def convert_with_pnnx(model: Model, folder: Path) -> None:
    """Leaves model.ncnn.param and model.ncnn.bin in the folder, or nothing if pnnx fails."""
    folder.mkdir()
    inputs = ",".join(map(str, array_files(model.folder, "input")))
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # pnnx writes half a dozen intermediate files beside its input.
        source = Path(scratch, "model.onnx")
        source.symlink_to(model.file)
        command = ["pnnx", source.name, f"input={inputs}", "fp16=0"]
        if subprocess.run(command, cwd=scratch, capture_output=True, check=False).returncode == 0:
            for file in Path(scratch).glob("model.ncnn.*"):
                file.rename(folder / file.name)


def ncnn_file(model: Model) -> Path:
    convert = functools.partial(convert_with_pnnx, model)
    file = ensure_folder(CACHE / "ncnn" / model.name, convert, recipe(model)) / "model.ncnn.param"
    if not file.exists():
        raise RunError("pnnx cannot convert the model")
    return file


@dataclass(frozen=True)
class Peer:
    package: str

    @property
    def name(self) -> str:
        return PEER_NAMES[self.package]

    def supports(self, case: Case) -> bool:
        """Only OpenVINO computes in bf16 on request, or can be held to an instruction set."""
        if case.device.is_vulkan:
            is_onnx = case.model.file.suffix == ".onnx"
            return self.package == "ncnn" and is_onnx and case.precision in {"f32", "f16"}
        if self.package == "openvino":
            return True
        precisions = {"f32"} if self.package == "ncnn" else {"f32", "f16", "int8"}
        return case.target == "host" and case.precision in precisions

    def sample(self, case: Case, seconds: float) -> Sample:
        file = ncnn_file(case.model.single_image()) if self.package == "ncnn" else case.model.file
        command: Command = [
            *(sys.executable, "-m", "bench.peers", self.package, file),
            *("--threads", str(case.threads), "--precision", case.precision),
            *("--seconds", str(seconds)),
        ]
        variables = {"ONEDNN_MAX_CPU_ISA": "AVX2"} if case.target == "avx2" else {}
        if case.device.is_vulkan:
            command = [*command, "--vulkan-device", case.device.name]
            variables = loader_variables()
        sample = reported_sample(*run_model(command, case.model, variables), case.model)
        return replace(sample, peak_bytes=sample.peak_bytes - interpreter_bytes())

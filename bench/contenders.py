"""How one timing is taken of Sennit, and of each peer."""

import functools
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from bench.agreement import Array
from bench.catalog import Model
from bench.clients.common import python_variables
from bench.conversions import litert_file, ncnn_file
from bench.peers import UNSET
from bench.process import SENNIT, Command, Finished, output_error, run_model, run_process
from tools.build import JOBS, open_toolchain
from tools.devices import CPU, Device

PEER_NAMES = {
    "openvino": "OpenVINO",
    "onnxruntime": "ONNX Runtime",
    "litert": "LiteRT",
    "ncnn": "ncnn",
    "openvino-unset": "OpenVINO, nothing set",
}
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
    #: How many callers run the model at once, each with `threads` threads.
    streams: int = 1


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
        if case.streams > 1:
            return sample_from_python("sennit", case.model.file, case, seconds)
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


def sample_from_python(
    module: str, file: Path, case: Case, seconds: float, precision: str | None = None
) -> Sample:
    command: Command = [
        *(sys.executable, "-m", "bench.peers", module, file),
        *("--threads", str(case.threads), "--streams", str(case.streams)),
        *("--precision", precision or case.precision, "--seconds", str(seconds)),
    ]
    variables = {"PYTHONPATH": python_variables()["PYTHONPATH"]}
    if case.target == "avx2":
        variables["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    if case.device.is_vulkan:
        command = [*command, "--vulkan-device", case.device.name]
        variables |= loader_variables()
    sample = reported_sample(*run_model(command, case.model, variables), case.model)
    return replace(sample, peak_bytes=sample.peak_bytes - interpreter_bytes())


@dataclass(frozen=True)
class Peer:
    #: A key of `PEER_NAMES`.
    key: str

    @property
    def name(self) -> str:
        return PEER_NAMES[self.key]

    @property
    def package(self) -> str:
        return {"litert": "ai-edge-litert", "openvino-unset": "openvino"}.get(self.key, self.key)

    def supports(self, case: Case) -> bool:
        """Only OpenVINO computes in bf16 on request, or can be held to an instruction set."""
        if case.device.is_vulkan:
            is_onnx = case.model.file.suffix == ".onnx"
            return self.key == "ncnn" and is_onnx and case.precision in {"f32", "f16"}
        if self.key == "openvino":
            return True
        if case.target != "host":
            return False
        if self.key == "onnxruntime":
            return case.precision != "bf16"
        if self.key == "openvino-unset":
            return case.precision == "f32" and case.threads == JOBS and case.streams == 1
        return case.precision == "f32" and (self.key == "litert" or case.streams == 1)

    def sample(self, case: Case, seconds: float) -> Sample:
        model = case.model
        if self.key == "ncnn":
            return sample_from_python("ncnn", ncnn_file(model.single_image()), case, seconds)
        if self.key == "litert":
            return sample_from_python(
                "ai_edge_litert.interpreter", litert_file(model), case, seconds
            )
        precision = UNSET if self.key == "openvino-unset" else None
        return sample_from_python(self.package, model.file, case, seconds, precision)

"""Judges Sennit on one test of Arm's TOSA suite, with Arm's reference model and verifier."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tosa_tools

from conformance.suite import INVALID, FailedError, Sennit
from tools.cache import ensure_folder

PROGRAMS = Path(next(iter(tosa_tools.__path__))) / "bin"

#: The reference model's transform takes quadratic time: about half a minute for this many.
SLOW_FFT_ELEMENTS = 16384

#: The types that Sennit writes as f32, and how Arm's tools store them.
NARROW_FLOATS = {
    "BF16": (ml_dtypes.bfloat16, ml_dtypes.bfloat16),
    "FP8E4M3": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fn),
    "FP8E5M2": (ml_dtypes.float8_e5m2, np.uint8),
}


def run_tool(name: str, *options: str | Path) -> str | None:
    """What one of Arm's programs said, if it failed."""
    command = [PROGRAMS / name, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return f"{name}: {result.stderr.strip()}" if result.returncode != 0 else None


def narrow(file: Path, type_name: str) -> None:
    element, stored = NARROW_FLOATS[type_name]
    wide = np.load(file)
    with np.errstate(invalid="ignore"):
        values = wide.astype(element)
    if not np.array_equal(values.astype(np.float32), wide, equal_nan=True):
        raise FailedError(f"{file.name} holds numbers that are not {type_name}")
    np.save(file, values.view(stored))


@dataclass(frozen=True)
class TosaCase:
    folder: Path
    description: dict[str, Any]

    @staticmethod
    def load(folder: Path) -> "TosaCase":
        return TosaCase(folder, json.loads((folder / "desc.json").read_text()))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def column(self) -> str:
        if self.description["expected_failure"]:
            return "errors"
        needs = self.description["test_requirements"]
        names: list[str] = needs.get("extensions_required") or needs["profiles_supported"]
        return max(names).removeprefix("tosa-").removeprefix("ext-")

    @property
    def is_slow(self) -> bool:
        if self.description["test_details"]["operator"] not in {"FFT2D", "RFFT2D"}:
            return False
        tensors = self.description["meta"]["data_gen"]["tensors"].values()
        return any(math.prod(tensor["shape"]) >= SLOW_FFT_ELEMENTS for tensor in tensors)

    def check(self, sennit: Sennit, scratch: Path) -> None:
        test = self.description
        files = zip(test["ifm_name"], test["ifm_file"], strict=True)
        inputs = [f"{name}={self.folder / file}" for name, file in files]
        status = INVALID if test["expected_failure"] else 0
        sennit.run(self.folder / test["tosa_file"], inputs, scratch, status)
        if status == 0:
            outputs = zip(test["ofm_name"], test["ofm_file"], strict=True)
            for index, (name, file) in enumerate(outputs):
                self.verify(name, file, scratch / f"output_{index}.npy")

    def verify(self, name: str, file: str, actual: Path) -> None:
        type_name = self.description["meta"]["compliance"]["tensors"][name]["data_type"]
        if type_name in NARROW_FLOATS:
            narrow(actual, type_name)
        reference = ensure_folder(self.folder / "reference", self.compute_reference)
        options: list[str | Path] = ["--test_desc", self.folder / "desc.json", "--ofm_name", name]
        options += ["--imp_result_file", actual, "--ref_result_file", reference / file]
        if self.description["test_requirements"]["bounds_file_required"]:
            options += ["--bnd_result_file", reference / f"bounds_{file}"]
        if complaint := run_tool("tosa_verify", *options):
            raise FailedError(complaint)

    def compute_reference(self, folder: Path) -> None:
        folder.mkdir()
        options: list[str | Path] = ["--test_desc", self.folder / "desc.json", "--precise_mode=1"]
        options += ["--tosa_level", "EIGHTK", "--output_dir", folder]
        if complaint := run_tool("tosa_reference_model", *options):
            sys.exit(f"There is no reference result for {self.folder}. {complaint}")

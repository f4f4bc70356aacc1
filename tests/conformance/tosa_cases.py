"""Judges Sennit on one test of Arm's TOSA suite, with Arm's reference model and verifier."""

import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tosa_tools

from tests.conformance.suite import INVALID, FailedError, Sennit
from tools.cache import ensure_folder

PROGRAMS = Path(next(iter(tosa_tools.__path__))) / "bin"

#: The reference model takes from a quarter of a second for this many to a minute for the largest.
SLOW_PRODUCTS = 10**7

#: The operand, and the axes of it, that one output is summed over.
FILTER_AXES = {
    "CONV2D": (1, slice(1, None)),
    "CONV3D": (1, slice(1, None)),
    "DEPTHWISE_CONV2D": (1, slice(2)),
    "TRANSPOSE_CONV2D": (1, slice(1, None)),
    "FFT2D": (0, slice(1, None)),
    "RFFT2D": (0, slice(1, None)),
}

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
    def graph(self) -> str:
        """The same for the tests of a convolution or an average that differ only in their data."""
        has_data_sets = re.search(r"CONV|AVG_POOL", self.description["test_details"]["operator"])
        return re.sub(r"(?<!_is)_s\d$", "", self.name) if has_data_sets else self.name

    @property
    def column(self) -> str:
        if self.description["expected_failure"]:
            return "errors"
        needs = self.description["test_requirements"]
        names: list[str] = needs.get("extensions_required") or needs["profiles_supported"]
        return max(names).removeprefix("tosa-").removeprefix("ext-")

    @property
    def has_plain_types(self) -> bool:
        return not re.search(r"[fiu]16|i48", self.name)

    @property
    def is_slow(self) -> bool:
        return not self.description["expected_failure"] and self.count_products() >= SLOW_PRODUCTS

    def count_products(self) -> int:
        """What the reference model multiplies for a convolution or a Fourier transform."""
        details = self.description["test_details"]
        if details["operator"] not in FILTER_AXES:
            return 0
        operand, axes = FILTER_AXES[details["operator"]]
        tensors = self.description["meta"]["data_gen"]["tensors"].values()
        shape = next(tensor["shape"] for tensor in tensors if tensor["input_pos"] == operand)
        return int(math.prod(details["output_shapes"][0]) * math.prod(shape[axes]))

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

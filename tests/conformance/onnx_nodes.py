"""ONNX's node tests. Each must give the right values, or else do as `onnx_refused.txt` says."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance.suite import FOLDER, UNSUPPORTED, FailedError, Sennit
from tools.build import open_toolchain
from tools.cache import ROOT, ensure_folder

EXPORTER = Path(__file__).with_name("onnx_export.py")
REFUSED = Path(__file__).with_name("onnx_refused.txt")
#: The second has the same tests with constants for inputs. The list explains the other three.
COLUMNS = ["passes", "frozen", "refused", "random", "disputed"]
#: These compute in 16 bits or in f64 though no tensor has such a type.
COMPUTED_IN_OTHER_TYPES = re.compile(
    "test_(convinteger_with_pad|matmulinteger|dequantizepacked|pow_types_int.._float)"
)


@dataclass(frozen=True)
class NodeCase:
    folder: Path
    name: str
    operator: str
    inputs: int
    frozen_inputs: int
    outputs: int
    has_plain_types: bool
    relative_tolerance: float
    absolute_tolerance: float
    column: str = "passes"
    #: What the message of a refusal must name.
    cause: str = ""

    def frozen(self) -> "NodeCase":
        name = f"{self.name}_frozen"
        return replace(self, name=name, column="frozen", inputs=self.frozen_inputs)

    def check(self, sennit: Sennit, scratch: Path) -> None:
        model = self.folder / ("frozen.onnx" if self.column == "frozen" else "model.onnx")
        files = [str(self.folder / f"input_{index}.npy") for index in range(self.inputs)]
        if self.column == "refused":
            message = sennit.run(model, files, scratch, UNSUPPORTED)
            if self.cause not in message.replace(str(model), ""):
                raise FailedError(f"the refusal does not name {self.cause}: {message}")
            return
        sennit.run(model, files, scratch)
        for index in range(self.outputs):
            self.verify(scratch, f"output_{index}.npy")

    def verify(self, scratch: Path, file: str) -> None:
        actual, expected = np.load(scratch / file), np.load(self.folder / file)
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            wanted = f"{expected.dtype}{expected.shape}"
            raise FailedError(f"{file} is {actual.dtype}{actual.shape}, expected {wanted}")
        is_right = actual == expected
        if self.column == "random":
            is_right = np.isin(actual, [0, 1])
        elif expected.dtype.kind == "f":
            tolerances = self.relative_tolerance, self.absolute_tolerance
            is_right = np.isclose(actual, expected, *tolerances, equal_nan=True)
        if not is_right.all():
            found, right = actual[~is_right], expected[~is_right]
            raise FailedError(f"{file} has {found.size} wrong values: {found[:3]} for {right[:3]}")


@dataclass(frozen=True)
class NodeBatch:
    operator: str
    members: list[NodeCase]
    kind: str = "node"
    is_small: bool = True

    def cases(self, whole: bool) -> Sequence[NodeCase]:
        frozen = [case.frozen() for case in self.members if whole and case.column == "passes"]
        return self.members + frozen


def export_tests() -> Path:
    sources = EXPORTER.read_bytes() + (ROOT / "environment.yml").read_bytes()
    return ensure_folder(
        FOLDER / f"onnx-{hashlib.sha256(sources).hexdigest()[:16]}",
        lambda folder: open_toolchain().run("python", "-P", EXPORTER, folder),
    )


def read_refused() -> dict[str, dict[str, Any]]:
    """By name, what the list says of a test: its column, and a cause or a tolerance."""
    listed: dict[str, dict[str, Any]] = {}
    column = ""
    for line in REFUSED.read_text().splitlines():
        if line.startswith("["):
            column = line.strip("[]")
        elif line and not line.startswith("#"):
            name, _, detail = line.partition(" ")
            listed[name] = {"column": column}
            if column == "disputed":
                listed[name]["absolute_tolerance"] = float(detail)
            elif column == "refused":
                listed[name]["cause"] = detail
    return listed


def batches() -> list[NodeBatch]:
    folder, refused = export_tests(), read_refused()
    by_operator: dict[str, list[NodeCase]] = {}
    for entry in json.loads((folder / "index.json").read_text()):
        entry["has_plain_types"] &= not COMPUTED_IN_OTHER_TYPES.match(entry["name"])
        fields = entry | refused.pop(entry["name"], {})
        case = NodeCase(folder / entry["name"], **fields)
        by_operator.setdefault(case.operator, []).append(case)
    if refused:
        raise SystemExit(f"{REFUSED.name} lists tests that do not exist: {', '.join(refused)}")
    return [NodeBatch(*group) for group in sorted(by_operator.items())]

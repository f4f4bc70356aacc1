"""Checks Sennit on this machine's GPU against its CPU, times it, and writes one report."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np

from bench.gpu_check.networks import all_networks

HERE = Path(__file__).resolve().parent
SENNIT = HERE / "bin" / "sennit"
SHAPES: dict[str, list[int]] = json.loads((HERE / "models" / "shapes.json").read_text())
#: Of the largest difference from the CPU in f32, relative to the largest magnitude.
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}
#: Its sums are exact in any precision.
EXACT = "integer_products"
SECONDS = 450
BATCH = 8


class FailedError(Exception):
    pass


class Check:
    def __init__(self, device: str, scratch: Path, *, quick: bool) -> None:
        self.device, self.scratch, self.quick = device, scratch, quick
        self.deadline = time.monotonic() + SECONDS
        self.variables = {**os.environ, "SENNIT_CACHE_DIR": str(scratch / "cache")}
        self.lines: list[str] = []
        self.failures = 0

    def say(self, line: str = "") -> None:
        self.lines.append(line)
        print(line, flush=True)

    def call(self, *command: str | Path, **variables: str) -> str:
        try:
            result = subprocess.run(
                command,
                env={**self.variables, **variables},
                capture_output=True,
                text=True,
                timeout=max(0, self.deadline - time.monotonic()),
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise FailedError("out of time") from error
        if result.returncode != 0:
            last_line = result.stderr.strip().rpartition("\n")[2]
            raise FailedError(f"status {result.returncode}: {last_line}")
        return result.stdout

    def row(self, cells: Sequence[str], find: Callable[[], Sequence[str]]) -> None:
        try:
            found = find()
        except FailedError as error:
            self.failures += 1
            found = [f"FAILS: {error}"]
        self.say(f"| {' | '.join([*cells, *found])} |")

    def table(self, title: str, *columns: str) -> None:
        self.say(f"\n## {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")

    def shape_of(self, name: str, batch: int | None = None) -> list[int]:
        images, channels, rows, columns = SHAPES[name]
        if self.quick and name in all_networks():
            return [2, channels, 64, 64]
        return [batch or images, channels, rows, columns]

    def bench(self, name: str, shape: Sequence[int], *options: str | Path) -> Any:
        """The command makes up the same input every time."""
        model, given = HERE / "models" / f"{name}.onnx", f"x={'x'.join(map(str, shape))}"
        return json.loads(self.call(SENNIT, "bench", model, "--shape", given, "--json", *options))

    def outputs(self, name: str, *options: str) -> list[Any]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            self.bench(name, self.shape_of(name), "--seconds", "0", "-o", folder, *options)
            return [np.load(file) for file in sorted(Path(folder).iterdir())]

    def compare(self, name: str, expected: Sequence[Any], precision: str, off: str) -> list[str]:
        options = ["--device", self.device, "--precision", precision, "--disable", off]
        found = self.outputs(name, *options)
        if [each.shape for each in found] != [each.shape for each in expected]:
            raise FailedError("the shapes differ")
        error = np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected)])
        if not error <= (0 if name == EXACT else TOLERANCES[precision]):
            raise FailedError(f"the error is {error:.1e}")
        return [f"agrees, {error:.1e}"]

    def check_models(self) -> None:
        self.table("Against the CPU", "Model", "Precision", "Kernels", "Result")
        # A driver that runs on the CPU is to show a GPU's kernels too.
        ways = [
            ("f32", "fixed sizes", "cpu-tiles,open-sizes"),
            ("f16", "fixed sizes", "cpu-tiles,open-sizes"),
        ]
        further = [
            ("f32", "open sizes", "cpu-tiles"),
            ("f16", "no matrices", "cpu-tiles,cooperative-matrices"),
        ]
        for name in SHAPES:
            expected = self.outputs(name, "--device", "cpu", "--precision", "f32")
            is_network = name in all_networks()
            for precision, kernels, listed in ways if is_network else ways + further:
                # Such a driver compiles slowly, and the timings then share a network's shaders.
                off = "open-sizes" if is_network and self.quick else listed
                self.row(
                    [name, precision, kernels],
                    partial(self.compare, name, expected, precision, off),
                )

    def check_layer(self) -> list[str]:
        pictures = []
        for way in ("cpu", "vulkan"):
            example = [HERE / "bin" / "graph_constants", self.scratch / f"{way}.png"]
            self.call(SENNIT, "exec", "--", *example, SENNIT_LAYER_DEVICE=way)
            # A model that passes its input on serves as a reader of pictures.
            reader, folder = HERE / "models" / "picture.onnx", self.scratch / way
            self.call(SENNIT, "run", reader, "-i", example[1], "--device", "cpu", "-o", folder)
            pictures.append(np.load(folder / "output_0.npy"))
        levels = round(255 * float(np.abs(pictures[0] - pictures[1]).max()))
        if levels > 1 or not pictures[0].std() > 0:
            raise FailedError(f"the pictures are blank, or differ by {levels} levels")
        return [f"agrees, within {levels} of 255"]

    def time_sennit(self, name: str, precision: str, *options: str) -> list[str]:
        seconds = "0" if self.quick else "1"
        options += ("--device", self.device, "--precision", precision, "--seconds", seconds)
        result = self.bench(name, self.shape_of(name, BATCH), "--profile", *options)
        steps = sum(step["median_ms"] for step in result["profile"]["steps"])
        return [f"{result['median_ms']:.2f}", f"{steps:.2f}", f"{result['first_result_ms']:.0f}"]

    def time_torch(self, name: str, precision: str) -> None:
        batch, _, side, _ = map(str, self.shape_of(name, BATCH))
        try:
            printed = self.call(
                sys.executable, HERE / "torch_peer.py", name, batch, side, precision
            )
        except FailedError as error:
            self.say(f"| {name} | {precision} | PyTorch did not run: {error} |")
            return
        result = json.loads(printed)
        times = f"{result['whole_ms']:.2f} | {result['device_ms']:.2f}"
        self.say(f"| {name} | {precision} | {result['name']} | {times} | |")

    def time_networks(self) -> None:
        title = (
            "Milliseconds for two small images" if self.quick else f"Milliseconds at batch {BATCH}"
        )
        self.table(
            title, "Model", "Precision", "Way", "With transfers", "On the device", "First result"
        )
        ways = {
            "Sennit": ["--disable", "open-sizes"],
            "Sennit without in-place": ["--disable", "open-sizes,in-place"],
        }
        for name, precision in itertools.product(all_networks(), TOLERANCES):
            for way, options in ways.items():
                self.row(
                    [name, precision, way], partial(self.time_sennit, name, precision, *options)
                )
            self.time_torch(name, precision)

    def run(self) -> None:
        if "vulkan:" not in self.call(SENNIT, "devices"):
            # The system may have a driver, but no loader.
            paths = [str(HERE / "loader"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
            self.variables["LD_LIBRARY_PATH"] = os.pathsep.join(paths)
        self.say(f"# {self.call(SENNIT, '--version').strip()} on {self.device}\n")
        self.say(f"{platform.platform()}\n\n```\n{self.call(SENNIT, 'devices')}```")
        self.check_models()
        self.row(["the layer's example", "f32", "by shaders"], self.check_layer)
        self.time_networks()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="vulkan", help="vulkan:N; default: the best")
    parser.add_argument("--quick", action="store_true", help="small images, for a software driver")
    parser.add_argument("--report", type=Path, default=Path("sennit-gpu-report.md"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(options.device, Path(scratch), quick=options.quick)
        try:
            check.run()
        except FailedError as error:
            check.failures += 1
            check.say(f"\nThe check ended early: {error}")
    check.say(f"\n{check.failures} failed.")
    options.report.write_text("\n".join(check.lines) + "\n", encoding="utf-8")
    print(f"The report is {options.report}.")
    sys.exit(1 if check.failures else 0)


if __name__ == "__main__":
    main()

"""Valid files to start from: those that the tests write, and those of the conformance suites."""

import contextlib
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.tosa import arm
from tests.conformance import onnx_nodes, tosa_batches
from tools.build import build
from tools.cache import CACHE, ROOT, digest, ensure_folder
from tools.environment import Environment
from tools.oracles import oracle_variables

FOLDER = CACHE / "fuzz"
#: Larger files are mostly weights, where a change teaches nothing.
MOST_BYTES = 16_384
SPIRV_MARK = b"\x03\x02\x23\x07"
FORMAT_OF_SUFFIX = {".onnx": "onnx", ".tosa": "tosa", ".vgf": "vgf"}
#: The tests give many data files no suffix, since Sennit goes by their first bytes.
FORMAT_OF_START = {
    rb"\x89SENNIT": "saved",
    rb"\x93NUMPY|PK|\x08|.\0{7}\{": "tensor",
    rb"\x89PNG|\xff\xd8": "image",
}
COMPILERS = {".comp": ["glslang", "--quiet", "-V", "-g0"], ".spvasm": ["spirv-as"]}

Seed = tuple[str, bytes]


def as_module(module: bytes) -> Seed:
    return "graph" if b"SPV_ARM_graph" in module else "shader", module


def modules_within(container: bytes) -> Iterator[Seed]:
    """A VGF file holds each module as a flatbuffer vector, which follows its length."""
    start = container.find(SPIRV_MARK)
    while start > 0:
        words = int.from_bytes(container[start - 4 : start], "little")
        yield as_module(container[start : start + 4 * words])
        start = container.find(SPIRV_MARK, start + 4)


def seeds_of(file: Path, toolchain: Environment, scratch: Path) -> Iterator[Seed]:
    if not file.is_file() or not os.access(file, os.R_OK) or file.stat().st_size > MOST_BYTES:
        return
    content = file.read_bytes()
    if file.suffix in FORMAT_OF_SUFFIX:
        yield FORMAT_OF_SUFFIX[file.suffix], content
    else:
        starts = FORMAT_OF_START.items()
        yield from ((name, content) for start, name in starts if re.match(start, content, re.S))
    if file.suffix == ".vgf":
        yield from modules_within(content)
    elif content.startswith(SPIRV_MARK):
        yield as_module(content)
    elif file.suffix in COMPILERS:
        module = scratch / "module"
        # Some tests write sources that are broken, or that take for ever to compile.
        command = ["timeout", "5", *COMPILERS[file.suffix], "-o", str(module), str(file)]
        if toolchain.capture(*command).returncode == 0:
            yield as_module(module.read_bytes())


def files_of_tests(toolchain: Environment, scratch: Path) -> Iterator[Path]:
    toolchain.variables.update(oracle_variables(), SENNIT_KEPT_MODELS=str(scratch / "models"))
    options = ["--quiet", f"--basetemp={scratch / 'tests'}", "-p", "tests.fuzz.keep_models"]
    toolchain.run("python", "-m", "pytest", *options, "tests/end_to_end", "tests/python")
    for folder in (scratch / "tests", scratch / "models", ROOT / "examples", ROOT / "tests"):
        yield from folder.rglob("*")


def files_of_tosa_suite(scratch: Path) -> Iterator[Path]:
    cases_per_operator = 12
    batches = tosa_batches.batches()
    chosen = {each.operator: each for each in batches if each.is_small and each.kind == "positive"}
    for batch in chosen.values():
        graphs = [case.folder / case.description["tosa_file"] for case in batch.cases(whole=False)]
        yield from graphs[:cases_per_operator]
        for graph in graphs[:2]:
            copy = scratch / "graph.tosa"
            copy.write_bytes(graph.read_bytes())
            # The converter knows fewer types than TOSA has.
            with contextlib.suppress(ValueError):
                yield arm.convert_to_vgf(copy)


def collect(folder: Path) -> None:
    print(f"Collecting files to start from in {folder}", file=sys.stderr)
    toolchain = build("all")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for file in itertools.chain(
            onnx_nodes.export_tests().glob("*/frozen.onnx"),
            files_of_tosa_suite(scratch),
            files_of_tests(toolchain, scratch),
        ):
            for format_name, content in seeds_of(file, toolchain, scratch):
                (folder / format_name).mkdir(parents=True, exist_ok=True)
                (folder / format_name / digest([content])).write_bytes(content)


def find_seeds() -> Path:
    """A folder that has one for each format."""
    return ensure_folder(FOLDER / "seeds", collect)

"""The commands of `./dev`."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from tools import aarch64
from tools.build import BUILD, build, open_toolchain
from tools.cache import ROOT
from tools.environment import Environment
from tools.lint import lint, reformat
from tools.oracles import open_arm_tools, oracle_variables
from tools.package import package
from tools.sanitize import PRESETS, sanitize

PROGRAMS = BUILD / "bin"
PRODUCTS = (
    "sennit",
    "sennit-run",
    "sennit_python",
    "sennit_provider",
    "sennit_layer",
    "graph_constants",
)
STRESS_PROCESSES = 2
#: A test program, its option that picks the tests, and the number of seeds.
STRESS_SUITES = (
    ("memory_tests", "--gtest_filter=RandomGraphs.*", 20_000),
    ("vectorize_tests", "--gtest_filter=RandomControlFlow.*", 100_000),
)


def open_bench_tools() -> Environment:
    return Environment("bench", ROOT / "bench" / "environment.yml")


class Module(NamedTuple):
    """A command that is a Python module, with options of its own."""

    name: str
    summary: str
    open_environment: Callable[[], Environment] = open_bench_tools
    further_targets: tuple[str, ...] = ()


def open_with_oracles() -> Environment:
    toolchain = open_toolchain()
    toolchain.variables.update(oracle_variables())
    return toolchain


MODULES = {
    "bench": Module(
        "bench",
        "time Sennit against other runtimes",
        further_targets=("sennit_python", "vulkan_dispatch", "shader_loops"),
    ),
    "bench-layer": Module(
        "bench.layer", "time the Vulkan layer against Arm's", further_targets=("sennit_layer",)
    ),
    "bench-saved": Module(
        "bench.saved",
        "check saved models, and time their start against ONNX Runtime's",
        further_targets=("sennit-run",),
    ),
    "figures": Module(
        "bench.figures",
        "run the benchmarks that the manual quotes, and write its page of figures",
        further_targets=("all", "shader_loops", "call_cost", "provider_example"),
    ),
    "radv": Module("bench.vulkan.radv", "compile the benchmark models for AMD's GPUs, without one"),
    "agree": Module("bench.agree", "compare every benchmark model's outputs with ONNX Runtime's"),
    "zoo": Module(
        "bench.zoo",
        "check models of many kinds, at changing shapes",
        further_targets=("zoo_replay",),
    ),
    "clients": Module(
        "bench.clients",
        "check the Python package with Ultralytics, PyTorch, ONNX's runner and Ray",
        further_targets=("sennit_python", "call_cost", "sennit_provider", "provider_example"),
    ),
    "classify": Module(
        "examples.classify.classify", "print a trained ResNet's top classes for a photo"
    ),
    "conformance": Module(
        "tests.conformance", "run the TOSA or the ONNX test suite", open_arm_tools, ("sennit-run",)
    ),
    "fuzz": Module(
        "tests.fuzz", "search for files that break a reader or an importer", open_arm_tools
    ),
    "robustness": Module(
        "tests.robustness",
        "try damaged models, random programs, heavy use and large graphs",
        open_with_oracles,
        ("soak", "vulkan_dispatch"),
    ),
}


def demo() -> None:
    build("sennit-demo").run(PROGRAMS / "sennit-demo", "build/demo")


def test() -> None:
    toolchain = build("all")
    toolchain.variables.update(oracle_variables())
    toolchain.variables[aarch64.BUILT] = str(aarch64.build_runtime())
    toolchain.run("ctest", "--preset", "release", "--parallel", "2", "--no-tests=error")
    toolchain.run("pytest", "tests/end_to_end", "tests/python", "tests/docs")


def stress() -> None:
    for target, tests, cases in STRESS_SUITES:
        share = cases // STRESS_PROCESSES
        commands = [
            [f"SENNIT_TEST_SEED={first}", f"SENNIT_TEST_CASES={share}", PROGRAMS / target, tests]
            for first in range(0, cases, share)
        ]
        run = partial(build(target).run, "env")
        with ThreadPoolExecutor(STRESS_PROCESSES) as pool:
            for job in [pool.submit(run, *command) for command in commands]:
                job.result()


def run_module(module: Module, options: list[str]) -> None:
    binary = os.environ.get("SENNIT_BINARY")
    if not binary:
        build("sennit", *module.further_targets)
    elif not Path(binary).is_file():
        sys.exit(f"SENNIT_BINARY names {binary}, which is not a file.")
    environment = module.open_environment()
    environment.variables["SENNIT_BINARY"] = str(Path(binary or PROGRAMS / "sennit").resolve())
    environment.run("python", "-m", module.name, *options, cwd=Path.cwd())


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev", description="Each command first installs whatever it needs."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, action, summary in (
        ("demo", demo, "build and run the built-in example"),
        ("build", lambda: build(*PRODUCTS), "build the program, the Vulkan layer and its example"),
        ("test", test, "build and run every test"),
        ("stress", stress, "check many more random graphs than the tests do"),
    ):
        commands.add_parser(name, help=summary).set_defaults(action=action)
    for name, file_action, summary in (
        ("lint", lint, "run clang-format, clang-tidy, ruff and mypy"),
        ("format", reformat, "rewrite files as clang-format and ruff want them"),
    ):
        command = commands.add_parser(name, help=summary)
        command.add_argument("paths", nargs="*", type=Path, help="default: the whole project")
        command.set_defaults(action=file_action)
    command = commands.add_parser("package", help="make the wheels and the archive, and check them")
    command.add_argument("--all-pythons", action="store_true", help="a wheel for every version")
    command.add_argument(
        "--gpu-check", action="store_true", help="only the archive that checks Sennit on a GPU"
    )
    command.set_defaults(action=package)
    command = commands.add_parser("sanitize", help="run the tests under ASan, UBSan and TSan")
    command.add_argument("--only", choices=PRESETS, help="address has ASan and UBSan")
    command.set_defaults(action=sanitize)
    for name, module in MODULES.items():
        commands.add_parser(name, help=module.summary)
    return parser


def dispatch(arguments: list[str]) -> None:
    if arguments and arguments[0] in MODULES:
        run_module(MODULES[arguments[0]], arguments[1:])
        return
    options = vars(make_parser().parse_args(arguments))
    del options["command"]
    options.pop("action")(**options)


def main() -> None:
    try:
        dispatch(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        # A program that exits by itself has said why.
        sys.exit(error.returncode if error.returncode > 0 else str(error))
    except KeyboardInterrupt:
        sys.exit(130)

"""Generates Arm's TOSA conformance suite into the cache folder, one batch at a time.

Arm's conformance generator starts its test builder hundreds of times. Here it only lists those
commands, and each runs in a fork when its tests are first needed.
"""

import contextlib
import io
import itertools
import logging
import multiprocessing
import os
import re
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from unittest import mock

from tosa_tools.conformance import tosa_verif_conformance_generator as generator
from tosa_tools.generator import tosa_verif_build_tests as builder
from tosa_tools.schemavalidation.schemavalidation import TestDescSchemaValidator

from tests.conformance.suite import FOLDER
from tests.conformance.tosa_cases import TosaCase
from tools.cache import digest, ensure_folder

SPECIFICATION = "1.0.2"
PROFILES = ["pro-int", "pro-fp"]
EXTENSIONS = ["int16", "int4", "doubleround", "bf16", "fp8e4m3", "fp8e5m2", "fft"]
COLUMNS = [*PROFILES, *EXTENSIONS, "errors"]


def one_for_each_graph(cases: list[TosaCase]) -> list[TosaCase]:
    """The graphs take turns with their data sets, so that all of those are used."""
    groups = [list(group) for _, group in itertools.groupby(cases, lambda case: case.graph)]
    return [group[turn % len(group)] for turn, group in enumerate(groups)]


@dataclass(frozen=True)
class TosaBatch:
    operator: str
    kind: str
    folder: Path
    arguments: list[str]

    @property
    def is_small(self) -> bool:
        own = " ".join(self.arguments[self.arguments.index("--test-type") :])
        return "--level-8k-sizes" not in own and not re.search(r"\b\d{3,}\b", own)

    def cases(self, whole: bool) -> list[TosaCase]:
        ensure_folder(self.folder, self.generate)
        cases = [TosaCase.load(file.parent) for file in sorted(self.folder.glob("*/*/desc.json"))]
        return cases if whole else one_for_each_graph([case for case in cases if not case.is_slow])

    def generate(self, folder: Path) -> None:
        # The builder changes its tables as it goes, so each batch needs a process of its own.
        process = multiprocessing.get_context("fork").Process(target=self.build, args=[folder])
        process.start()
        process.join()
        if process.exitcode != 0:
            sys.exit(f"Arm's test builder failed on: {' '.join(self.arguments)}")

    def build(self, folder: Path) -> None:
        folder.mkdir()
        logging.disable(logging.WARNING)
        # Checking its own output against its schemas would take a third of the time.
        with (
            mock.patch.object(TestDescSchemaValidator, "validate_config", return_value=None),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            sys.exit(builder.main([*self.arguments, "-o", str(folder)]))


def list_commands() -> list[list[str]]:
    commands: list[list[str]] = []

    def record(_folder: Path, command: list[str]) -> tuple[list[str], int, str, str]:
        commands.append([word for word in command[1:] if word != "--list-tests"])
        return command, 0, "", ""

    options = ["--tosa-version", SPECIFICATION, "--list-tests-to-file", os.devnull, "--jobs", "1"]
    options += ["--profile", *(f"tosa-{name}" for name in PROFILES)]
    options += ["--extension", *(f"tosa-ext-{name}" for name in EXTENSIONS)]
    with (
        mock.patch.object(generator, "_run_sh_command_mp", record),
        mock.patch.object(generator.logger, "disabled", True),
        mock.patch.object(sys, "argv", ["generator", *options]),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        if generator.main() != 0:
            sys.exit("Arm's conformance generator could not list its batches.")
    return commands


def to_batch(arguments: list[str]) -> TosaBatch:
    def value_of(option: str) -> str:
        return arguments[arguments.index(option) + 1]

    operator = value_of("--filter").strip("^$")
    group = Path(value_of("-o")).name
    # What comes earlier holds this machine's paths, and lists in an order that varies.
    own_options = arguments[arguments.index("--test-type") :]
    key = digest(word.encode() for word in own_options)
    folder = FOLDER / f"tosa-{version('tosa-tools')}" / operator / f"{group}-{key}"
    return TosaBatch(operator.upper(), value_of("--test-type"), folder, arguments)


def batches() -> list[TosaBatch]:
    return sorted(map(to_batch, list_commands()), key=lambda batch: batch.folder)

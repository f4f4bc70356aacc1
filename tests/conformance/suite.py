"""What a conformance suite gives the runner, and what the runner gives it."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tools.cache import CACHE

FOLDER = CACHE / "conformance"
TIME_LIMIT_SECONDS = 600
SAVED_THREADS = 3
#: Sennit's exit status for an invalid model.
INVALID = 2
#: For a valid model that Sennit cannot run.
UNSUPPORTED = 3


class FailedError(Exception):
    """Sennit did not do what a test demands."""


@dataclass(frozen=True)
class Saving:
    """Each model is saved with its inputs as the example, and then run without the compiler."""

    target: str
    #: `sennit-run`, after the words of an emulator if it needs one.
    runner: Sequence[str]


@dataclass(frozen=True)
class Sennit:
    """The program under test."""

    binary: Path
    device: str
    #: Thousands of kernels that no model needs would push the user's out of their own cache.
    kernel_cache: Path
    saving: Saving | None = None
    #: Optimizations, with commas between them.
    disabled: str = ""

    def run(self, model: Path, inputs: Sequence[str], output: Path, status: int = 0) -> str:
        """Fails unless running the model ends with `status`. Returns the message."""
        given = [word for each in inputs for word in ("-i", each)]
        given += ["--disable", self.disabled] if self.disabled else []
        if self.saving is None:
            run: list[str | Path] = [self.binary, "run", model, "--device", self.device]
            result = self.call(*run, "--json", "-o", output, *given)
        else:
            saved, threads = output / "model.sennit", str(SAVED_THREADS)
            options = ["--target", self.saving.target, "--for-threads", threads, *given]
            result = self.call(self.binary, "compile", model, "-o", saved, *options)
            if result.returncode == 0:
                result = self.call(
                    *self.saving.runner, saved, "--threads", threads, "-o", output, *given
                )
        message = result.stderr.strip()
        if result.returncode != status:
            raise FailedError(f"status {result.returncode}, expected {status}: {message}")
        return message

    def call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, "SENNIT_CACHE_DIR": str(self.kernel_cache)}
        try:
            return subprocess.run(
                command,
                env=variables,
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise FailedError(f"no result after {TIME_LIMIT_SECONDS} s") from error


class Case(Protocol):
    """One test."""

    @property
    def name(self) -> str:
        """Unique in the suite."""

    @property
    def column(self) -> str:
        """The part of the standard that it counts for."""

    @property
    def has_plain_types(self) -> bool:
        """Whether it has no tensor of 16 bits and none of f64, which need features of Vulkan."""

    def check(self, sennit: Sennit, scratch: Path) -> None:
        """Raises `FailedError` unless Sennit passes. `scratch` is an empty folder."""


class Batch(Protocol):
    """Tests of one operator that are generated together."""

    @property
    def operator(self) -> str: ...

    @property
    def kind(self) -> str:
        """A sample takes one batch of each kind for each operator."""

    @property
    def is_small(self) -> bool:
        """Whether it is quick enough for a sample."""

    def cases(self, whole: bool) -> Sequence[Case]:
        """Generates the tests on first use. Unless `whole`, it may leave out costly ones."""


class Suite(Protocol):
    """A module that has these. A test may be in several batches, and then runs once."""

    COLUMNS: list[str]

    def batches(self) -> Sequence[Batch]: ...

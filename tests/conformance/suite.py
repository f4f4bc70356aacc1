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
#: Sennit's exit status for an invalid model.
INVALID = 2
#: For a valid model that Sennit cannot run.
UNSUPPORTED = 3


class FailedError(Exception):
    """Sennit did not do what a test demands."""


@dataclass(frozen=True)
class Sennit:
    """The program under test."""

    binary: Path
    device: str
    #: Thousands of kernels that no model needs would push the user's out of their own cache.
    kernel_cache: Path

    def run(self, model: Path, inputs: Sequence[str], output: Path, status: int = 0) -> str:
        """Fails unless `sennit run` ends with `status`. Returns its message."""
        command: list[str | Path] = [self.binary, "run", model, "--device", self.device]
        command += ["--json", "-o", output]
        command += [word for each in inputs for word in ("-i", each)]
        variables = {**os.environ, "SENNIT_CACHE_DIR": str(self.kernel_cache)}
        try:
            result = subprocess.run(
                command,
                env=variables,
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise FailedError(f"no result after {TIME_LIMIT_SECONDS} s") from error
        message = result.stderr.strip()
        if result.returncode != status:
            raise FailedError(f"status {result.returncode}, expected {status}: {message}")
        return message


class Case(Protocol):
    """One test."""

    @property
    def name(self) -> str:
        """Unique in the suite."""

    @property
    def column(self) -> str:
        """The part of the standard that it counts for."""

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

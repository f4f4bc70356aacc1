"""Runs the tests under the sanitizers, with guard pages around what generated code touches."""

from __future__ import annotations

import tempfile
from pathlib import Path

from tools.build import JOBS, build, build_folder
from tools.cache import ROOT
from tools.environment import Environment
from tools.oracles import oracle_variables

PRESETS = ("address", "thread")
SUPPRESSIONS = ROOT / "tests" / "suppressions"

#: What every sanitized program runs with.
VARIABLES = {
    # LLVM's headers would poison memory that its uninstrumented libraries then use. The command
    # and the layer have their own copies of some folders, which is no breach of the ODR.
    "ASAN_OPTIONS": "allow_user_poisoning=0:detect_odr_violation=0:allocator_may_return_null=1",
    "LSAN_OPTIONS": f"suppressions='{SUPPRESSIONS / 'leaks.txt'}':print_suppressions=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": f"suppressions='{SUPPRESSIONS / 'races.txt'}':halt_on_error=1"
    ":allocator_may_return_null=1",
}


def build_sanitized(preset: str, *targets: str) -> Environment:
    toolchain = build(*targets, preset=preset)
    toolchain.variables.update(VARIABLES)
    return toolchain


def sanitize(only: str | None) -> None:
    for preset in [only] if only else PRESETS:
        toolchain = build_sanitized(preset, "all")
        folder = build_folder(preset)
        toolchain.variables.update(
            oracle_variables(), SENNIT_GUARD_PAGES="1", SENNIT_BINARY=str(folder / "bin" / "sennit")
        )
        toolchain.run("ctest", "--test-dir", folder, f"--parallel={JOBS}", "--output-on-failure")

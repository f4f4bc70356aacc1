"""Runs the tests under the sanitizers, with guard pages around what generated code touches."""

from __future__ import annotations

import platform
import subprocess
import sys

from tools.build import JOBS, build, build_folder
from tools.cache import ROOT
from tools.environment import Environment
from tools.oracles import oracle_variables

#: Each preset, with the name of its run-time library.
PRESETS = {"address": "asan", "thread": "tsan"}
SUPPRESSIONS = ROOT / "tests" / "suppressions"

#: No program of ours ends with this status, so no test takes a report for the error it expects.
COMMON = "exitcode=99:halt_on_error=1:allocator_may_return_null=1"
# LLVM's headers would poison memory that its uninstrumented libraries then use. The command and the
# layer have their own copies of some folders, which is no breach of the ODR.
ADDRESS = f"{COMMON}:allow_user_poisoning=0:detect_odr_violation=0"
# Some tests start threads in a forked child, as Python's multiprocessing does. By default, each of
# the thousands of processes would sleep for a second as it ends.
THREAD = f"{COMMON}:die_after_fork=0:atexit_sleep_ms=0"
#: What every sanitized program runs with.
VARIABLES = {
    "ASAN_OPTIONS": ADDRESS,
    "LSAN_OPTIONS": f"suppressions='{SUPPRESSIONS / 'leaks.txt'}':print_suppressions=0",
    "UBSAN_OPTIONS": f"{COMMON}:print_stacktrace=1",
    "TSAN_OPTIONS": f"{THREAD}:suppressions='{SUPPRESSIONS / 'races.txt'}'",
    # What an unloaded driver still holds would count as leaked.
    "VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING": "1",
}


def build_sanitized(preset: str, *targets: str) -> Environment:
    toolchain = build(*targets, preset=preset)
    toolchain.variables.update(VARIABLES)
    return toolchain


def suites(toolchain: Environment, preset: str) -> dict[str, list[str]]:
    """The command for each suite."""
    folder = build_folder(preset)
    library = f"libclang_rt.{PRESETS[preset]}-{platform.machine()}.so"
    runtime = toolchain.capture("clang-22", f"-print-file-name={library}").stdout.strip()
    chosen = "not unsanitized" + (" and not interrupts" if preset == "thread" else "")
    # A report ends the process, and with it whatever pytest has captured from the descriptors.
    pytest = ["pytest", "--quiet", "--capture=sys", "-m", chosen]
    return {
        "unit": ["ctest", f"--test-dir={folder}", f"--parallel={JOBS}", "--output-on-failure"],
        "end-to-end": [*pytest, "tests/end_to_end"],
        # Python is not instrumented, and frees little before it ends.
        "python": [
            *("env", f"LD_PRELOAD={runtime}", f"ASAN_OPTIONS={ADDRESS}:detect_leaks=0", *pytest),
            *("-o", f"pythonpath=. '{folder / 'python'}' tests/end_to_end", "tests/python"),
        ],
    }


def sanitize(only: str | None) -> None:
    failed = []
    for preset in [only] if only else PRESETS:
        toolchain = build_sanitized(preset, "all")
        binary = build_folder(preset) / "bin" / "sennit"
        toolchain.variables.update(
            oracle_variables(), SENNIT_GUARD_PAGES="1", SENNIT_BINARY=str(binary)
        )
        for name, command in suites(toolchain, preset).items():
            try:
                toolchain.run(*command)
            except subprocess.CalledProcessError:
                failed.append(f"{name} tests ({preset})")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")

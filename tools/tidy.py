"""Runs clang-tidy in parallel, and remembers in the cache folder what has already passed."""

from __future__ import annotations

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tools.build import BUILD, JOBS, build_configured, configure
from tools.cache import CACHE, ROOT, digest
from tools.environment import Environment

PASSED = CACHE / "clang-tidy"


class Unit(NamedTuple):
    source: Path
    command: str
    object_file: str


def read_units() -> dict[Path, Unit]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    units = (
        Unit(Path(entry["file"]), entry["command"], os.path.relpath(BUILD / entry["output"], BUILD))
        for entry in entries
    )
    return {unit.source: unit for unit in units}


def project_inputs(toolchain: Environment, unit: Unit) -> list[Path]:
    """The files of this clone that the compiler read for the unit, as Ninja recorded them."""
    listing = toolchain.capture("ninja", "-C", BUILD, "-t", "deps", unit.object_file).stdout
    names = (line.strip() for line in listing.splitlines() if line.startswith(" "))
    files = {unit.source, *(Path(os.path.normpath(BUILD / name)) for name in names)}
    return sorted(file for file in files if ROOT in file.parents and CACHE not in file.parents)


def unit_key(toolchain: Environment, unit: Unit) -> str:
    """The command names the toolchain's folder, which stands for every library's headers."""
    parts = [unit.command.replace(str(ROOT), "").encode()]
    for file in [ROOT / ".clang-tidy", *project_inputs(toolchain, unit)]:
        parts += [bytes(file.relative_to(ROOT)), file.read_bytes()]
    return digest(parts)


def check_unit(toolchain: Environment, unit: Unit) -> bool:
    marker = PASSED / unit_key(toolchain, unit)
    if marker.exists():
        return True
    result = toolchain.capture("clang-tidy", "--quiet", "-p", BUILD, unit.source)
    findings = result.stdout if result.returncode else ""
    print(f"clang-tidy {unit.source.relative_to(ROOT)}\n{findings}", end="", flush=True)
    if result.returncode == 0:
        marker.touch()
    return result.returncode == 0


def check_sources(toolchain: Environment, sources: list[Path]) -> bool:
    """Checks the sources and the headers that they include."""
    configure(toolchain)
    known = read_units()
    strays = [str(source) for source in sources if source not in known]
    if strays:
        print(f"Not part of the build: {', '.join(strays)}")
        return False
    units = [known[source] for source in sources]
    # Compiling first writes the generated headers, and tells Ninja what each unit includes.
    build_configured(toolchain, *(unit.object_file for unit in units))
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda unit: check_unit(toolchain, unit), units))
    return all(results)

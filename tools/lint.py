"""Runs the formatters and linters over the project's files, or over some of them."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Iterator, NamedTuple

from tools.build import BUILD, open_toolchain
from tools.cache import ROOT
from tools.environment import Environment
from tools.tidy import check_sources


class Files(NamedTuple):
    cpp: list[Path]
    python: list[Path]


def walk(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child != BUILD and not child.name.startswith("."):
            yield from walk(child)


def find_files(paths: list[Path]) -> Files:
    """The files at or below the paths, or with no paths those of the whole project."""
    roots = [path.resolve() for path in paths] or [ROOT]
    for root in roots:
        if not root.exists() or ROOT not in (root, *root.parents):
            sys.exit(f"{root} is not a file or folder of {ROOT}")
    files = sorted({file for root in roots for file in walk(root)})
    return Files(
        cpp=[file for file in files if file.suffix in {".c", ".cpp", ".hpp", ".h"}],
        python=[file for file in files if file.suffix == ".py" or file == ROOT / "dev"],
    )


def is_typed(file: Path) -> bool:
    """Tests need no annotations, but the drivers of `./dev`'s commands among them do."""
    top, *rest = file.relative_to(ROOT).parts
    return top != "tests" or rest[0] in {"conformance", "fuzz", "robustness"}


def passes(toolchain: Environment, command: str, files: list[Path]) -> bool:
    if not files:
        return True
    result = toolchain.capture(*command.split(), *files)
    print(result.stdout, end="", flush=True)
    return result.returncode == 0


def lint(paths: list[Path]) -> None:
    files = find_files(paths)
    toolchain = open_toolchain()
    commands = {
        "clang-format --dry-run --Werror": files.cpp,
        "ruff check --quiet": files.python,
        "ruff format --check --quiet": files.python,
        "mypy --no-error-summary": [file for file in files.python if is_typed(file)],
    }
    failed = [
        command for command, checked in commands.items() if not passes(toolchain, command, checked)
    ]
    sources = [file for file in files.cpp if file.suffix == ".cpp"]
    if sources and not check_sources(toolchain, sources):
        failed.append("clang-tidy")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")
    print(f"{len(files.cpp)} C++ and {len(files.python)} Python files are clean.")


def reformat(paths: list[Path]) -> None:
    files = find_files(paths)
    toolchain = open_toolchain()
    if files.cpp:
        toolchain.run("clang-format", "-i", *files.cpp)
    if files.python:
        toolchain.run("ruff", "check", "--quiet", "--select=I", "--fix-only", *files.python)
        toolchain.run("ruff", "format", "--quiet", *files.python)

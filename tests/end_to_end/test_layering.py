"""Holds every #include to the folder table of docs/architecture.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PUBLIC = "include/sennit"
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".inc"}


def names_in(cell):
    return [name.rstrip("/") for name in re.findall(r"`([^`]+)`", cell)]


def read_table(markdown):
    """Maps each folder of the table to the folders that it may include, itself among them."""
    header = re.search(r"^\|\s*Folder\s*\|\s*Job\s*\|\s*May include\s*\|$", markdown, re.MULTILINE)
    assert header, "there is no table of Folder | Job | May include"
    rows = [row.split("|") for row in markdown[header.end() :].split("\n\n")[0].splitlines()[2:]]
    listed = {folder: names_in(cells[3]) for cells in rows for folder in names_in(cells[1])}

    def resolve(name):
        folder = name if name in listed else f"src/{name}"
        assert folder in listed, f"the table allows `{name}`, which has no row"
        return folder

    table = {}
    for folder, names in listed.items():
        implied = {"src/base", PUBLIC} if folder.startswith("src/") else set()
        table[folder] = {folder, *implied, *map(resolve, names)}
    return table


def read_includes(root):
    """Lists (file, header). Our own headers are paths from the root, and others stay as written."""
    includes = []
    for top in ("src", "cli", "include", "layer", "provider"):
        for file in sorted(path for path in (root / top).rglob("*") if path.suffix in SUFFIXES):
            for name in INCLUDE.findall(file.read_text()):
                places = (
                    base / name for base in (file.parent, root / "src", root / "include", root)
                )
                found = next((place.resolve() for place in places if place.is_file()), None)
                header = found.relative_to(root).as_posix() if found else name
                includes.append((file.relative_to(root).as_posix(), header))
    return includes


def is_under(path, *folders):
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def broken_rule(table, file, header):
    if is_under(header, "llvm", "llvm-c") and not is_under(file, "src/backend/cpu/jit"):
        return "only src/backend/cpu/jit may include LLVM"
    folder = max((name for name in table if is_under(file, name)), key=len, default=None)
    if folder is None:
        return "its folder is not in the table"
    if is_under(header, "src", *table) and not is_under(header, *table[folder]):
        return f"the table does not allow that in {folder}"
    return None


def violations(table, root):
    return [
        f"{file} includes {header}: {rule}"
        for file, header in read_includes(root)
        if (rule := broken_rule(table, file, header))
    ]


@pytest.fixture(scope="module")
def table():
    return read_table((ROOT / "docs" / "architecture.md").read_text())


def test_every_source_folder_is_in_the_table(table):
    folders = {f"src/{path.name}" for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert folders - set(table) == set()


def test_the_runtime_includes_nothing_of_the_compiler(table):
    assert table["src/runtime"] == {"src/runtime", "src/base", PUBLIC}


def test_includes_keep_to_the_table(table):
    assert violations(table, ROOT) == []


@pytest.mark.parametrize(
    ("call", "places"),
    [
        (".typical()", {"src/backend/cpu/select", "src/backend/vulkan/select"}),
        (".peek()", {"src/base", "src/graph/size_lists.cpp", "src/kernel/parse.cpp"}),
    ],
)
def test_the_traced_value_of_an_open_size_is_read_in_few_places(call, places):
    """It would be silently wrong in an address or in generated code."""
    files = [path for path in (ROOT / "src").rglob("*.?pp") if call in path.read_text()]
    names = [path.relative_to(ROOT).as_posix() for path in files]
    assert names
    assert [name for name in names if not name.startswith(tuple(places))] == []


SAMPLE_TABLE = """
| Folder | Job | May include |
|---|---|---|
| `include/sennit` | public headers | |
| `src/base`, `src/kernel` | foundations | |
| `src/graph` | the `graph` IR | `kernel` |
| `src/optimize` | passes | `graph` |
| `src/backend` | back ends | `graph`, `kernel` |
| `cli` | the program | `include/sennit` |
"""


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("src/graph/a.cpp", '"kernel/a.hpp"', True),
        ("src/graph/a.cpp", '"base/a.hpp"', True),
        ("src/graph/a.cpp", "<sennit/a.hpp>", True),
        ("src/backend/cpu/jit/a.cpp", "<llvm/IR/Module.h>", True),
        ("cli/a.cpp", "<sennit/a.hpp>", True),
        ("src/kernel/a.cpp", '"graph/a.hpp"', False),
        ("src/kernel/a.cpp", '"../graph/a.hpp"', False),
        ("src/optimize/a.cpp", '"kernel/a.hpp"', False),
        ("src/backend/cpu/select/a.cpp", "<llvm/IR/Module.h>", False),
        ("src/unlisted/a.cpp", "<vector>", False),
        ("cli/a.cpp", '"base/a.hpp"', False),
        ("include/sennit/b.hpp", '"base/a.hpp"', False),
    ],
)
def test_the_check_tells_good_includes_from_bad(tmp_path, file, header, allowed):
    headers = [f"{folder}/a.hpp" for folder in (PUBLIC, "src/base", "src/kernel", "src/graph")]
    for path, contents in {**dict.fromkeys(headers, ""), file: f"#include {header}\n"}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(contents)
    assert (violations(read_table(SAMPLE_TABLE), tmp_path) == []) == allowed

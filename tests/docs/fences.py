"""Finds the fenced blocks of the README and the manual. As a program, it writes those that have a
file name into the given folder, for C and C++ tests to include."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

FENCE = re.compile(
    r"^(?: *<!-- (?P<mark>[a-z ]+): (?P<argument>[^\n]+) -->\n)?"
    r" *(?P<fence>`{3,}|~{3,})(?P<language>[^\n]*)\n(?P<code>.*?)^ *(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str
    #: From `<!-- mark: argument -->` on the line before the fence, or else None.
    mark: str | None
    argument: str | None

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def find_blocks(page):
    text = page.read_text(encoding="utf-8")
    for match in FENCE.finditer(text):
        line = text.count("\n", 0, match.start("code")) + 1
        yield Block(page, line, *match.group("language", "code", "mark", "argument"))


BLOCKS = [block for page in PAGES for block in find_blocks(page)]


def write_files(folder):
    """Leaves alone those that are up to date, so that an edit to the prose compiles nothing."""
    folder.mkdir(exist_ok=True)
    for block in BLOCKS:
        if block.mark == "file":
            path = folder / block.argument
            if not path.exists() or path.read_text(encoding="utf-8") != block.code:
                path.write_text(block.code, encoding="utf-8")


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))

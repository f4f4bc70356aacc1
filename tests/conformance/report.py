"""Shows a run's progress, and its passes by operator and column."""

import sys
from collections.abc import Iterable
from typing import NamedTuple


class Outcome(NamedTuple):
    operator: str
    column: str
    #: None for a pass.
    failure: str | None


class Progress:
    """One line that is rewritten on a terminal, and elsewhere a line for each tenth of the work."""

    WIDTH = 30

    def __init__(self, batches: int) -> None:
        self.batches = batches
        self.passed = 0
        self.failed = 0
        self.tenth = 0
        self.clear = "\r\x1b[K" if sys.stderr.isatty() else ""

    def count(self, name: str, failure: str | None) -> None:
        if failure is None:
            self.passed += 1
        else:
            self.failed += 1
            print(f"{self.clear}FAILED {name}: {failure}", file=sys.stderr)

    def show(self, batch: int, operator: str) -> None:
        bar = ("#" * (self.WIDTH * batch // self.batches)).ljust(self.WIDTH)
        line = f"[{bar}] {self.passed} passed, {self.failed} failed, now {operator}"
        if self.clear:
            print(self.clear + line, end="", file=sys.stderr, flush=True)
        elif (tenth := 10 * batch // self.batches) > self.tenth:
            self.tenth = tenth
            print(line, file=sys.stderr)

    def finish(self) -> None:
        print(self.clear, end="", file=sys.stderr)


def tally(outcomes: Iterable[Outcome]) -> str:
    passes = [outcome.failure is None for outcome in outcomes]
    return f"{sum(passes)}/{len(passes)}" if passes else ""


def format_table(outcomes: list[Outcome], columns: list[str]) -> str:
    def row(title: str, group: list[Outcome]) -> list[str]:
        cells = (tally(each for each in group if each.column == column) for column in columns)
        return [title, *cells, tally(group)]

    rows = [["operator", *columns, "all"]]
    for operator in sorted({outcome.operator for outcome in outcomes}):
        rows.append(row(operator, [each for each in outcomes if each.operator == operator]))
    rows.append(row("all", outcomes))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])])
        for cells in rows
    )

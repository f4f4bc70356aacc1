"""Draws the races as a bar chart, one panel for each precision and thread count."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bench.contenders import PEER_NAMES
from bench.race import SENNIT_NAME, Race
from bench.report import milliseconds

NAMES = (SENNIT_NAME, *PEER_NAMES.values())
COLORS = dict(
    zip(NAMES, ("#d9480f", "#1c5d99", "#74a9cf", "#8fb996", "#adb5bd", "#0b2f52"), strict=True)
)
# Text stays text, and the same figures give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "sennit", "font.size": 9}


def draw_panel(axes: Axes, races: Sequence[Race], rows: Sequence[str]) -> None:
    for race in races:
        times = {name: time for name in NAMES if (time := race.median(name))}
        reference = times[race.rival() or next(iter(times))]
        thickness = 0.85 / len(NAMES)
        top = rows.index(race.case.model.in_f32().name) - thickness * (len(times) - 1) / 2
        bars = axes.barh(
            [top + thickness * index for index in range(len(times))],
            [reference / time for time in times.values()],
            height=thickness,
            color=[COLORS[name] for name in times],
        )
        labels = [f"{milliseconds(time)} ms" for time in times.values()]
        axes.bar_label(bars, labels, padding=3, fontsize=7)
    case = races[0].case
    axes.set_title(f"{case.precision}, {case.threads} thread{'s' if case.threads > 1 else ''}")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.axvline(1, color="#868e96", linewidth=0.6, linestyle=":", zorder=0)
    axes.margins(x=0.2)
    axes.spines[["top", "right"]].set_visible(False)


def write_chart(races: Sequence[Race], cpu: str, file: Path) -> None:
    panels: dict[tuple[str, int], list[Race]] = {}
    for race in races:
        panels.setdefault((race.case.precision, race.case.threads), []).append(race)
    rows = list(dict.fromkeys(race.case.model.in_f32().name for race in races))
    names = [name for name in NAMES if any(name in race.samples for race in races)]
    with mpl.rc_context(STYLE):
        size = (max(7, 1 + 3.5 * len(panels)), 1.3 + 0.65 * len(rows))
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
        for axes, panel in zip(grid[0], panels.values(), strict=True):
            draw_panel(axes, panel, rows)
        legend = [Patch(color=COLORS[name], label=name) for name in names]
        figure.legend(handles=legend, loc="outside upper center", ncols=len(names), frameon=False)
        figure.supxlabel(f"Speed over the faster of OpenVINO and ONNX Runtime\n{cpu}", fontsize=9)
        figure.savefig(file, metadata={"Date": None, "Creator": None})

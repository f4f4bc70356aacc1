"""Turns races into Markdown tables and JSON."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from bench.contenders import PEER_NAMES, Case, Peer
from bench.race import SENNIT_NAME, Race, Ratio

type Row = Mapping[str, str]

ABSENT = "-"
LATENCY_CAPTION = (
    "Median latency in ms, or with streams the time for each result. The speed-up is over the\n"
    "faster of OpenVINO and ONNX Runtime, with its range over the rounds. Errors are relative to\n"
    "ONNX Runtime's outputs in f32."
)
FIRST_RESULT_CAPTION = "From opening the model to the first result, in ms."
MEMORY_CAPTION = (
    "Peak memory in MB. Sennit's is the larger of those with an empty and a warm cache. The\n"
    "peers' is less that of Python with NumPy."
)


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def peer_versions(keys: Sequence[str]) -> dict[str, str]:
    return {peer.name: metadata.version(peer.package) for peer in map(Peer, keys)}


def table(rows: Sequence[Row]) -> str:
    """Aligned Markdown, without the columns that are empty throughout."""
    titles = [title for title in rows[0] if any(row[title] != ABSENT for row in rows)]
    lines = [titles, *([row[title] for title in titles] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def milliseconds(value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def megabytes(value: float | None, decimals: int = 0) -> str:
    return ABSENT if value is None else f"{value / 1e6:.{decimals}f}"


def relative_error(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.1e}"


def ratio(value: Ratio | None) -> str:
    return ABSENT if value is None else f"{value.median:.2f} ({value.low:.2f} to {value.high:.2f})"


def case_cells(case: Case) -> Row:
    threads = ABSENT if case.device.is_vulkan else str(case.threads)
    streams = ABSENT if case.streams == 1 else str(case.streams)
    return {
        "Model": case.model.name,
        "Precision": case.precision,
        "Threads": threads,
        "Streams": streams,
    }


def latency_row(race: Race) -> Row:
    return {
        **case_cells(race.case),
        **{name: milliseconds(race.median(name)) for name in (SENNIT_NAME, *PEER_NAMES.values())},
        "Speed-up": ratio(race.speedup_over(race.rival())),
        "Over LiteRT": ratio(race.speedup_over(PEER_NAMES["litert"])),
        "Over ncnn": ratio(race.speedup_over(PEER_NAMES["ncnn"])),
        "Error": relative_error(race.error(SENNIT_NAME)),
        "Peer's error": relative_error(
            None if race.case.precision == "f32" else race.error(race.rival())
        ),
    }


def first_result_row(race: Race) -> Row:
    return {
        **case_cells(race.case),
        "Sennit, empty cache": milliseconds(race.median(SENNIT_NAME, "uncached_first_result_ms")),
        **{
            name: milliseconds(race.median(name, "first_result_ms"))
            for name in (SENNIT_NAME, *PEER_NAMES.values())
        },
    }


def memory_row(race: Race) -> Row:
    names = (SENNIT_NAME, *PEER_NAMES.values())
    cells = {name: megabytes(race.median(name, "peak_bytes")) for name in names}
    return {**case_cells(race.case), **cells}


def comparison(races: Sequence[Race]) -> list[str]:
    """The paragraphs that set Sennit against its peers."""
    latencies = [LATENCY_CAPTION, table([latency_row(race) for race in races])]
    if races[0].case.streams > 1:
        return latencies
    return [
        *latencies,
        FIRST_RESULT_CAPTION,
        table([first_result_row(race) for race in races]),
        MEMORY_CAPTION,
        table([memory_row(race) for race in races]),
    ]


def problem_list(races: Sequence[Race]) -> str:
    return "\n".join(
        f"- {name} on {race.case.model.name} ({race.case.precision}, threads: "
        f"{race.case.threads}): {problem}"
        for race in races
        for name, problem in race.problems().items()
    )


def race_record(race: Race) -> dict[str, Any]:
    speedups = {name: race.speedup_over(name) for name in race.samples if name != SENNIT_NAME}
    return {
        **asdict(race.case),
        "model": race.case.model.name,
        "samples": {name: list(map(asdict, samples)) for name, samples in race.samples.items()},
        "speedup_over": {name: asdict(value) for name, value in speedups.items() if value},
        "problems": race.problems(),
    }

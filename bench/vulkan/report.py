"""The tables for a Vulkan device."""

from collections.abc import Sequence

from bench.race import SENNIT_NAME, VULKAN_PEERS, Race
from bench.report import Row, case_cells, milliseconds, ratio, relative_error, table

LATENCY_CAPTION = (
    "Median latency in ms, and the speed-up over the peer with its range over the rounds. Only\n"
    "Arm's times leave out the transfers. Errors are relative to the expected outputs in f32."
)
FIRST_RESULT_CAPTION = "From opening the model to the first result, in ms."


def times(race: Race, figure: str) -> Row:
    names = (SENNIT_NAME, *VULKAN_PEERS)
    cells = {name: milliseconds(race.median(name, figure)) for name in names}
    return {**case_cells(race.case), **cells}


def latency_row(race: Race) -> Row:
    return {
        **times(race, "median_ms"),
        "Speed-up": ratio(race.speedup_over(race.rival())),
        "Error": relative_error(race.error(SENNIT_NAME)),
        "Peer's error": relative_error(race.error(race.rival())),
    }


def vulkan_comparison(races: Sequence[Race]) -> list[str]:
    return [
        LATENCY_CAPTION,
        table([latency_row(race) for race in races]),
        FIRST_RESULT_CAPTION,
        table([times(race, "first_result_ms") for race in races]),
    ]

"""What one optimization is worth: Sennit against itself with that pass switched off."""

from collections.abc import Sequence
from typing import Any

from bench.contenders import Case, Sennit
from bench.process import input_options, run_process
from bench.race import SENNIT_NAME, Race
from bench.report import ABSENT, Row, case_cells, megabytes, milliseconds, table


def explain(sennit: Sennit, case: Case) -> dict[str, Any]:
    command = [*sennit.command("explain", case), *input_options(case.model), "--json"]
    return run_process(command).report()


def gain_row(race: Race, disabled: Sennit) -> Row:
    speedup = race.speedup_over(disabled.name)
    return {
        **case_cells(race.case),
        "With": milliseconds(race.median(SENNIT_NAME)),
        "Without": milliseconds(race.median(disabled.name)),
        "Gain": f"{speedup.median - 1:+.1%}" if speedup else ABSENT,
        "Range": f"{speedup.low - 1:+.1%} to {speedup.high - 1:+.1%}" if speedup else ABSENT,
    }


def plan_row(case: Case, disabled: Sennit) -> Row:
    plan, plain = explain(Sennit(), case), explain(disabled, case)
    return {
        **case_cells(case),
        "Copies": str(len(plan["copies"])),
        "Copies without": str(len(plain["copies"])),
        "Stored twice": megabytes(plan["duplicated_bytes"], 1),
        "Arena": megabytes(plan["arena_bytes"], 1),
        "Over peak live": f"{plan['arena_bytes'] / plan['peak_live_bytes']:.3f}",
        "Over arena without": f"{plan['arena_bytes'] / plain['arena_bytes']:.3f}",
    }


def ablation(races: Sequence[Race], disabled: Sennit) -> list[str]:
    """The paragraphs that report on the pass that `disabled` goes without."""
    paragraphs = [
        f"Median latency in ms with and without `{disabled.disabled_pass}`, and the gain in speed.",
        table([gain_row(race, disabled) for race in races]),
    ]
    plans = [plan_row(race.case, disabled) for race in races if not race.failures]
    return [*paragraphs, "The plans, with sizes in MB.", table(plans)] if plans else paragraphs

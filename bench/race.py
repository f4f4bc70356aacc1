"""Times contenders in turn over several rounds, so that a machine's moods hit all of them alike."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from tqdm import tqdm

from bench.agreement import TOLERANCE
from bench.contenders import ARM_LAYER_NAME, PEER_NAMES, Case, Contender, Sample, Sennit
from bench.process import RunError

SENNIT_NAME = Sennit().name
#: The faster of these is the one to beat on the CPU.
MAIN_PEERS = (PEER_NAMES["openvino"], PEER_NAMES["onnxruntime"])
VULKAN_PEERS = (PEER_NAMES["ncnn"], ARM_LAYER_NAME)
#: Below f32, Sennit may err this many times as much as that peer.
ERROR_ALLOWANCE = 1.5


@dataclass(frozen=True)
class Ratio:
    """The median, least and greatest of a ratio over the rounds."""

    median: float
    low: float
    high: float


@dataclass
class Race:
    case: Case
    #: For each contender that ran, one sample a round.
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    #: For each contender that could not run, the reason.
    failures: dict[str, str] = field(default_factory=dict)

    def median(self, name: str, figure: str = "median_ms") -> float | None:
        if name not in self.samples:
            return None
        return float(statistics.median(getattr(sample, figure) for sample in self.samples[name]))

    def error(self, name: str | None) -> float | None:
        return max(sample.error for sample in self.samples[name]) if name in self.samples else None

    def rival(self) -> str | None:
        peers = VULKAN_PEERS if self.case.device.is_vulkan else MAIN_PEERS
        times = {name: time for name in peers if (time := self.median(name)) is not None}
        return min(times, key=times.__getitem__, default=None)

    def speedup_over(self, name: str | None) -> Ratio | None:
        if name not in self.samples or SENNIT_NAME not in self.samples:
            return None
        rounds = zip(self.samples[name], self.samples[SENNIT_NAME], strict=True)
        ratios = [other.median_ms / own.median_ms for other, own in rounds]
        return Ratio(statistics.median(ratios), min(ratios), max(ratios))

    def error_limit(self) -> float | None:
        """Absent below f32 when no peer ran to set the standard."""
        if self.case.precision == "f32":
            return TOLERANCE
        rival_error = self.error(self.rival())
        return None if rival_error is None else max(TOLERANCE, ERROR_ALLOWANCE * rival_error)

    def problems(self) -> dict[str, str]:
        """The contenders that failed or gave wrong outputs, and how."""
        problems = dict(self.failures)
        limit = self.error_limit()
        # OpenVINO may choose bf16 by itself.
        for name in self.samples.keys() - {PEER_NAMES["openvino-unset"]}:
            error = self.error(name)
            if error is not None and limit is not None and error > limit:
                problems[name] = f"its outputs are off by {error:.1e}, past {limit:.1e}"
        return problems


def run_races(
    cases: Sequence[Case], contenders: Sequence[Contender], rounds: int, seconds: float
) -> list[Race]:
    races = [Race(case) for case in cases]
    # The order reverses every round, so that nobody always runs on a machine warmed by another.
    turns = [
        (race, contender)
        for race in races
        for index in range(rounds)
        for contender in (reversed(contenders) if index % 2 else contenders)
        if contender.supports(race.case)
    ]
    progress = tqdm(turns, unit="run", leave=False, disable=None)
    for race, contender in progress:
        case, name = race.case, contender.name
        progress.set_description(f"{case.model.name} {case.precision} ×{case.threads}, {name}")
        if name in race.failures:
            continue
        try:
            race.samples.setdefault(name, []).append(contender.sample(case, seconds))
        except RunError as error:
            del race.samples[name]
            race.failures[name] = str(error)
    return races

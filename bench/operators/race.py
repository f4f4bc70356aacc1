"""Times each case through plain `run`, beside both peers in one process."""

import itertools
import re
import statistics
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from tqdm import tqdm

from bench import report
from bench.clients.common import PACKAGE
from bench.contenders import PEER_NAMES
from bench.operators import networks
from bench.operators.cases import FAMILIES, short_time_fourier
from bench.operators.graphs import Array, Draw, Workload, alone, between_convolutions
from bench.race import SENNIT_NAME
from tools.cache import ROOT

type Run = Callable[[], Sequence[Array]]

TWO_THREADS = "Sennit, 2 threads"
REFERENCE, OPENVINO = PEER_NAMES["onnxruntime"], PEER_NAMES["openvino"]
#: It multiplies these in f32.
NARROWED_BY_OPENVINO = ("matmul-f64", "matmul-i32")
#: For each contender in each round.
SECONDS = 0.006
#: A near tie that falls the other way changes a few elements by much.
MOST_WRONG_SHARE = 0.02


@dataclass
class Result:
    name: str
    #: By contender, the median milliseconds in each round.
    times: dict[str, list[float]] = field(default_factory=dict)
    is_wrong: bool = False

    def ratio(self, *others: str) -> float | None:
        """The least time of those that ran, over Sennit's."""
        rounds = zip(*(self.times[name] for name in others if name in self.times), strict=True)
        ratios = [
            min(times) / own for times, own in zip(rounds, self.times[SENNIT_NAME], strict=False)
        ]
        return statistics.median(ratios) if ratios else None

    def speedup(self) -> float | None:
        return self.ratio(*self.times.keys() - {SENNIT_NAME, TWO_THREADS})


def open_sennit(workload: Workload, threads: int) -> Run:
    import sennit

    model = sennit.compile(workload.model, "cpu", threads, "f32")
    return lambda: list(model.run(workload.feeds).values())


def open_onnxruntime(workload: Workload) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(workload.model, options)
    return partial(session.run, None, workload.feeds)


def open_openvino(workload: Workload) -> Run:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    core = openvino.Core()
    request = core.compile_model(
        core.read_model(workload.model), "CPU", settings
    ).create_infer_request()
    feeds = dict(workload.feeds)
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True).to_tuple()


def agrees(outputs: Sequence[Array], expected: Sequence[Array], is_random: bool) -> bool:
    def is_close(actual: Array, wanted: Array) -> bool:
        if actual.shape != wanted.shape:
            return False
        size = np.sqrt(np.mean(np.square(wanted, dtype=float))) if wanted.size else 0
        if is_random:
            return bool(np.isclose(actual.std(), wanted.std(), rtol=0.1))
        is_off = ~np.isclose(actual, wanted, rtol=1e-3, atol=1e-3 * size)
        return bool(is_off.sum() <= MOST_WRONG_SHARE * wanted.size)

    return all(itertools.starmap(is_close, zip(outputs, expected, strict=True)))


def median_ms(run: Run) -> float:
    run()
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def take_turns(result: Result, runs: dict[str, Run], rounds: int) -> Result:
    for _, (name, run) in itertools.product(range(rounds), runs.items()):
        result.times.setdefault(name, []).append(median_ms(run))
    return result


def race(name: str, workload: Workload, rounds: int) -> Result:
    """A peer is left out if it fails, computes in a narrower type, or gives another result."""
    runs = {SENNIT_NAME: open_sennit(workload, 1), TWO_THREADS: open_sennit(workload, 2)}
    outputs = {name: run() for name, run in runs.items()}
    peers = {REFERENCE: open_onnxruntime} | (
        {} if name.startswith(NARROWED_BY_OPENVINO) else {OPENVINO: open_openvino}
    )
    for peer, open_peer in peers.items():
        with suppress(Exception):
            run = open_peer(workload)
            outputs[peer], runs[peer] = run(), run
    expected = outputs.get(REFERENCE, outputs[SENNIT_NAME])
    wrong = {key for key, own in outputs.items() if not agrees(own, expected, "noise" in name)}
    result = Result(name, is_wrong=bool(wrong - {OPENVINO}))
    return take_turns(
        result, {key: run for key, run in runs.items() if key not in wrong & {OPENVINO}}, rounds
    )


def require_every_family() -> None:
    manual = (ROOT / "docs" / "operators.md").read_text()
    table = manual.partition("| Family | Operators |")[2].partition("\n\n")[0]
    missing = [name for name in re.findall(r"^\| (.+?) \|", table, re.M) if not FAMILIES.get(name)]
    if missing or not table:
        sys.exit(f"These families of operators have no case: {', '.join(missing)}.")


def workloads(name: str, seed: int) -> Iterator[tuple[str, Workload]]:
    (case,) = (cases[name] for cases in FAMILIES.values() if name in cases)
    for size in ("small", "large"):
        draw = Draw([seed, zlib.crc32(name.encode())], size == "large")
        nodes = case(draw)
        title = f"{name} {'×'.join(map(str, nodes.x.shape))}"
        yield title, alone(nodes)
        result = open_sennit(alone(nodes), 1)()[0]
        yield f"{title}, between", between_convolutions(nodes, result, draw)


def race_torch_stft(rounds: int) -> Result:
    import torch

    torch.set_num_threads(1)
    nodes = short_time_fourier(Draw([0], True), 1024, 5 * 16000)
    signal, window = torch.tensor(nodes.x[..., 0]), torch.tensor(nodes.constants["w"])

    def transform() -> list[Array]:
        spectra = torch.stft(signal, 1024, 256, window=window, center=False, return_complex=True)
        return [torch.view_as_real(spectra).numpy().swapaxes(1, 2)]

    runs = {SENNIT_NAME: open_sennit(alone(nodes), 1), "torch.stft": transform}
    is_wrong = not agrees(runs[SENNIT_NAME](), transform(), is_random=False)
    return take_turns(Result("stft of 5 s, beside torch.stft", is_wrong=is_wrong), runs, rounds)


def figure(value: float | None) -> str:
    return report.ABSENT if value is None else f"{value:.3g}"


def table(results: Sequence[Result]) -> str:
    """The worst first."""
    names = dict.fromkeys(name for result in results for name in result.times)
    return report.table(
        [
            {
                "Case": result.name,
                **{
                    name: figure(
                        statistics.median(result.times[name]) if name in result.times else None
                    )
                    for name in names
                },
                "Speed-up": figure(result.speedup()),
            }
            for result in sorted(results, key=lambda result: result.speedup() or np.inf)
        ]
    )


def summary(results: Sequence[Result]) -> str:
    speedups = [speedup for result in results if (speedup := result.speedup())]
    slower = [result.name for result in results if (result.ratio(TWO_THREADS) or 0) > 1.1]
    return (
        f"Geometric mean of {len(speedups)} cases: {statistics.geometric_mean(speedups):.2f}. "
        f"Under 0.8: {sum(speedup < 0.8 for speedup in speedups)}. "
        f"Without a peer: {len(results) - len(speedups)}.\n"
        f"More than 10% slower on two threads: {'; '.join(slower) or 'none'}."
    )


CASE_NAMES = [name for cases in FAMILIES.values() for name in cases]
NAMES = [*CASE_NAMES, *networks.NAMES, "torch-stft"]


def race_operators(names: Sequence[str], seed: int, rounds: int) -> None:
    require_every_family()
    sys.path.insert(0, str(PACKAGE))
    # OpenVINO's model converter reports its import over the network, and is not needed.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    cases, others = [], []
    for name in tqdm(names or NAMES, leave=False, disable=None):
        if name in CASE_NAMES:
            cases += [race(*each, rounds) for each in workloads(name, seed)]
        elif name in networks.NAMES:
            others.append(race(name, networks.workload(name), rounds))
        else:
            others.append(race_torch_stft(rounds))
    print(f"{report.cpu_name()}, seed {seed}, {rounds} rounds. Median ms on one thread.")
    for part in ([table(cases), summary(cases)] if cases else []) + (
        [table(others)] if others else []
    ):
        print(f"\n{part}")
    if wrong := [result.name for result in cases + others if result.is_wrong]:
        sys.exit(f"Sennit gave wrong outputs: {'; '.join(wrong)}.")

"""Checks and times Sennit against ONNX Runtime on models of many kinds, at several shapes each."""

import argparse
import sys

from bench import report
from bench.agree import check
from bench.contenders import PEER_NAMES, Case, Contender, Peer, Sennit
from bench.options import add_list, one_of, positive_integer
from bench.race import SENNIT_NAME, Race, run_races
from bench.zoo.catalog import NETWORKS
from bench.zoo.prepare import ensure_workload

ORACLE = "onnxruntime"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    add_list(parser, "--models", one_of(NETWORKS), NETWORKS)
    add_list(parser, "--threads", positive_integer, [1, 2])
    parser.add_argument("--rounds", type=positive_integer, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each contender and round")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--agree", action="store_true", help="only compare the outputs")
    return parser.parse_args()


def compare_outputs(cases: list[Case]) -> bool:
    verdicts = []
    for case in cases:
        agrees, finding = check(Sennit(), case)
        verdicts.append(agrees)
        verdict = "agrees" if agrees else "FAILS "
        print(f"{verdict} {case.model.name:28} threads {case.threads}  {finding}", flush=True)
    return all(verdicts)


def latency_row(race: Race) -> report.Row:
    peer = PEER_NAMES[ORACLE]
    return {
        "Model": race.case.model.name,
        "Threads": str(race.case.threads),
        **{name: report.milliseconds(race.median(name)) for name in (SENNIT_NAME, peer)},
        "Speed-up": report.ratio(race.speedup_over(peer)),
        "Error": report.relative_error(race.error(SENNIT_NAME)),
    }


def compare_speed(cases: list[Case], rounds: int, seconds: float) -> bool:
    contenders: list[Contender] = [Sennit(cold_start=False), Peer(ORACLE)]
    races = run_races(cases, contenders, rounds, seconds)
    peer = " ".join(*report.peer_versions([ORACLE]).items())
    paragraphs = [
        f"{report.cpu_name()}, {rounds} rounds of {seconds:g} s, {peer}. Median latency in ms.",
        report.table([latency_row(race) for race in races]),
        report.problem_list(races),
    ]
    print("\n\n".join(paragraphs).rstrip())
    return all(SENNIT_NAME not in race.problems() for race in races)


def main() -> None:
    arguments = parse_arguments()
    networks = [NETWORKS[name] for name in arguments.models]
    workloads = [network.at(shape) for network in networks for shape in network.timed_shapes]
    for workload in workloads:
        ensure_workload(workload)
    cases = [
        Case(workload, "f32", threads, "host")
        for threads in arguments.threads
        for workload in workloads
    ]
    if arguments.agree:
        is_right = compare_outputs(cases)
    else:
        is_right = compare_speed(cases, arguments.rounds, arguments.seconds)
    if not is_right:
        sys.exit("Sennit failed, or gave wrong outputs.")


if __name__ == "__main__":
    main()

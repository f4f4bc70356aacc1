"""Checks and times Sennit against ONNX Runtime on models of many kinds, at several shapes each."""

import argparse
import sys

from bench import report
from bench.agree import check
from bench.agreement import TOLERANCE
from bench.contenders import PEER_NAMES, Case, Contender, Peer, Sennit
from bench.options import add_list, one_of, positive_integer
from bench.race import SENNIT_NAME, Race, run_races
from bench.zoo import frames, shapes
from bench.zoo.catalog import MINILM, NETWORKS, YOLO_NMS, Network
from bench.zoo.prepare import ensure_network, ensure_workload

ORACLE = "onnxruntime"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    add_list(parser, "--models", one_of(NETWORKS), NETWORKS)
    add_list(parser, "--threads", positive_integer, [1, 2])
    parser.add_argument("--rounds", type=positive_integer, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each contender and round")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--agree", action="store_true", help="only compare the outputs")
    modes.add_argument("--shapes", action="store_true", help="time runs at ever new shapes")
    modes.add_argument("--memory", action="store_true", help="follow memory over random shapes")
    modes.add_argument("--frames", action="store_true", help="run a detector on ever new images")
    return parser.parse_args()


def peer_version() -> str:
    return " ".join(*report.peer_versions([ORACLE]).items())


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
    method = f"{rounds} rounds of {seconds:g} s"
    paragraphs = [
        f"{report.cpu_name()}, {method}, {peer_version()}. Median latency in ms.",
        report.table([latency_row(race) for race in races]),
        report.problem_list(races),
    ]
    print("\n\n".join(paragraphs).rstrip())
    return all(SENNIT_NAME not in race.problems() for race in races)


def compare_new_shapes(networks: list[Network], threads: list[int], rounds: int) -> bool:
    streams = [stream for stream in shapes.STREAMS if stream.network in networks]
    if not streams:
        sys.exit("None of these models is timed at changing shapes.")
    for stream in streams:
        ensure_network(stream.network)
    results = [shapes.race_stream(stream, count, rounds) for count in threads for stream in streams]
    print(
        f"{report.cpu_name()}, {rounds} rounds of {shapes.MEASURED_SHAPES} new shapes after "
        f"{shapes.FIRST_SHAPES} others. Times in ms, and speed-ups over {peer_version()}.\n"
    )
    print(report.table([row for row, _ in results]))
    return all(error <= TOLERANCE for _, error in results)


def compare_frames(threads: list[int]) -> bool:
    ensure_network(YOLO_NMS)
    results = [frames.race_frames(count) for count in threads]
    print(
        f"{report.cpu_name()}, {YOLO_NMS.name} on {frames.FRAMES} images, timed after the first "
        f"{frames.FIRST_FRAMES}. Times in ms, and speed-ups over {peer_version()}.\n"
    )
    print(report.table([row for row, _ in results]))
    return all(is_right for _, is_right in results)


def follow_memory(threads: list[int]) -> None:
    ensure_network(MINILM)
    print("The most resident memory in MB, from one number of runs to the next.\n")
    print(report.table([shapes.memory_row(count) for count in threads]))


def prepare_cases(networks: list[Network], threads: list[int]) -> list[Case]:
    workloads = [network.at(shape) for network in networks for shape in network.timed_shapes]
    for workload in workloads:
        ensure_workload(workload)
    return [Case(workload, "f32", count, "host") for count in threads for workload in workloads]


def main() -> None:
    arguments = parse_arguments()
    networks, threads = [NETWORKS[name] for name in arguments.models], arguments.threads
    if arguments.memory:
        follow_memory(threads)
        return
    if arguments.shapes:
        is_right = compare_new_shapes(networks, threads, arguments.rounds)
    elif arguments.frames:
        is_right = compare_frames(threads)
    elif arguments.agree:
        is_right = compare_outputs(prepare_cases(networks, threads))
    else:
        cases = prepare_cases(networks, threads)
        is_right = compare_speed(cases, arguments.rounds, arguments.seconds)
    if not is_right:
        sys.exit("Sennit failed, or gave wrong outputs.")


if __name__ == "__main__":
    main()

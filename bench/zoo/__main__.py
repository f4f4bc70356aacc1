"""Checks Sennit against ONNX Runtime on models of many kinds, at several shapes each."""

import argparse
import sys

from bench import report
from bench.agree import check
from bench.contenders import Case, Sennit
from bench.options import add_list, one_of, positive_integer
from bench.zoo import frames, memory
from bench.zoo.catalog import MINILM, NETWORKS, YOLO_NMS, Network
from bench.zoo.prepare import ensure_network, ensure_workload


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev zoo", description=__doc__)
    add_list(parser, "--models", one_of(NETWORKS), NETWORKS)
    add_list(parser, "--threads", positive_integer, [1, 2])
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--memory", action="store_true", help="follow memory over random shapes")
    modes.add_argument("--frames", action="store_true", help="run a detector on ever new images")
    return parser.parse_args()


def compare_outputs(cases: list[Case]) -> bool:
    verdicts = []
    for case in cases:
        agrees, finding = check(Sennit(), case)
        verdicts.append(agrees)
        verdict = "agrees" if agrees else "FAILS "
        print(f"{verdict} {case.model.name:28} threads {case.threads}  {finding}", flush=True)
    return all(verdicts)


def compare_frames(threads: list[int]) -> bool:
    ensure_network(YOLO_NMS)
    peer = " ".join(*report.peer_versions(["onnxruntime"]).items())
    results = [frames.race_frames(count) for count in threads]
    print(
        f"{report.cpu_name()}, {YOLO_NMS.name} on {frames.FRAMES} images, timed after the first "
        f"{frames.FIRST_FRAMES}. Times in ms, and speed-ups over {peer}.\n"
    )
    print(report.table([row for row, _ in results]))
    return all(is_right for _, is_right in results)


def follow_memory(threads: list[int]) -> None:
    ensure_network(MINILM)
    print("The most resident memory in MB, from one number of runs to the next.\n")
    print(report.table([memory.memory_row(count) for count in threads]))


def prepare_cases(networks: list[Network], threads: list[int]) -> list[Case]:
    workloads = [network.at(shape) for network in networks for shape in network.shapes]
    for workload in workloads:
        ensure_workload(workload)
    return [Case(workload, "f32", count, "host") for count in threads for workload in workloads]


def main() -> None:
    arguments = parse_arguments()
    networks, threads = [NETWORKS[name] for name in arguments.models], arguments.threads
    if arguments.memory:
        follow_memory(threads)
        return
    if arguments.frames:
        is_right = compare_frames(threads)
    else:
        is_right = compare_outputs(prepare_cases(networks, threads))
    if not is_right:
        sys.exit("Sennit failed, or gave wrong outputs.")


if __name__ == "__main__":
    main()

"""Times Sennit side by side with other runtimes, or with itself less one optimization."""

import argparse
import itertools
import json
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from bench import report
from bench.ablation import ablation, run_duels
from bench.catalog import CONVOLUTION, MODELS, TIMED, Model
from bench.chart import write_chart
from bench.contenders import ARM_LAYER_NAME, PEER_NAMES, Case, Contender, Peer, Sennit
from bench.export import ensure_exported
from bench.operators.race import NAMES, race_operators
from bench.options import add_list, one_of, positive_integer
from bench.process import SENNIT
from bench.race import SENNIT_NAME, run_races
from bench.shader_cases import CASES
from bench.shaders.race import ShaderRace, run_shader_races, shader_comparison
from bench.streams.catalog import ENTRIES
from bench.streams.race import race_job
from bench.vulkan.report import vulkan_comparison
from tools.build import JOBS
from tools.devices import Device, add_device_option, open_device

#: Arm's emulation layer, among the peers.
ARM = "arm"
DEFAULT_MODELS = [model.name for model in TIMED]
SHADERS = {case.name: case for case in CASES}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, epilog=f"Models: {', '.join(MODELS)}."
    )
    add_list(parser, "--models", one_of(MODELS), DEFAULT_MODELS)
    add_list(parser, "--threads", positive_integer, [1, 2])
    add_list(parser, "--precision", one_of(["f32", "bf16", "f16", "int8"]), ["f32"])
    add_list(parser, "--peers", one_of([*PEER_NAMES, ARM]), [*PEER_NAMES, ARM])
    add_device_option(parser)
    parser.add_argument("--rounds", type=positive_integer, default=3)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each contender and round")
    parser.add_argument("--target", choices=["host", "avx2"], default="host")
    parser.add_argument("--seed", type=int, default=0, help="of the operators' sizes")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every sample")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--chart", type=Path, metavar="FILE", help="write a chart, as SVG or PNG")
    modes.add_argument("--ablate", metavar="PASS", help="race `--disable PASS` instead of peers")
    modes.add_argument("--throughput", action="store_true", help="one stream for each core")
    modes.add_argument(
        "--operators", nargs="*", choices=NAMES, metavar="CASE", help="race single operators"
    )
    modes.add_argument("--tosa", action="store_true", help="race .tosa and .vgf against ONNX")
    modes.add_argument(
        "--shaders", nargs="*", choices=SHADERS, metavar="NAME", help="race only compute shaders"
    )
    modes.add_argument(
        "--streams",
        nargs="*",
        choices=ENTRIES,
        metavar="JOB",
        help="race whole jobs, every input new",
    )
    arguments = parser.parse_args()
    if arguments.throughput:
        if arguments.device != "cpu" or arguments.target != "host":
            parser.error("--throughput is for this CPU as it is")
        arguments.threads = [1]
    if arguments.device == "cpu":
        if "f16" in arguments.precision:
            parser.error("--precision f16 is for a Vulkan device")
        arguments.peers = [peer for peer in arguments.peers if peer != ARM]
    else:
        if (
            arguments.chart
            or arguments.tosa
            or [arguments.shaders, arguments.streams, arguments.operators] != [None] * 3
        ):
            parser.error("--chart, --tosa, --shaders, --streams and --operators are for the CPU")
        arguments.peers = [peer for peer in arguments.peers if peer in ("ncnn", ARM)]
        arguments.threads = [JOBS]
    return arguments


def at_precision(model: Model, precision: str) -> tuple[Model, str] | None:
    """The file to run and the precision that results, unless there is no such variant."""
    if model.element != "f32":
        return model, model.element
    if precision != "int8":
        return model, precision
    return (model.quantized(), precision) if model.quantized().name in MODELS else None


def select_cases(arguments: argparse.Namespace, device: Device) -> list[Case]:
    wanted = itertools.product(arguments.precision, arguments.threads, arguments.models)
    cases = (
        Case(*variant, threads, arguments.target, device, JOBS if arguments.throughput else 1)
        for precision, threads, name in wanted
        if (variant := at_precision(MODELS[name], precision))
    )
    return list(dict.fromkeys(cases))


def race_tosa(arguments: argparse.Namespace) -> None:
    # These install Arm's tools, which the other modes do without.
    from bench.tosa.export import TRANSLATED
    from bench.tosa.race import compare_forms

    named = {MODELS[name].in_f32() for name in arguments.models}
    models = [model for model in TRANSLATED if model.in_f32() in named]
    if not models:
        sys.exit(f"Only these exist as TOSA: {', '.join(model.name for model in TRANSLATED)}.")
    rows = compare_forms(
        models, arguments.threads, arguments.rounds, arguments.seconds, arguments.target
    )
    print(f"{report.cpu_name()}, {describe_method(arguments)}. Median latency in ms.\n")
    print(report.table(rows))
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1) + "\n")


def race_streams(arguments: argparse.Namespace) -> None:
    rows, wrong = [], []
    for threads, job in itertools.product(arguments.threads, arguments.streams or ENTRIES):
        row, is_right = race_job(job, threads, arguments.rounds)
        rows.append(row)
        if not is_right:
            wrong.append(job)
    print(f"{report.cpu_name()}, {arguments.rounds} rounds. Sennit / ONNX Runtime, in ms.\n")
    print(report.table(rows))
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1) + "\n")
    if wrong:
        sys.exit(f"Sennit gave wrong outputs: {', '.join(wrong)}.")


def describe_method(arguments: argparse.Namespace) -> str:
    return f"target {arguments.target}, {arguments.rounds} rounds of {arguments.seconds:g} s"


def race_shaders(arguments: argparse.Namespace) -> list[ShaderRace]:
    cases = [SHADERS[name] for name in arguments.shaders or SHADERS]
    races = run_shader_races(
        cases, arguments.threads, arguments.rounds, arguments.seconds, arguments.target
    )
    print("\n\n".join(shader_comparison(races)).rstrip())
    return races


def ablate(arguments: argparse.Namespace, cases: list[Case], machine: str) -> None:
    duels = run_duels(cases, arguments.ablate, arguments.rounds, arguments.seconds)
    heading = f"{machine}, {describe_method(arguments)}."
    print("\n\n".join([heading, *ablation(duels, arguments.ablate)]))
    finish(arguments, {"cpu": report.cpu_name(), "duels": list(map(asdict, duels))}, [])


def finish(
    arguments: argparse.Namespace, record: Mapping[str, object], shaders: list[ShaderRace]
) -> None:
    if arguments.json:
        record = {**record, "shaders": list(map(asdict, shaders))}
        arguments.json.write_text(json.dumps(record, indent=1) + "\n")
    if any(SENNIT_NAME in race.wrong for race in shaders):
        sys.exit("Sennit gave wrong outputs.")


def main() -> None:
    arguments = parse_arguments()
    if arguments.tosa:
        race_tosa(arguments)
        return
    if arguments.operators is not None:
        race_operators(arguments.operators, arguments.seed, arguments.rounds)
        return
    if arguments.streams is not None:
        race_streams(arguments)
        return
    if arguments.shaders is not None:
        print(f"{report.cpu_name()}, {describe_method(arguments)}.\n")
        finish(arguments, {"cpu": report.cpu_name()}, race_shaders(arguments))
        return
    device = open_device(SENNIT, arguments.device, validated=False)
    cases = select_cases(arguments, device)
    if not cases:
        sys.exit("None of these models has an int8 variant.")
    for case in cases:
        ensure_exported(case.model)
    cpu = report.cpu_name()
    machine = f"{device.name} on {cpu}" if device.is_vulkan else cpu
    if arguments.ablate:
        ablate(arguments, cases, machine)
        return
    peers = [peer for peer in arguments.peers if peer != ARM]
    contenders: list[Contender] = [Sennit(), *map(Peer, peers)]
    if "ncnn" in peers:
        for case in cases:
            ensure_exported(case.model.single_image())
    versions = report.peer_versions(peers)
    if ARM in arguments.peers:
        # These install Arm's tools, which the other peers do without.
        from bench.vulkan import arm_layer, convolution

        convolution.ensure_written()
        cases.append(Case(CONVOLUTION, "f32", JOBS, arguments.target, device))
        contenders.append(arm_layer.ArmLayer())
        versions[ARM_LAYER_NAME] = arm_layer.version()

    races = run_races(cases, contenders, arguments.rounds, arguments.seconds)

    comparison = vulkan_comparison if device.is_vulkan else report.comparison
    method = describe_method(arguments)
    paragraphs = [
        ", ".join([machine, method, *map(" ".join, versions.items())]) + ".",
        *comparison(races),
        report.problem_list(races),
    ]
    print("\n\n".join(paragraphs).rstrip())
    if arguments.chart and (drawn := [race for race in races if race.samples]):
        write_chart(drawn, cpu, arguments.chart)
    shaders = []
    if arguments.models == DEFAULT_MODELS and not device.is_vulkan and not arguments.throughput:
        print()
        shaders = race_shaders(arguments)
    record = {"cpu": cpu, "peers": versions, "races": list(map(report.race_record, races))}
    finish(arguments, record, shaders)
    if any(SENNIT_NAME in race.problems() for race in races):
        sys.exit("Sennit failed, or gave wrong outputs.")


if __name__ == "__main__":
    main()

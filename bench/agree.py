"""Checks Sennit's outputs against ONNX Runtime's on whole models, on any device."""

import argparse
import itertools
import sys

import numpy as np

from bench.agreement import TOLERANCE, Array
from bench.catalog import CHECKED, MODELS, TRAINED_RESNET, load_arrays
from bench.contenders import Case, Sennit
from bench.export import ensure_exported
from bench.options import add_list, one_of, positive_integer
from bench.process import SENNIT, RunError, output_error, run_model
from tools.build import JOBS
from tools.devices import add_device_option, open_device

#: f16 rounds each feature map by 5e-4, in up to a hundred layers.
TOLERANCES = {"f32": TOLERANCE, "f16": 2e-2}


def top_five(logits: Array) -> list[int]:
    return [int(index) for index in np.argsort(-logits[0])[:5]]


def check(sennit: Sennit, case: Case, tolerance: float = TOLERANCE) -> tuple[bool, str]:
    """Whether the outputs agree, and what was found."""
    try:
        _, outputs = run_model(sennit.command("run", case), case.model)
    except RunError as failure:
        return False, str(failure)
    error = output_error(outputs, case.model)
    finding = f"error {error:.1e}"
    if error > tolerance or case.model != TRAINED_RESNET:
        return error <= tolerance, finding
    actual, expected = top_five(outputs[0]), top_five(load_arrays(case.model.folder, "expected")[0])
    return actual == expected, f"{finding}, top five {actual} against {expected}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev agree", description=__doc__)
    in_f32 = [name for name, model in MODELS.items() if model.element == "f32"]
    add_list(parser, "--models", one_of(in_f32), [model.name for model in CHECKED])
    add_list(parser, "--target", str, ["host", "avx2"])
    add_list(parser, "--threads", positive_integer, [1, 2])
    add_device_option(parser)
    parser.add_argument("--disable", metavar="PASS", help="as for `sennit run`")
    parser.add_argument("--precision", choices=TOLERANCES, default="f32")
    arguments = parser.parse_args()
    tolerance = TOLERANCES[arguments.precision]

    device = open_device(SENNIT, arguments.device, validated=True)
    if device.is_vulkan:
        arguments.target, arguments.threads = ["host"], [JOBS]
    failures = 0
    runs = list(itertools.product(arguments.models, arguments.target, arguments.threads))
    for name, target, threads in runs:
        ensure_exported(MODELS[name])
        case = Case(MODELS[name], arguments.precision, threads, target, device)
        agrees, finding = check(Sennit(arguments.disable), case, tolerance)
        failures += not agrees
        verdict = "agrees" if agrees else "FAILS "
        place = device.name or f"{target:6} threads {threads}"
        print(f"{verdict} {name:16} {place}  {finding}", flush=True)
    if failures:
        sys.exit(f"{failures} of {len(runs)} runs do not agree within {tolerance:g}.")


if __name__ == "__main__":
    main()

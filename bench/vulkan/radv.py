"""Has RADV compile each model's shaders for AMD's GPUs, and shows what the machine code uses.

The driver needs no GPU for that. It cannot allocate memory, so each compilation then fails.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass

from bench.catalog import MODELS, Model, load_arrays
from bench.export import ensure_exported
from bench.options import add_list, one_of
from bench.process import SENNIT
from tools.oracles import radv_variables

FAMILIES = {"RDNA2": "navi21", "RDNA3": "navi31"}
USUAL = ["yolov8s", "yolov8s-int8", "resnet50", "resnet50-int8", "mobilenetv2", "minilm", "vit-b16"]


@dataclass(frozen=True)
class Code:
    shaders: int
    most_registers: int
    spilled: int
    dots: int
    matrices: int


def compile_for(family: str, model: Model, precision: str) -> Code:
    settings = {"RADV_FORCE_FAMILY": family, "RADV_DEBUG": "shaderstats,asm,cs,nocache"}
    variables = {**os.environ, **radv_variables(), **settings, "SENNIT_CACHE_DIR": ""}
    options = ["--device", "vulkan", "--precision", precision, "--threads", "1"]
    for index in range(len(load_arrays(model.folder, "input"))):
        options += ["-i", str(model.folder / f"input_{index}.npy")]
    printed = subprocess.run(
        [SENNIT, "explain", model.file, *options],
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    ).stderr

    def numbers(name: str) -> list[int]:
        return [int(number) for number in re.findall(rf"^{name}: (\d+)", printed, re.MULTILINE)]

    registers = numbers("VGPRs")
    if not registers:
        sys.exit(f"RADV compiled nothing of {model.name}: {printed[-1000:]}")
    spilled = sum(numbers("Spilled [SV]GPRs") + numbers("Scratch size"))
    return Code(
        len(registers), max(registers), spilled, printed.count("v_dot4"), printed.count("v_wmma")
    )


def fault_of(code: Code, generation: str, precision: str) -> str:
    if code.spilled:
        return "spills"
    if precision == "int8" and not code.dots + code.matrices:
        return "has no dot products"
    if precision == "f16" and generation == "RDNA3" and not code.matrices:
        return "has no matrix instructions"
    return ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev radv", description=__doc__)
    add_list(parser, "--models", one_of(list(MODELS)), USUAL)
    models = [MODELS[name] for name in parser.parse_args().models]
    print("| Model | Type | GPU | Shaders | Most registers | Spilled | v_dot4 | v_wmma | Fault |")
    print("|---|---|---|--:|--:|--:|--:|--:|---|")
    faults = 0
    for model in models:
        ensure_exported(model)
        for precision in ["int8"] if model.element == "int8" else ["f32", "f16"]:
            for generation, family in FAMILIES.items():
                code = compile_for(family, model, "f16" if precision == "f16" else "f32")
                fault = fault_of(code, generation, precision)
                faults += bool(fault)
                cells = [model.name, precision, generation, *vars(code).values(), fault]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if faults:
        sys.exit(f"{faults} compilations have a fault.")


if __name__ == "__main__":
    main()

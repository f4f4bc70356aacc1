"""Runs the benchmarks that the manual quotes, stores what they print, and writes its page."""

import argparse
import itertools
import json
import subprocess
import sys
from typing import Any, NamedTuple

from tools.cache import ROOT

STORED = ROOT / "bench" / "figures.json"
PAGE = ROOT / "docs" / "figures.md"
NETWORKS = "yolov8s,yolov8n,yolo11n,densenet121,resnet50,mobilenetv2,vit-b16,minilm"
QUANTIZED = "yolov8s,resnet50,mobilenetv2,resnet18-trained"
BRIEFLY = "--threads 2 --seconds 0.3"


class Section(NamedTuple):
    title: str
    #: The words after `./dev`.
    command: str


SECTIONS = {
    "f32": Section(
        "Networks in f32",
        f"bench {BRIEFLY} --models {NETWORKS} --peers openvino,onnxruntime,litert"
        " --chart docs/speed.svg",
    ),
    "int8": Section(
        "Networks in int8",
        f"bench {BRIEFLY} --models {QUANTIZED} --precision int8 --peers openvino,onnxruntime",
    ),
    "streams": Section("Streams", "bench --streams --threads 2 --rounds 1"),
    "operators": Section("Operators", "bench --operators --seed 26"),
    "in-place": Section(
        "Concat and split in place",
        f"bench {BRIEFLY} --models yolov8s,yolo11n,densenet121 --ablate in-place",
    ),
    "saved": Section("Saved models", "bench-saved --rounds 3 --seconds 0.2"),
    "provider": Section("The execution provider", "clients provider"),
    "calls": Section("Calls from Python", "clients calls"),
    "shaders": Section("Compute shaders", "bench --shaders --threads 2 --seconds 0.1"),
    "layer": Section("The Vulkan layer on lavapipe", "bench-layer --cases yolov8n --runs 3"),
    "flow": Section("Optical flow", "bench-layer --flow --layers arm,cpu"),
    "vulkan": Section(
        "The Vulkan back end on lavapipe",
        "bench --device lavapipe --models yolov8n --peers ncnn --seconds 0.3",
    ),
}

#: A longer table has its worst rows first, and the page shows only those.
MOST_ROWS = 20
HEAD = """# Figures

`./dev figures` wrote this page from one run, which `bench/figures.json` holds in full.
[Performance](performance.md) has the method. No figure here is from a GPU.

The machine: {machine}.
"""


def shortened(printed: str) -> str:
    lines: list[str] = []
    for is_table, group in itertools.groupby(printed.splitlines(), lambda line: line[:1] == "|"):
        rows = list(group)
        lines += rows[: 2 + MOST_ROWS] if is_table else rows
        if is_table and len(rows) > 2 + MOST_ROWS:
            lines += ["", f"{len(rows) - 2 - MOST_ROWS} more rows follow."]
    return "\n".join(lines).strip()


def render(stored: Any) -> str:
    parts = [HEAD.format(machine=stored["machine"])]
    for section in stored["sections"].values():
        command, printed = section["command"], shortened(section["printed"])
        parts.append(f"## {section['title']}\n\n`./dev {command}`\n\n{printed}\n")
    return "\n".join(parts)


def describe_machine() -> str:
    from bench.process import SENNIT
    from bench.report import cpu_name

    cpu = json.loads(subprocess.check_output([SENNIT, "devices", "--json"]))["devices"][0]
    features = ", ".join(cpu["features"])
    return f"{cpu['threads']} cores of an {cpu_name()} ({cpu['name']}, with {features})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev figures", description=__doc__)
    summary = "run only these again, on the same machine"
    parser.add_argument("sections", nargs="*", choices=SECTIONS, metavar="SECTION", help=summary)
    names = parser.parse_args().sections
    machine = describe_machine()
    stored: Any = json.loads(STORED.read_text()) if names else {"machine": machine, "sections": {}}
    if stored["machine"] != machine:
        sys.exit(f"The stored run is from {stored['machine']}: run all sections.")
    for name in names or SECTIONS:
        section = SECTIONS[name]
        print(f"./dev {section.command}", flush=True)
        printed = subprocess.check_output(["./dev", *section.command.split()], cwd=ROOT, text=True)
        sections = stored["sections"] | {name: {**section._asdict(), "printed": printed}}
        stored["sections"] = {key: sections[key] for key in SECTIONS if key in sections}
        STORED.write_text(json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
        PAGE.write_text(render(stored))


if __name__ == "__main__":
    main()

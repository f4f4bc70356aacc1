"""The `--device` option of `./dev bench`, `./dev agree` and `./dev conformance`."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.oracles import VALIDATION, driver_variables, swiftshader_variables


@dataclass(frozen=True)
class Device:
    id: str
    #: The driver's name for a Vulkan device.
    name: str = ""

    @property
    def is_vulkan(self) -> bool:
        return self.id != "cpu"


CPU = Device("cpu")


def parse_device(text: str) -> str:
    if not re.fullmatch(r"cpu|lavapipe|swiftshader|vulkan(:\d+)?", text):
        expected = "cpu, vulkan, vulkan:N, lavapipe or swiftshader"
        raise argparse.ArgumentTypeError(f"expected {expected}: '{text}'")
    return text


def add_device_option(parser: argparse.ArgumentParser) -> None:
    summary = "cpu (default), vulkan, vulkan:N, swiftshader, or lavapipe, which stands in for a GPU"
    parser.add_argument("--device", type=parse_device, default="cpu", help=summary)


def vulkan_devices(sennit: Path) -> list[Device]:
    """The best comes first."""
    listed = json.loads(subprocess.check_output([sennit, "devices", "--json"]))["devices"]
    return [Device(entry["id"], entry["name"]) for entry in listed if entry["id"] != CPU.id]


def open_device(sennit: Path, wanted: str, *, validated: bool) -> Device:
    """Sets the variables that the processes which follow need for it."""
    if wanted == CPU.id:
        return CPU
    if wanted == "lavapipe" or (wanted == "vulkan" and not vulkan_devices(sennit)):
        os.environ.update(driver_variables())
        wanted = "vulkan"
    elif wanted == "swiftshader":
        os.environ.update(swiftshader_variables())
        wanted = "vulkan"
    if validated:
        os.environ.update(VALIDATION, VK_ADD_LAYER_PATH=driver_variables()["VK_ADD_LAYER_PATH"])
    for device in vulkan_devices(sennit):
        if wanted in ("vulkan", device.id):
            return device
    sys.exit(f"There is no device {wanted}: see `sennit devices`.")

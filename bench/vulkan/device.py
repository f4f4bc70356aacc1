"""Chooses the Vulkan device that all contenders use."""

import argparse
import os
import re
import sys

from bench.contenders import Device
from bench.process import SENNIT, run_process
from tools.oracles import driver_variables


def device_option(text: str) -> str:
    if not re.fullmatch(r"cpu|lavapipe|vulkan(:\d+)?", text):
        raise argparse.ArgumentTypeError(f"expected cpu, vulkan, vulkan:N or lavapipe: '{text}'")
    return text


def add_device_option(parser: argparse.ArgumentParser) -> None:
    summary = "cpu, vulkan, vulkan:N or lavapipe; vulkan is lavapipe if the machine has no device"
    parser.add_argument("--device", type=device_option, default="cpu", help=summary)


def vulkan_devices() -> list[Device]:
    """The best comes first."""
    listed = run_process([SENNIT, "devices", "--json"]).report()["devices"]
    return [Device(entry["id"], entry["name"]) for entry in listed if entry["id"] != "cpu"]


def open_device(wanted: str) -> Device:
    """For lavapipe, installs it and makes it the only device of the processes that follow."""
    if wanted == "cpu":
        return Device()
    if wanted == "lavapipe" or (wanted == "vulkan" and not vulkan_devices()):
        os.environ.update(driver_variables())
        wanted = "vulkan"
    for device in vulkan_devices():
        if wanted in ("vulkan", device.id):
            return device
    sys.exit(f"There is no device {wanted}: see `sennit devices`.")

"""Lists the commands and structures of vulkan_core.h as X macros, from the registry vk.xml."""

from __future__ import annotations

import sys
from pathlib import Path
from xml.etree.ElementTree import Element, parse

#: By file, the first parameters of the commands that it lists.
COMMANDS = {
    "instance_commands.inc": {"VkInstance", "VkPhysicalDevice"},
    "device_commands.inc": {"VkDevice", "VkQueue", "VkCommandBuffer"},
    "recording_commands.inc": {"VkCommandBuffer"},
}


def is_for_vulkan(element: Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def declared(registry: Element, kind: str) -> list[str]:
    """The names that the core versions and the extensions for all platforms require."""
    parts = [part for part in registry.iterfind("feature") if is_for_vulkan(part)]
    parts += [
        part
        for part in registry.iterfind("extensions/extension")
        if is_for_vulkan(part, "supported") and "platform" not in part.attrib
    ]
    groups = (group for part in parts for group in part.iterfind("require") if is_for_vulkan(group))
    return sorted({item.attrib["name"] for group in groups for item in group.iterfind(kind)})


def list_commands(registry: Element, first_parameters: set[str]) -> list[str]:
    commands = registry.findall("commands/command")
    first = {each.findtext("proto/name"): each.findtext("param/type") for each in commands}
    aliases = {each.get("name"): each.get("alias") for each in commands}
    return [
        name
        for name in declared(registry, "command")
        if first[aliases.get(name, name)] in first_parameters
    ]


def list_structures(registry: Element) -> list[str]:
    types = {
        structure.get("name"): member.get("values")
        for structure in registry.iterfind("types/type[@category='struct']")
        for member in structure.iterfind("member[name='sType'][@values]")
    }
    return [f"{name}, {types[name]}" for name in declared(registry, "type") if name in types]


def main(registry_file: Path, folder: Path) -> None:
    registry = parse(registry_file).getroot()
    lists = {file: list_commands(registry, first) for file, first in COMMANDS.items()}
    for file, entries in {**lists, "structures.inc": list_structures(registry)}.items():
        text = "".join(f"X({entry})\n" for entry in entries)
        # An untouched file makes nothing compile again.
        if not (folder / file).exists() or (folder / file).read_text() != text:
            (folder / file).write_text(text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

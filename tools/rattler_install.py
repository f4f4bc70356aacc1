"""Does the work of `conda create` with py-rattler. Arguments: PREFIX CHANNEL PACKAGE..."""

from __future__ import annotations

import asyncio
import os
import re
import sys

import rattler


def match_spec(package: str) -> str:
    """py-rattler misreads conda's NAME=VERSION=BUILD where the build starts with a wildcard."""
    return re.sub(r"^([\w.-]+)=([\d.]+)=(.+)$", r'\1[version="\2.*", build="\3"]', package)


async def create(prefix: str, channel: str, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        [channel], list(map(match_spec, packages)), virtual_packages=machine
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    # A thread of py-rattler's may still call into Python, which aborts if that is shutting down.
    os._exit(0)

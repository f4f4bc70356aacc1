"""Does the work of `conda create` with py-rattler. Arguments: PREFIX CHANNEL PACKAGE..."""

from __future__ import annotations

import asyncio
import sys

import rattler


async def create(prefix: str, channel: str, packages: list[str]) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], packages, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))

"""Makes an installed binary independent of the toolchain. Arguments: PREFIX BINARY

`cmake --install` runs this in the toolchain's Python. It copies the toolchain's libraries that the
binary needs into PREFIX/lib/sennit, and leaves only relative run paths.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.notices import require_notice_for

TOOLCHAIN = Path(sys.prefix)
#: The toolchain has these too, but a process must have only one of each: the system's.
SYSTEM_LIBRARIES = {"libstdc++.so.6", "libgcc_s.so.1"}


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output([TOOLCHAIN / "bin" / "patchelf", *arguments], text=True)


def private_name(library: str) -> str:
    """The loader takes any library that the process has under the name that is asked for."""
    return library.replace(".so", "-sennit.so", 1)


def relocate(binary: Path, prefix: Path) -> None:
    private = prefix / "lib" / "sennit"
    for library in patchelf("--print-needed", binary).split():
        original = TOOLCHAIN / "lib" / library
        if library in SYSTEM_LIBRARIES or not original.exists():
            continue
        require_notice_for(TOOLCHAIN, original)
        copy = private / private_name(library)
        private.mkdir(parents=True, exist_ok=True)
        # A running program may have mapped the copy of an earlier installation.
        copy.unlink(missing_ok=True)
        shutil.copy(original, copy)
        patchelf("--set-soname", copy.name, copy)
        relocate(copy, prefix)
        patchelf("--replace-needed", library, copy.name, binary)
    folders = (os.path.relpath(folder, binary.parent) for folder in (private, private.parent))
    patchelf("--set-rpath", ":".join(f"$ORIGIN/{folder}" for folder in folders), binary)


if __name__ == "__main__":
    relocate(Path(sys.argv[1], sys.argv[2]), Path(sys.argv[1]))

"""The user's cache folder, which clones share, and how to fill it without leaving half a result."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path
from typing import Callable, Iterable, Iterator

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "sennit"


def digest(parts: Iterable[bytes]) -> str:
    """A short key that changes whenever one of the parts does."""
    hashes = b"".join(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(hashes).hexdigest()[:16]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes from filling `folder`. The lock ends with its process."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process to finish {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def ensure_folder(folder: Path, fill: Callable[[Path], None], recipe: str = "") -> Path:
    """Has `fill` create `folder`, unless it was already completed from the same recipe.

    A conda environment cannot be moved into place, so a marker written last stands for completion.
    """
    marker = folder / ".complete"
    with locked(folder):
        if not (marker.exists() and marker.read_text() == recipe):
            if folder.exists():
                shutil.rmtree(folder)
            fill(folder)
            marker.write_text(recipe)
    return folder

"""Runs commands as a user would, who has neither the toolchain nor the checkout."""

import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

from tools.cache import CACHE, ROOT

TOOLCHAIN = Path(sys.prefix)
#: Arguments: FOLDER... -- COMMAND...
COVER_AND_RUN = """
while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done
shift
exec "$@"
"""


def covered(folders, command):
    """The command in a mount namespace of its own, where the folders are empty."""
    namespace = ["unshare", "--map-root-user", "--mount"]
    return [*namespace, "sh", "-c", COVER_AND_RUN, "sh", *folders, "--", *command]


@functools.cache
def has_namespaces():
    try:
        return subprocess.run(covered([CACHE], ["true"]), check=False).returncode == 0
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def moved_away(folder):
    aside = folder.rename(folder.with_name(f"{folder.name}.moved"))
    try:
        yield
    finally:
        aside.rename(folder)


def check_output(command, folder, variables, stdin=b""):
    result = subprocess.run(
        command, cwd=folder, env=variables, input=stdin, capture_output=True, check=False
    )
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result.stdout


class User:
    """Works in `folder`, which is also the home folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *command, stdin=b"", hidden=(CACHE, ROOT), variables=None):
        """Returns the standard output of a command that must succeed without `hidden`. Where the
        system allows no namespaces, as in many containers, the first folder is moved instead."""
        clean = {"HOME": str(self.folder), "PATH": os.defpath, **(variables or {})}
        if has_namespaces():
            return check_output(covered(hidden, command), self.folder, clean, stdin)
        with moved_away(hidden[0]):
            return check_output(command, self.folder, clean, stdin)

    def install(self, python, *requirements):
        """Makes a virtual environment, and returns its folder of programs. Installing has the cache
        folder and the developer's settings for pip, but nothing of the toolchain is activated."""
        path = [entry for entry in os.get_exec_path() if Path(entry).parent != TOOLCHAIN]
        variables = {
            name: value
            for name, value in {**os.environ, "PATH": os.pathsep.join(path)}.items()
            if not name.startswith(("PYTHON", "SENNIT_"))
        }
        programs = self.folder / "venv" / "bin"
        check_output([python, "-m", "venv", programs.parent], self.folder, variables)
        install = [programs / "pip", "install", "--no-compile", *requirements]
        check_output(install, self.folder, variables)
        return programs

"""The wheel's `sennit` command: becomes the program inside the package.

It is no part of the package, since importing that would load NumPy and the extension for nothing.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "sennit" / "bin" / "sennit", ["sennit", *sys.argv[1:]])

"""Python imports this at its start, where `python -m sennit.ort` has put its folder on the path."""

import sys
from importlib import import_module, util
from importlib.machinery import PathFinder
from pathlib import Path


def _start() -> None:
    # This hides the system's own module of the same name.
    others = [path for path in sys.path if Path(path) != Path(__file__).parent]
    hidden = PathFinder.find_spec(__name__, others)
    if hidden is not None and hidden.loader is not None:
        hidden.loader.exec_module(util.module_from_spec(hidden))
    # A script may start another Python, which lacks Sennit.
    if util.find_spec("sennit") is not None:
        import_module("sennit.ort").install()


_start()

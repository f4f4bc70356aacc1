"""python -m sennit.ort SCRIPT ARGS...

Runs a script, or `-m MODULE`, on Sennit in place of ONNX Runtime. So do the Python processes that
it starts.
"""

import os
import sys
from pathlib import Path


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__, file=sys.stdout if arguments else sys.stderr)
        sys.exit(0 if arguments else 2)
    startup = str(Path(__file__).with_name("_startup"))
    others = [
        path
        for path in os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if path and path != startup
    ]
    os.environ["PYTHONPATH"] = os.pathsep.join([startup, *others])
    os.execv(sys.executable, [sys.executable, *arguments])


main()

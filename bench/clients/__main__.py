"""Checks the Python package with the programs of others, and times it against ONNX Runtime."""

import argparse
import subprocess
import sys

from bench.clients.common import python_variables

CHECKS = {
    "calls": "what a call costs from Python, beyond its cost from C++",
    "interfaces": "the same operators through Python, sennit.ort, C and the command",
    "imports": "sennit beside onnx, onnxruntime and torch, in every order",
    "provider": "Sennit as an execution provider inside ONNX Runtime, from Python and C++",
    "backend": "sennit.backend under ONNX's own runner",
    "yolo": "Ultralytics through sennit.ort, also without ONNX Runtime; and examples/detect",
    "ray_data": "examples/ray on a local Ray",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev clients",
        description=__doc__,
        epilog="\n".join(f"  {name:10}{summary}" for name, summary in CHECKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("checks", nargs="*", choices=CHECKS, metavar="CHECK", help="default: all")
    failed = []
    for name in parser.parse_args().checks or CHECKS:
        print(f"\n{name}: {CHECKS[name]}\n", flush=True)
        command = [sys.executable, "-m", f"bench.clients.{name}"]
        if subprocess.run(command, env=python_variables(), check=False).returncode != 0:
            failed.append(name)
    sys.exit(f"\nFailed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()

"""`./dev fuzz`: runs a fuzzer for each format, then compares random valid graphs with oracles."""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.fuzz.seeds import FOLDER, MOST_BYTES, find_seeds
from tools.build import BUILD, JOBS, build_folder
from tools.environment import Environment
from tools.sanitize import build_sanitized

FORMATS = ["onnx", "shader", "graph", "tosa", "vgf", "saved", "tensor", "image"]
RANDOM_GRAPHS = "random-graphs"
FUZZER = build_folder("address") / "bin" / "fuzzer"
#: Gets the logs, and the files that show a fault.
RESULTS = BUILD / "findings"
LIMITS = ["-timeout=20", "-rss_limit_mb=4096", f"-max_len={MOST_BYTES}"]
VARIABLES = {"SENNIT_CACHE_DIR": "", "SENNIT_MEMORY_LIMIT": "64M"}


@dataclass(frozen=True)
class Campaign:
    toolchain: Environment
    seeds: Path
    minutes: float

    def call(self, name: str, log: Path, *arguments: str | Path, **variables: str) -> bool:
        command = [str(FUZZER), f"--format={name}", f"-artifact_prefix={RESULTS}/{name}-", *LIMITS]
        with log.open("w") as stream:
            ending = subprocess.run(
                [*command, "-print_final_stats=1", "-print_funcs=0", *arguments],
                env={**self.toolchain.variables, **VARIABLES, **variables},
                stdout=stream,
                stderr=stream,
                check=False,
            )
        if ending.returncode != 0:
            print(f"{name}: a finding, see {log}", flush=True)
        return ending.returncode == 0

    def search(self, name: str) -> bool:
        """Mutates files for the given time. Those that reach new code are kept for the next time,
        and are all compiled and run at the end, between guard pages."""
        corpus = FOLDER / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        searched, replayed = RESULTS / f"{name}.log", RESULTS / f"{name}-replay.log"
        duration = f"-max_total_time={round(self.minutes * 60)}"
        if not (
            self.call(name, searched, duration, corpus, self.seeds / name)
            and self.call(name, replayed, "--run-all", "-runs=0", corpus, SENNIT_GUARD_PAGES="1")
        ):
            return False
        ((files, edges),) = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", searched.read_text())
        kept = sum(1 for _ in corpus.iterdir())
        print(f"{name}: no finding in {files} files; {edges} edges, {kept} files kept", flush=True)
        return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    everything = [*FORMATS, RANDOM_GRAPHS]
    parser.add_argument("names", nargs="*", choices=everything, help="default: all")
    parser.add_argument("--minutes", type=float, default=10, help="for each fuzzer; default: 10")
    parser.add_argument("--jobs", type=int, default=JOBS)
    options = parser.parse_args()
    if options.minutes * 60 < 1 or options.jobs < 1:
        parser.error("a fuzzer needs a second and a job at least")
    names = options.names or everything
    campaign = Campaign(build_sanitized("address", "fuzzer"), find_seeds(), options.minutes)
    RESULTS.mkdir(exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        passes = list(pool.map(campaign.search, [name for name in names if name in FORMATS]))
    if RANDOM_GRAPHS in names:
        command = ["python", "-m", "tests.robustness", "graphs", f"--jobs={options.jobs}"]
        ending = subprocess.run(command, env=campaign.toolchain.variables, check=False)
        passes.append(ending.returncode == 0)
    sys.exit(0 if all(passes) else 1)


if __name__ == "__main__":
    main()

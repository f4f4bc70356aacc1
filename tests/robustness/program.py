"""Runs the `sennit` program under a cap on memory and time, and judges how it ended."""

import json
import os
import resource
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.build import BUILD

SENNIT = Path(os.environ.get("SENNIT_BINARY") or BUILD / "bin" / "sennit")
#: Where the files that show a fault are kept.
FINDINGS = BUILD / "robustness"
MEMORY_CAP = 4_000_000_000
#: In CPU time, so that a busy machine fails nothing.
SECONDS_CAP = 20
#: A damaged shader may be valid and endless.
TIME_LIMIT = ("--timeout", "5")
REFUSALS = {2, 3, 4}


@dataclass(frozen=True)
class Ending:
    #: Negative for a signal.
    status: int
    output: str
    message: str
    cpu_seconds: float
    #: Resident. At least what this process had when it started the program.
    peak_bytes: int

    @property
    def verdict(self) -> str:
        if self.status == 0:
            return "ran"
        if self.status not in REFUSALS or "sennit: " not in self.message:
            return "FAULT"
        return "stopped" if "time limit" in self.message else "refused"

    def report(self) -> dict[str, Any]:
        """What a command printed under `--json`."""
        if self.status != 0:
            raise RuntimeError(f"status {self.status}: {self.message}")
        return dict(json.loads(self.output))


@dataclass(frozen=True)
class Case:
    """A file, and what `sennit bench` needs besides to run it."""

    name: str
    content: bytes
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Program:
    #: Holds the files and the kernel cache.
    folder: Path
    jobs: int
    variables: dict[str, str] = field(default_factory=dict)

    def call(self, *arguments: str | Path) -> Ending:
        cache = str(self.folder / "cache")
        variables = {"SENNIT_CACHE_DIR": cache, "SENNIT_THREADS": "1", **self.variables}
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as message:
            command = [SENNIT, *arguments]
            child = subprocess.Popen(command, env=variables, stdout=output, stderr=message)
            # The child is still being loaded, and a limit also counts what it has used before.
            resource.prlimit(child.pid, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            message.seek(0)
            printed, said = (stream.read().decode(errors="replace") for stream in (output, message))
            seconds = usage.ru_utime + usage.ru_stime
            return Ending(child.returncode, printed, said, seconds, usage.ru_maxrss * 1024)

    def run(self, case: Case, *options: str, seconds: float = 0) -> Ending:
        """Compiles the case, and runs it a few times on random inputs."""
        path = self.folder / case.name
        path.write_bytes(case.content)
        ending = self.call("bench", path, f"--seconds={seconds}", "--json", *case.options, *options)
        path.unlink()
        return ending

    def map[Item, Result](
        self, action: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(action, items))

    def survives(self, title: str, cases: Iterable[Case]) -> bool:
        """Whether each case ends in a result or in a clear error."""
        endings = self.map(self.attempt, cases)
        counts = Counter(ending.verdict for ending in endings)
        slowest = max(ending.cpu_seconds for ending in endings)
        print(
            f"{title:14} {len(endings)} files: {counts['ran']} ran, {counts['refused']} refused, "
            f"{counts['stopped']} stopped at the time limit, {counts['FAULT']} faults; "
            f"the slowest took {slowest:.1f} s",
            flush=True,
        )
        return counts["FAULT"] == 0

    def attempt(self, case: Case) -> Ending:
        """Runs the case with a time limit, and keeps it if it shows a fault."""
        ending = self.run(case, *TIME_LIMIT)
        if ending.verdict == "FAULT":
            keep_finding(case, f"status {ending.status}: {ending.message}")
        elif ending.verdict == "stopped":
            print(f"  {case.name} was stopped after {ending.cpu_seconds:.1f} s", flush=True)
        return ending


def keep_finding(case: Case, problem: str) -> None:
    FINDINGS.mkdir(parents=True, exist_ok=True)
    (FINDINGS / case.name).write_bytes(case.content)
    print(f"  {FINDINGS / case.name}", *case.options, f"\n    {problem.strip()[:300]}", flush=True)

"""Measuring a command or a call, and the row of the speed table that results."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MSIMG = Path(sys.executable).with_name("msimg")

# A child's peak memory starts from that of the process that forked it, so a small process does the forking.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float | None = None  # of the largest process

    def per(self, count: float) -> "Cost":
        return Cost(self.wall_s / count, self.cpu_s / count, self.peak_mb)

    def beyond(self, start_up: "Cost") -> "Cost":
        return Cost(self.wall_s - start_up.wall_s, self.cpu_s - start_up.cpu_s, self.peak_mb)


@dataclass(frozen=True)
class Row:
    job: str
    input: str
    ours: Cost
    rival: str = ""
    theirs: Cost | None = None
    goal: float | None = None  # how many times as fast as the rival
    clock: str = "wall_s"  # or "cpu_s"
    remark: str = ""


def command(*arguments: object, threads: int | None = None) -> Cost:
    """Run a program to its end. With `threads`, it and its libraries keep to that many."""
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MSIMG_JOBS")
    environment = os.environ | (dict.fromkeys(limits, str(threads)) if threads else {})
    with tempfile.NamedTemporaryFile("r") as figures:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, arguments)]
        ended = subprocess.run(launch, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if ended.returncode:
            raise RuntimeError(f"{arguments} failed: {ended.stderr.decode(errors='replace')[-2000:]}")
        return Cost(*map(float, figures.read().split()))


def msimg(*arguments: object, threads: int | None = None) -> Cost:
    return command(MSIMG, *arguments, threads=threads)


def script(path: Path, *arguments: object, threads: int | None = None) -> Cost:
    return command(sys.executable, path, *arguments, threads=threads)


def call(function: Callable[[], object]) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def best(measure: Callable[[], Cost], times: int = 3) -> Cost:
    """The quickest of several tries, which is the one least disturbed by other work."""
    return min((measure() for _ in range(times)), key=lambda cost: cost.wall_s)

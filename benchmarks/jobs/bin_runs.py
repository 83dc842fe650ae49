"""`bin` on full-size zlib mzML runs, and on one file of 2 GB. The data is simulated."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import deflate
import pybase64

from msimg_cli.simulation.cohort import FULL_SIZE, simulate_run
from msimg_cli.simulation.mzml import write_mzml
from raw_files import Task, linked
from timing import Cost, Row, best, call

AXIS = 70, 1050, 98_000
GOALS = {"pymzdata": 1.4, "pyopenms": 3, "pymzml": 3}
FURTHER_RUNS = 4
COHORT_RUNS = 24


def inflating(path: Path) -> Cost:
    """What no reader can avoid: libdeflate on the file's arrays."""
    texts = re.findall(rb"<binary>([^<]+)", path.read_bytes())
    arrays = list(map(pybase64.b64decode, texts))
    return best(lambda: call(lambda: [len(deflate.zlib_decompress(array, 1 << 17)) for array in arrays]))


def per_core(path: Path, size: str, libraries: list[str]) -> Iterator[Row]:
    one, more = (Task(linked(count, path), "runs", *AXIS) for count in (1, 1 + FURTHER_RUNS))

    def first_and_further(measure: Callable[[Task], Cost]) -> tuple[Cost, Cost]:
        first, longer = (best(partial(measure, task), 2) for task in (one, more))
        return first, longer.beyond(first).per(FURTHER_RUNS)

    start, ours = first_and_further(partial(Task.ours, threads=1))
    bound = f"zlib alone takes {inflating(path).cpu_s:.2g} CPU s"
    for library in libraries:
        their_start, theirs = first_and_further(partial(Task.theirs, library=library, threads=1))
        more.check_equal()
        remark = f"{bound}; the first run, with start-up: {start.cpu_s:.2g} against {their_start.cpu_s:.2g}"
        each = f"each further run of {size}"
        yield Row("`bin`, per core", each, ours, library, theirs, GOALS[library], "cpu_s", remark)


def cohort(path: Path, size: str) -> Row:
    task = Task(linked(COHORT_RUNS, path), "runs", *AXIS)
    ours, theirs = task.ours(), task.theirs("pymzdata")
    task.check_equal()
    task.remove_results()
    return Row("`bin`, all cores", f"{COHORT_RUNS} runs of {size}", ours, "pymzdata", theirs, 2)


def write_long_run(source: Path, target: Path, repeats: int) -> None:
    """The scans of `source` over and over, each round later than the last."""
    head, scans, tail = re.split(r"(?s)(<spectrum .*</spectrum>\n)", source.read_text("utf-8"))
    parts = re.split(r'(?<=scan start time" value=")([\d.]+)', scans)
    times, n_scans = list(map(float, parts[1::2])), FULL_SIZE.n_scans
    with target.open("w", encoding="utf-8") as file:
        file.write(head.replace(f'count="{n_scans}"', f'count="{n_scans * repeats}"'))
        for repeat in range(repeats):
            parts[1::2] = [f"{time + repeat * times[-1]:.4f}" for time in times]
            file.writelines(parts)
        file.write(tail)


def long_runs(source: Path) -> Iterator[Row]:
    path = source.with_name("long") / "run.mzML"
    path.parent.mkdir()
    for gigabytes in (0.5, 2):
        write_long_run(source, path, round(gigabytes * 1e9 / source.stat().st_size))
        task, size = Task(path.parent, "runs", *AXIS), path.stat().st_size / 1e9
        for mode in ("runs", "spectra") if gigabytes == 2 else ("runs",):
            ours = replace(task, mode=mode).ours()
            remark = f"{ours.cpu_s / size:.2g} CPU s a GB; the result is {task.result_mb():,.1f} MB"
            yield Row(f"`bin --as {mode}`, one file", f"{size:.1f} GB of mzML", ours, remark=remark)


def run(folder: Path, large: bool) -> Iterator[Row]:
    path, scans = folder / "run.mzML", simulate_run(FULL_SIZE, 0)
    write_mzml(path, scans)
    size = f"{len(scans.mz) / 1e6:.1f} M points in {path.stat().st_size / 1e6:.0f} MB"
    if large:
        yield from per_core(path, size, ["pyopenms", "pymzml"])
        yield cohort(path, size)
        yield from long_runs(path)
    else:
        yield from per_core(path, size, ["pymzdata"])

"""`bin` on full-size zlib mzML runs, and on one file of 2 GB. The data is simulated."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msimg_cli.simulation.cohort import FULL_SIZE, simulate_run
from msimg_cli.simulation.mzml import write_mzml
from raw_files import Task, linked
from timing import Row

AXIS = 70, 1050, 98_000
GOALS = {"pymzdata": 1.4, "pyopenms": 3, "pymzml": 3}
FURTHER_RUNS = 5
COHORT_RUNS = 32


def per_core(path: Path, size: str) -> Iterator[Row]:
    one, more = (Task(linked(count, path), "runs", *AXIS) for count in (1, 1 + FURTHER_RUNS))
    one.ours(threads=1)  # the first command also fills the system's caches
    start = one.ours(threads=1)
    ours = more.ours(threads=1).beyond(start).per(FURTHER_RUNS)
    for library, goal in GOALS.items():
        their_start = one.theirs(library, threads=1)
        theirs = more.theirs(library, threads=1).beyond(their_start).per(FURTHER_RUNS)
        more.check_equal()
        remark = f"the first run, with start-up: {start.cpu_s:.2g} against {their_start.cpu_s:.2g} CPU s"
        yield Row(
            "`bin`, per core", f"each further run of {size}", ours, library, theirs, goal, "cpu_s", remark
        )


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
        yield cohort(path, size)
        yield from long_runs(path)
    else:
        yield from per_core(path, size)

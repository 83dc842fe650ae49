"""A whole study of 20 full-size runs: `bin`, `train` with its report, and `explain`. It is simulated."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msimg_cli.simulation.cohort import FULL_SIZE, write_cohort
from timing import Cost, Row, msimg, script

N_RUNS = 20
RIVAL = Path(__file__).parents[1] / "rivals/feature_finding.py"
THRESHOLDS = {10: "its default noise threshold", 1000: "a noise threshold of 1,000"}


def run(folder: Path, large: bool) -> Iterator[Row]:
    """The rival works on each run by itself, so it is timed on one and multiplied."""
    if not large:
        return
    sheet = write_cohort(folder / "raw", replace(FULL_SIZE, n_runs=N_RUNS, scan_rate_spread=0.01))
    runs, model = folder / "runs", folder / "model"
    parts = {
        "bin": msimg("bin", sheet, "-o", runs, threads=1),
        "train": msimg("train", runs, "-o", model, threads=1),
        "explain": msimg("explain", model, runs, "-o", folder / "markers.csv", threads=1),
    }
    costs = parts.values()
    ours = Cost(sum(c.wall_s for c in costs), sum(c.cpu_s for c in costs), max(c.peak_mb for c in costs))
    remark = ", ".join(f"`{name}` {cost.cpu_s:.0f}" for name, cost in parts.items())
    for threshold, words in THRESHOLDS.items():
        theirs = script(RIVAL, next(sheet.parent.glob("*.mzML")), threshold, threads=1).per(1 / N_RUNS)
        rival, goal = f"pyOpenMS's feature finding, with {words}", 30 if threshold == 10 else None
        yield Row("A whole study", f"{N_RUNS} full-size runs", ours, rival, theirs, goal, "cpu_s", remark)

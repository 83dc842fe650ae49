"""select-patches against dense code, DAPS on a large cohort's candidates, and raw file to tensor."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import timing
from msimg_cli.patches.places import daps
from msimg_cli.simulation.cohort import FULL_SIZE, Cohort, write_cohort
from timing import Cost, Row

RIVAL = Path(__file__).parents[1] / "rivals/candidates_dense.py"


def _daps_row() -> Row:
    """Each of 1,159 runs finds most of the same dense regions, a little displaced, and some of its own."""
    rng, shape = np.random.default_rng(0), (2000, 98_000)
    regions = rng.integers(shape, size=(600, 2))
    shared = regions[rng.integers(600, size=240_000)] + rng.normal(0, 25, (240_000, 2)).astype(np.int64)
    pooled = np.concatenate([shared, rng.integers(shape, size=(60_000, 2))])
    daps(pooled[:10], 224, 1)
    return Row(
        "DAPS",
        "300,000 simulated candidates",
        timing.best(lambda: timing.call(lambda: daps(pooled, 224, 10))),
    )


def run(folder: Path, large: bool) -> Iterator[Row]:
    cohort = replace(FULL_SIZE, n_runs=16) if large else Cohort(n_runs=40)
    sheet, runs, patches = write_cohort(folder / "raw", cohort), folder / "runs", folder / "patches.json"
    name, count = f"{cohort.n_runs} {'full-size' if large else 'small'} runs", cohort.n_runs

    def each_run(*arguments: object) -> Cost:
        return timing.best(lambda: timing.msimg(*arguments, "--force", threads=1), 2).per(count)

    binning = each_run("bin", sheet, "-o", runs)
    selecting = each_run("select-patches", runs, "-o", patches, "--test-fraction", 0)
    cutting = each_run("build-tensors", runs, "--patches", patches, "-o", folder / "tensors")
    dense = timing.script(RIVAL, runs, threads=1)
    remark = (
        f"per run and core, start-up included; the rival only finds candidates, in {dense.peak_mb:,.0f} MB"
    )
    yield Row("`select-patches`", name, selecting, "dense SciPy", dense, 40 if large else None, remark=remark)
    steps = binning, selecting, cutting
    whole = Cost(sum(s.wall_s for s in steps), sum(s.cpu_s for s in steps), max(s.peak_mb for s in steps))
    shares = " + ".join(f"{step.wall_s:.2f}" for step in steps)
    yield Row(
        "Raw file to tensor", name, whole, remark=f"per run and core: the three commands take {shares} s"
    )
    if large:
        yield _daps_row()

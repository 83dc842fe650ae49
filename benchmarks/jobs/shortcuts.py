"""Whole commands with and without the shortcuts of training, on one core. The data is simulated.

A shortcut stays only while it makes a command 1.3 times as fast.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from timing import Row, msimg, script

RIVALS, GOAL = Path(__file__).parents[1] / "rivals", 1.3


def dataset(folder: Path, n_spectra: int, n_points: int) -> tuple[Path, str]:
    study = SpectraSet(n_spectra, n_points=n_points, n_peaks=n_points // 25, fold_change=2, replicates=2)
    path = folder / f"{n_spectra}-{n_points}"
    msimg("bin", write_spectra_table(path.with_suffix(".csv"), study), "-o", path)
    return path, f"{n_spectra:,} spectra × {n_points:,}"


def tuning(model: str, data: Path, size: str) -> Row:
    ours, theirs = (data.with_name(f"{model}-{side}") for side in ("ours", "theirs"))
    options = "--model", model, "--tune", "--folds", 2
    own = msimg("baseline", data, "-o", ours, *options, threads=1)
    plain = script(RIVALS / "grid_search.py", data, "-o", theirs, *options, threads=1)
    chosen = [
        json.loads((side / "config.json").read_bytes())["members"][0]["classifier"] for side in (ours, theirs)
    ]
    assert chosen[1].items() <= chosen[0].items(), chosen
    return Row(
        f"`baseline --tune`, {model}", size, own, "with GridSearchCV", plain, GOAL, "cpu_s", "the same choice"
    )


def network(data: Path, size: str, options: str, shortcut: str) -> Row:
    arguments = "train", data, "-o", data.with_name("network"), "--force", "--device", "cpu", *options.split()
    own = msimg(*arguments, threads=1)
    plain = script(RIVALS / "without_shortcut.py", shortcut, *arguments, threads=1)
    return Row(f"`train {options}`", size, own, f"without {shortcut.replace('-', ' ')}", plain, GOAL, "cpu_s")


def network_rows(folder: Path) -> Iterator[Row]:
    yield network(*dataset(folder, 120, 15_000), "--backbone lecun --folds 2", "fused-layers")
    msimg("bin", write_cohort(folder / "raw", Cohort(n_runs=24)), "-o", folder / "runs")
    yield network(folder / "runs", "24 small runs", "--backbone patchnet --folds 2", "fixed-layers")


def run(folder: Path, large: bool) -> Iterator[Row]:
    """Small commands are all start-up, so there is one size."""
    if large:
        yield from network_rows(folder)
        spectra = dataset(folder, 300, 6000)
        for model in ("svm", "lda", "logistic", "plsda"):
            yield tuning(model, *spectra)
        yield tuning("rf", *dataset(folder, 48, 200))

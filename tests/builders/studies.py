"""Simulated studies with planted markers, binned once for all the tests that only read them."""

import csv
import json

import numpy as np

from builders.datasets import spectra_dataset
from builders.models import run_quietly
from msimg_cli.simulation.cohort import Cohort, write_cohort

COHORT = Cohort(n_runs=20, n_scans=120, mz_max=160, n_compounds=40, noise_points=20, n_markers=4)
PATCHES = "--patches", 16, "--patch-size", 48, "--window", 24


def runs_study(tmp_path_factory):
    """A folder with `COHORT` in `raw`, binned as `runs`, and cut as `tensors`, none set aside."""
    folder = tmp_path_factory.getbasetemp() / "runs-study"
    if not folder.exists():
        run_quietly("bin", write_cohort(folder / "raw", COHORT), "-o", folder / "runs")
        places = folder / "patches.json"
        run_quietly("select-patches", folder / "runs", "-o", places, *PATCHES, "--test-fraction", 0)
        run_quietly("build-tensors", folder / "runs", "--patches", places, "-o", folder / "tensors")
    return folder


def peak_table(folder, labels, gain=4, seed=0, **columns):
    """40 independent peaks, 1 Da wide from m/z 100. The n-th class has `gain` times as much of the n-th."""
    targets = np.unique(labels, return_inverse=True)[1]
    matrix = np.random.default_rng(seed).lognormal(0, 0.2, (len(labels), 40))
    matrix[np.arange(len(labels)), targets] *= gain
    matrix *= np.random.default_rng(1).lognormal(5, 0.5, 40)
    return spectra_dataset(folder, matrix, labels, **columns)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))

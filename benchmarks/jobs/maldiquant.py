"""The five-step chain, from spectra in memory to the table of peaks. The spectra are simulated."""

from collections.abc import Iterator
from pathlib import Path
from shutil import which

import numpy as np

from msimg_cli import open_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_registry.representations.maldiquant import MaldiQuant
from timing import Cost, Row, call, command, msimg

RIVAL = Path(__file__).parents[1] / "rivals" / "maldiquant.R"
JOB = "`--preprocess maldiquant`"


def _dataset(folder: Path, study: SpectraSet):
    msimg("bin", write_spectra_table(folder / "table.csv", study), "-o", folder / "dataset")
    return open_dataset(folder / "dataset")


def _peak_table(dataset) -> np.ndarray:
    chain = MaldiQuant.fit(dataset, RepresentationOptions())
    return np.array([chain.heights(dataset.load(index)) for index in range(len(dataset))])


def _agreement(ours: np.ndarray, theirs: np.ndarray) -> str:
    """A rare spectrum is warped otherwise (see docs/baselines.md), which can move a border of a column."""
    np.testing.assert_allclose(ours.sum(axis=1), theirs.sum(axis=1), rtol=1e-9)
    if ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-9, atol=0):
        return "the same table of peaks"
    return f"the same peaks, in {ours.shape[1]:,} columns against {theirs.shape[1]:,}"


def run(folder: Path, large: bool) -> Iterator[Row]:
    study = SpectraSet(1000 if large else 100, n_points=20_000, mz_max=20_000, n_peaks=150)
    dataset, tables = _dataset(folder, study), []
    _peak_table(_dataset(folder / "warm-up", SpectraSet(4)))  # neither side's start-up is counted
    ours = call(lambda: tables.append(_peak_table(dataset)))
    size = f"{study.n_spectra:,} spectra × {study.n_points:,}"
    if not which("Rscript"):
        yield Row(JOB, size, ours, clock="cpu_s", remark="the rival needs R with MALDIquant")
        return
    np.vstack([dataset.binning.mz_centers, *dataset]).tofile(folder / "spectra.bin")
    command("Rscript", RIVAL, folder / "spectra.bin", study.n_points, folder / "result.bin", threads=1)
    result = np.fromfile(folder / "result.bin")
    remark = _agreement(tables[0], result[2:].reshape(len(dataset), -1))
    yield Row(JOB, size, ours, "MALDIquant", Cost(*result[:2]), 2, "cpu_s", remark)

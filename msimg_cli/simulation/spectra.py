"""Simulated profile spectra: peaks on a falling baseline, with noise, mass drift and markers."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from msimg_cli.system.csv_files import write_csv


@dataclass(frozen=True)
class SpectraSet:
    """`seed` fixes the peaks. The same settings with a later `first` give new spectra of that study."""

    n_spectra: int = 60
    n_classes: int = 3
    n_points: int = 1000
    mz_min: float = 2000.0
    mz_max: float = 6000.0
    n_peaks: int = 40
    n_markers: int = 6  # the first peaks; each is raised in one class, the classes taking turns
    fold_change: float = 3.0
    variation: float = 0.25  # the spread of a peak's log height between subjects
    replicates: int = 1  # spectra of each subject
    seed: int = 0
    first: int = 0

    @property
    def mz(self) -> np.ndarray:
        return np.linspace(self.mz_min, self.mz_max, self.n_points).round(4)

    @property
    def peak_mz(self) -> np.ndarray:
        places = np.random.default_rng([self.seed, 0]).uniform(0.03, 0.97, self.n_peaks)
        return self.mz_min + places * (self.mz_max - self.mz_min)


def simulate_spectrum(study: SpectraSet, number: int) -> np.ndarray:
    subject = number // study.replicates
    heights = np.random.default_rng([study.seed, 1]).lognormal(np.log(800), 0.6, study.n_peaks)
    heights *= np.random.default_rng([study.seed, 2, subject]).lognormal(0, study.variation, study.n_peaks)
    raised = np.arange(study.n_markers) % study.n_classes == subject % study.n_classes
    heights[: study.n_markers][raised] *= study.fold_change

    rng, mz = np.random.default_rng([study.seed, 3, number]), study.mz
    step = mz[1] - mz[0]
    apex = (study.peak_mz - mz[0]) / step + rng.normal(0, 0.3)
    points = np.clip(np.rint(apex)[:, None] + np.arange(-10, 11), 0, len(mz) - 1).astype(np.int64)
    peaks = heights[:, None] * np.exp(-0.5 * ((points - apex[:, None]) / 2) ** 2)
    baseline = 20 + rng.uniform(100, 300) * np.exp(-3 * np.linspace(0, 1, len(mz)))
    counts = np.bincount(points.ravel(), peaks.ravel(), len(mz)) + baseline
    return rng.poisson(counts * rng.lognormal(0, 0.2))


def write_spectra_table(path: Path, study: SpectraSet) -> Path:
    """Write a wide table, with a group for each subject."""

    def row(number: int) -> list[object]:
        subject = number // study.replicates
        names = [f"simulated-{study.seed}-{number + 1:05}", f"class-{subject % study.n_classes + 1:02}"]
        group = f"subject-{study.seed * 10**6 + subject + 1:05}"  # another seed has other subjects
        return [*names, group, *simulate_spectrum(study, number).tolist()]

    path.parent.mkdir(parents=True, exist_ok=True)
    numbers = range(study.first, study.first + study.n_spectra)
    write_csv(path, chain([["sample", "label", "group", *study.mz.tolist()]], map(row, numbers)))
    return path

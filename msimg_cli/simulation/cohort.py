"""A simulated LC-MS cohort: eluting compounds with isotopes, background ions, noise, drift and markers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from msimg_cli.readers.scans import POSITIVE, Header, Scans
from msimg_cli.simulation.mzml import write_mzml
from msimg_cli.system.csv_files import write_csv
from msimg_cli.system.parallel import spread

_ISOTOPE_STEP_DA = 1.003355
_DETECTION_LIMIT = 300.0
_ADDUCT_STEPS_DA = 21.981945, 37.955882  # from [M+H]+ to [M+Na]+ and [M+K]+
_FIRST_DAY = datetime(2024, 3, 4, 8)
_RUNS_A_DAY = 10


@dataclass(frozen=True)
class Cohort:
    """`seed` fixes the chemistry. The same settings with a later `first_run` give new runs of that study."""

    n_runs: int = 24
    n_classes: int = 2
    n_scans: int = 240
    scan_period_s: float = 1.0
    mz_min: float = 100.0
    mz_max: float = 300.0
    n_compounds: int = 150
    noise_points: int = 60  # in each scan
    n_markers: int = 6  # each is raised in one class, the classes taking turns
    fold_change: float = 5.0
    faint: bool = False  # markers are among the weakest compounds, not the strongest
    marker_adducts: bool = False  # each marker also shows with sodium and with potassium
    mass_error_ppm: float = 3.0  # the scatter from scan to scan
    variation: float = 0.25  # the spread of a compound's log amount between subjects
    drift_s: float = 2.0
    scan_rate_spread: float = 0.0  # each run's period is off by up to this share
    replicates: int = 1  # runs of each subject
    confounded: bool = False  # each class is acquired on days of its own
    batch_effect: float = 0.0  # the spread of a compound's log response between days, which are then batches
    seed: int = 0
    first_run: int = 0

    @property
    def classes(self) -> list[str]:
        if self.n_classes == 2:
            return ["control", "case"]
        return [f"class-{number + 1:02}" for number in range(self.n_classes)]

    def subject_of(self, run: int) -> int:
        return run // self.replicates

    def class_of(self, run: int) -> int:
        return self.subject_of(run) % self.n_classes

    def acquired_at(self, run: int) -> datetime:
        """Unless confounded, the order of injection is random within each day."""
        day, slot = divmod(run, _RUNS_A_DAY)
        slot = int(np.random.default_rng([self.seed, 3, day]).permutation(_RUNS_A_DAY)[slot])
        if self.confounded:
            day = self.class_of(run) * (1 + (self.first_run + self.n_runs) // _RUNS_A_DAY) + day
        return _FIRST_DAY + timedelta(days=day, hours=slot)


# 2,000 scans, 98,000 bins of 0.01 Da and about 7 million points in 70 MB of mzML.
FULL_SIZE = Cohort(
    n_runs=4, n_scans=2000, scan_period_s=0.5, mz_min=70, mz_max=1050, n_compounds=30_000, noise_points=2100
)


@dataclass(frozen=True)
class Compounds:
    """The first `Cohort.n_markers` are the markers."""

    mz: np.ndarray
    rt_seconds: np.ndarray
    width_s: np.ndarray
    height: np.ndarray


def _plausible_mz(cohort: Cohort, rng: np.random.Generator, count: int, scatter_da: float) -> np.ndarray:
    """Organic ions lie just above whole masses, the more so the heavier they are."""
    nominal = np.floor(rng.uniform(cohort.mz_min, cohort.mz_max, count))
    return nominal * 1.0005 + rng.normal(0.03, scatter_da, count)


def compounds_of(cohort: Cohort) -> Compounds:
    rng = np.random.default_rng([cohort.seed, 0])
    count, markers = cohort.n_compounds, slice(cohort.n_markers)
    mz = _plausible_mz(cohort, rng, count, 0.04)
    mz[markers] = np.clip(mz[markers], cohort.mz_min + 0.2, cohort.mz_max - 2.8 - 38 * cohort.marker_adducts)
    elution = rng.uniform(0.02, 0.98, count)
    elution[markers] = 0.15 + 0.7 * elution[markers]
    width_s, height = rng.uniform(2, 4, count), rng.lognormal(np.log(2e4), 1.3, count)
    if cohort.faint:
        height[markers] = rng.uniform(4, 8, cohort.n_markers) * _DETECTION_LIMIT
    else:
        height[markers], width_s[markers] = rng.uniform(0.8e5, 1.6e5, cohort.n_markers), 5
    return Compounds(mz, elution * cohort.n_scans * cohort.scan_period_s, width_s, height)


def _amounts(cohort: Cohort, run: int) -> np.ndarray:
    subject = np.random.default_rng([cohort.seed, 1, cohort.subject_of(run)])
    amounts = subject.lognormal(0, cohort.variation, cohort.n_compounds)
    raised = np.arange(cohort.n_markers) % cohort.n_classes == cohort.class_of(run)
    amounts[: cohort.n_markers][raised] *= cohort.fold_change
    day = np.random.default_rng([cohort.seed, 5, run // _RUNS_A_DAY])
    return amounts * day.lognormal(0, cohort.batch_effect, cohort.n_compounds)


def _eluting_points(
    cohort: Cohort, run: int, times: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scan, m/z and intensity of each compound's first three isotopes, in a peak with a tail."""
    compounds = compounds_of(cohort)
    shift, bend = rng.normal(0, cohort.drift_s, 2)
    apex = compounds.rt_seconds + shift + bend / 2 * np.sin(np.pi * compounds.rt_seconds / times[-1])
    height = compounds.height * _amounts(cohort, run) * rng.lognormal(0, 0.05, len(apex))
    first, stop = np.searchsorted(times, [apex - 4 * compounds.width_s, apex + 6 * compounds.width_s])
    compound = np.repeat(np.arange(len(apex)), stop - first)
    scan = np.arange(len(compound)) + np.repeat(stop - np.cumsum(stop - first), stop - first)
    distance = (times[scan] - apex[compound]) / compounds.width_s[compound]
    profile = height[compound] * np.exp(-0.5 * np.where(distance > 0, distance / 1.4, distance) ** 2)
    mz = compounds.mz[compound]
    if cohort.marker_adducts:
        own = compound < cohort.n_markers
        scan = np.concatenate([scan, scan[own], scan[own]])
        mz = np.concatenate([mz, *(mz[own] + step for step in _ADDUCT_STEPS_DA)])
        profile = np.concatenate([profile, profile[own] / 2, profile[own] / 4])
    heavy = 0.0107 * mz / 16  # carbon-13 atoms in a molecule
    return (
        np.tile(scan, 3),
        np.concatenate([mz + isotope * _ISOTOPE_STEP_DA for isotope in range(3)]),
        np.concatenate([profile, profile * heavy, profile * heavy**2 / 2]),
    )


def simulate_run(cohort: Cohort, run: int) -> Scans:
    rng = np.random.default_rng([cohort.seed, 2, run])
    period = cohort.scan_period_s * (1 + rng.uniform(-1, 1) * cohort.scan_rate_spread)
    times = period * (1 + np.arange(round(cohort.n_scans * cohort.scan_period_s / period)))
    every_scan = np.arange(len(times))
    scan, mz, intensity = _eluting_points(cohort, run, times, rng)

    n_background, n_noise = 1 + cohort.n_compounds // 200, cohort.noise_points * len(times)
    background_mz = _plausible_mz(cohort, np.random.default_rng([cohort.seed, 4]), n_background, 0.1)
    scan = np.concatenate([scan, every_scan.repeat(n_background), every_scan.repeat(cohort.noise_points)])
    mz = np.concatenate([mz, np.tile(background_mz, len(times)), _plausible_mz(cohort, rng, n_noise, 0.2)])
    intensity = np.concatenate(
        [
            intensity * rng.lognormal(0, 0.15),  # the amount injected
            np.full(n_background * len(times), 3 * _DETECTION_LIMIT),
            _DETECTION_LIMIT * (1 + rng.exponential(0.5, n_noise)),
        ]
    )
    intensity *= rng.lognormal(0, 0.08, len(intensity))
    mz = (
        (mz * (1 + rng.normal(0, cohort.mass_error_ppm * 1e-6, len(mz))))
        .astype(np.float32)
        .astype(np.float64)
    )

    seen = np.flatnonzero((intensity > _DETECTION_LIMIT) & (mz >= cohort.mz_min) & (mz < cohort.mz_max))
    order = seen[np.argsort(scan[seen] * cohort.mz_max + mz[seen])]
    return Scans(
        mz[order],
        intensity[order].astype(np.float32),
        np.searchsorted(scan[order], np.arange(len(times) + 1)),
        times,
        np.full(len(times), POSITIVE, np.int8),
        Header(f"{cohort.acquired_at(run).isoformat()}Z", "simulated", profile=False),
    )


def _write_run(folder: Path, cohort: Cohort, run: int) -> list[str]:
    name = f"simulated-{run + 1:04}.mzML"
    write_mzml(folder / name, simulate_run(cohort, run))
    row = [name, cohort.classes[cohort.class_of(run)], f"subject-{cohort.subject_of(run) + 1:04}"]
    return [*row, f"day-{run // _RUNS_A_DAY + 1}"] if cohort.batch_effect else row


def write_cohort(folder: Path, cohort: Cohort) -> Path:
    """Write the runs as mzML, their markers as markers.csv, and return their sample sheet."""
    folder.mkdir(parents=True, exist_ok=True)
    runs = range(cohort.first_run, cohort.first_run + cohort.n_runs)
    rows = list(spread(partial(_write_run, folder, cohort), runs, "threads", "simulating"))
    compounds = compounds_of(cohort)
    markers = [
        [f"{compounds.mz[i]:.4f}", f"{compounds.rt_seconds[i]:.1f}", cohort.classes[i % cohort.n_classes]]
        for i in range(cohort.n_markers)
    ]
    write_csv(folder / "markers.csv", [["mz", "rt_s", "higher_in"], *markers])
    write_csv(folder / "samples.csv", [["file", "label", "group", "batch"][: len(rows[0])], *rows])
    return folder / "samples.csv"

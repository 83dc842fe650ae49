"""Moving a spectrum or run whose m/z axis has drifted back onto the peaks of the training samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.run import Run
from msimg_cli.plugins import State
from msimg_cli.steps.spectra.peak_detection import above_baseline, local_maxima
from msimg_cli.steps.step import Step

if TYPE_CHECKING:
    from msimg_cli.datasets.dataset import Dataset
    from msimg_cli.datasets.study import Block

MOST_CORRECTED_PPM, _MOST_SOUGHT_PPM = 3000, 6000
_COARSEST_BIN_PPM = 2000  # in wider bins a drift cannot be told from a neighbouring peak
_MOST_STEPS = 200  # to either side
_PEAKS, _LEAST_PEAKS = 128, 5
_RUN_CELLS = 200_000  # so many of a run's cells show where its peaks lie


def mz_profile(sample: Run | np.ndarray) -> np.ndarray:
    """The intensity in each bin of m/z: a spectrum itself, or a run summed over time."""
    if not isinstance(sample, Run):
        return sample
    step = 1 + len(sample.values) // _RUN_CELLS
    return np.bincount(sample.columns[::step], sample.values[::step], sample.n_bins).astype(np.float32)


def _roots(intensities: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(intensities, 0))


@dataclass(frozen=True)
class Recalibration(Step):
    """Finds the one factor on m/z that puts the most intensity under the reference peaks.

    A sample is moved only if it is further off than training samples were, so those pass unchanged.
    """

    binning: Binning
    peak_mz: np.ndarray  # of the mean training sample
    peak_heights: np.ndarray
    step_ppm: float  # between the shifts that are tried
    tolerance_ppm: float = 0.0
    least_contrast: float = 0.0  # below this, no shift fits: the sample has other peaks

    @classmethod
    def fit(cls, training: Dataset) -> Recalibration:
        """It holds a profile of each sample in memory, so give it a few hundred at most."""
        from msimg_cli.steps.memo import each_once

        profiles = each_once(training, mz_profile) if training.kind == "runs" else training
        return cls.of_profiles(list(profiles), training.binning)

    @classmethod
    def of_profiles(cls, profiles: Sequence[np.ndarray], binning: Binning) -> Recalibration:
        """From the `mz_profile` of some training samples."""
        mz, reach = binning.mz_centers, max(2, 1 << (binning.n_bins // 8000).bit_length())
        mean = sum(roots / (roots.mean() or 1) for roots in map(_roots, profiles)) / len(profiles)
        heights = above_baseline(np.atleast_2d(mean), 16 * reach)[0]
        peaks = local_maxima(heights, reach, 0)
        peaks = peaks[np.argsort(-heights[peaks])[:_PEAKS]]
        is_usable = len(peaks) >= _LEAST_PEAKS and mz[0] > 0
        bin_ppm = (
            1e6 * float(np.median(np.diff(binning.mz_edges)[peaks] / mz[peaks])) if is_usable else np.inf
        )
        if bin_ppm > _COARSEST_BIN_PPM:
            return cls(binning, mz[:0], mz[:0], _MOST_SOUGHT_PPM, _MOST_SOUGHT_PPM)
        unlimited = cls(binning, mz[peaks], heights[peaks], max(bin_ppm / 2, _MOST_SOUGHT_PPM / _MOST_STEPS))
        shifts, contrasts = unlimited._best_fits(profiles)
        tolerance = max(1.25 * float(np.quantile(np.abs(shifts), 0.95)), bin_ppm / 2, unlimited.step_ppm)
        return replace(unlimited, tolerance_ppm=tolerance, least_contrast=float(np.median(contrasts)) / 3)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Recalibration:
        return cls(binning, state.arrays["peak_mz"], state.arrays["peak_heights"], **state.settings)

    def state(self) -> State:
        settings = {name: getattr(self, name) for name in ("step_ppm", "tolerance_ppm", "least_contrast")}
        return State(settings, {"peak_mz": self.peak_mz, "peak_heights": self.peak_heights})

    @cached_property
    def _columns(self) -> np.ndarray:
        """(shifts, peaks): the bin in which each reference peak would lie."""
        reach = max(1, int(_MOST_SOUGHT_PPM / self.step_ppm))
        factors = 1 + np.arange(-reach, reach + 1) * self.step_ppm * 1e-6
        return np.searchsorted(self.binning.mz_edges[1:-1], np.outer(factors, self.peak_mz), "right")

    def _best_fits(self, profiles: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For each profile, the best shift in ppm, and how far its score stands out, from 0 to 1."""
        roots, heights = _roots(np.asarray(profiles, np.float32)), self.peak_heights.astype(np.float32)
        # With the samples side by side, one copy fetches a bin of sixteen of them.
        parts = (np.ascontiguousarray(roots[at : at + 16].T) for at in range(0, len(roots), 16))
        scores = np.hstack([heights @ part.take(self._columns, axis=0, mode="wrap") for part in parts]).T
        best = np.clip(scores.argmax(axis=1), 1, scores.shape[1] - 2)
        before, at, after = (scores[np.arange(len(best)), best + step] for step in (-1, 0, 1))
        curvature = 2 * at - before - after
        between = np.clip((after - before) / (2 * np.where(curvature > 0, curvature, np.inf)), -1, 1)
        contrasts = (at - np.median(scores, axis=1)) / np.maximum(at, 1e-30)
        return (best + between - scores.shape[1] // 2) * self.step_ppm, contrasts

    def shifts_ppm(self, samples: Sequence[Any]) -> np.ndarray:
        """How much too high each sample's m/z reads; 0 if that cannot be told."""
        if self.tolerance_ppm >= MOST_CORRECTED_PPM:  # training samples share no peaks, or only coarse ones
            return np.zeros(len(samples))
        shifts, contrasts = self._best_fits(list(map(mz_profile, samples)))
        return np.where(contrasts > self.least_contrast, shifts, 0)

    def corrected(self, samples: Any, shifts_ppm: np.ndarray) -> Any:
        """The samples with those shifts taken out. One that is too far off to trust stays as it is."""
        moved = np.flatnonzero((shifts_ppm != 0) & (np.abs(shifts_ppm) <= MOST_CORRECTED_PPM))
        samples = samples.copy() if len(moved) else samples
        for index in moved.tolist():
            samples[index] = self._moved(samples[index], 1 + shifts_ppm[index] * 1e-6)
        return samples

    def transform(self, block: Block) -> Any:
        shifts = self.shifts_ppm(block.samples)
        return self.corrected(block.samples, np.where(np.abs(shifts) > self.tolerance_ppm, shifts, 0))

    def _moved(self, sample: Run | np.ndarray, factor: float) -> Run | np.ndarray:
        mz = self.binning.mz_centers
        if self.binning.profile and not isinstance(sample, Run):
            return np.interp(mz * factor, mz, sample)
        columns = np.searchsorted(self.binning.mz_edges[1:-1], mz / factor, "right")
        if not isinstance(sample, Run):  # a centroid is never spread over two bins
            return np.bincount(columns, sample, len(mz))
        columns = columns[sample.columns]
        is_first = np.diff(columns, prepend=-1) != 0  # neighbours that now share a bin are added up
        is_first[sample.offsets[:-1][np.diff(sample.offsets) > 0]] = True
        starts = np.flatnonzero(is_first)
        cells = columns[starts].astype(np.int32), np.add.reduceat(sample.values, starts)
        return Run(np.searchsorted(starts, sample.offsets), *cells, sample.n_bins)

"""The five-step chain that Seddiki et al. ran in MALDIquant, aligned to the training spectra alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
import xxhash

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.memo import Memo
from msimg_cli.steps.spectra.peak_detection import local_maxima, mad_noise
from msimg_cli.steps.spectra.snip import snip_baseline
from msimg_cli.steps.spectra.warping import warp
from msimg_cli.system.errors import MsimgError

SNIP_REACH, PEAK_REACH = 100, 5  # points
REFERENCE_SNR, PEAK_SNR = 2, 3
TOLERANCE = 0.002  # relative
REFERENCE_PERCENT = 90  # of the training spectra

_WHY_NO_PEAK = "(its logarithm erases intensities up to 1); give it raw counts, or train without it"
_memo = Memo()


def logarithm(intensities: np.ndarray) -> np.ndarray:
    """Step 1. Whatever would be negative or undefined is 0."""
    return np.log(np.maximum(intensities, 1, dtype=np.float64))


def without_baseline(intensities: np.ndarray) -> np.ndarray:
    """Step 2."""
    return intensities - snip_baseline(intensities, SNIP_REACH)


def at_unit_area(intensities: np.ndarray, mz: np.ndarray) -> np.ndarray:
    """Step 3."""
    return intensities / (np.trapezoid(intensities, mz) or 1)


def peaks_of(intensities: np.ndarray, mz: np.ndarray) -> np.ndarray:
    """Rows of m/z, height, and whether step 5 keeps it, for the peaks that step 4 aligns on.

    Warping moves the axis and no intensity, so one detection serves both steps.
    """
    noise = mad_noise(intensities)
    points = local_maxima(intensities, PEAK_REACH, REFERENCE_SNR * noise)
    return np.stack([mz[points], intensities[points], intensities[points] > PEAK_SNR * noise])


@dataclass(frozen=True)
class _Detector:
    mz: np.ndarray

    @cached_property
    def _axis_key(self) -> int:
        return xxhash.xxh3_64_intdigest(self.mz.tobytes())

    def __call__(self, spectrum: np.ndarray, keep: bool = False) -> np.ndarray:
        def detect() -> np.ndarray:
            return peaks_of(at_unit_area(without_baseline(logarithm(spectrum)), self.mz), self.mz)

        key = xxhash.xxh3_128_intdigest(spectrum.tobytes(), self._axis_key)
        if key in _memo:
            return _memo[key]
        return _memo.put(key, detect()) if keep else detect()


def aligned_peaks(peaks: np.ndarray, reference_mz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps 4 and 5: the warped m/z and the heights of the peaks that are kept."""
    mz, heights, kept = peaks[0], peaks[1], peaks[2] > 0
    return warp(mz, heights, reference_mz, TOLERANCE)[kept], heights[kept]


@dataclass(frozen=True)
class MaldiQuant:
    """A spectrum's peak heights in the training set's peak columns, each divided by its training maximum."""

    accepts: ClassVar[Literal["runs", "spectra"]] = "spectra"

    detect: _Detector
    reference_mz: np.ndarray
    column_mz: np.ndarray
    borders: np.ndarray  # between neighbouring columns: midway across the gap between their training peaks
    tallest: np.ndarray

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        from msimg_cli.steps.spectra.peak_clusters import cluster_peaks

        if training.binning.feature_names:
            raise MsimgError(
                f"{training.path}: a feature table has no profile for the maldiquant chain to find peaks in; "
                "use --preprocess none"
            )
        detect = _Detector(training.binning.mz_centers)
        peaks = [detect(training.load(index), keep=True) for index in range(len(training))]
        common = cluster_peaks([found[0] for found in peaks], TOLERANCE)
        reference_mz = common.mean_mz[100 * common.n_spectra >= REFERENCE_PERCENT * len(peaks)]
        mz, heights = zip(*(aligned_peaks(found, reference_mz) for found in peaks), strict=True)
        columns = cluster_peaks(mz, TOLERANCE)
        if len(columns.mean_mz) == 0:
            raise MsimgError(f"{training.path}: the maldiquant chain finds no peak {_WHY_NO_PEAK}")
        borders = (columns.highest_mz[:-1] + columns.lowest_mz[1:]) / 2
        tallest = np.zeros(len(columns.mean_mz))
        np.maximum.at(tallest, np.searchsorted(borders, np.concatenate(mz)), np.concatenate(heights))
        return cls(detect, reference_mz, columns.mean_mz, borders, np.where(tallest > 0, tallest, 1))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(_Detector(binning.mz_centers), **state.arrays)

    def state(self) -> State:
        names = ("reference_mz", "column_mz", "borders", "tallest")
        return State({}, {name: getattr(self, name) for name in names})

    def heights(self, spectrum: np.ndarray) -> np.ndarray:
        """The chain's result: 0 where there is no peak, and the higher where two fall in one column."""
        mz, heights = aligned_peaks(self.detect(spectrum), self.reference_mz)
        columns = np.searchsorted(self.borders, mz)
        close = np.abs(mz - self.column_mz[columns]) <= TOLERANCE * np.abs(self.column_mz[columns])
        row = np.zeros(len(self.column_mz))
        np.maximum.at(row, columns[close], heights[close])
        return row

    def transform(self, sample: np.ndarray) -> np.ndarray:
        heights = self.heights(sample)
        if not heights.any():
            raise MsimgError(f"the maldiquant chain finds none of the model's peaks {_WHY_NO_PEAK}")
        return (heights / self.tallest).astype(np.float32)

    def positions(self, binning: Binning) -> tuple[np.ndarray, None]:
        return self.column_mz, None

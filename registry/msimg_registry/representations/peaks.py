"""The peak list that MSIMG compares its patches with: a run's chromatographic peaks as one vector."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.memo import each_once
from msimg_cli.steps.runs.chromatographic_peaks import find_peaks
from msimg_cli.steps.runs.peak_windows import common_windows, window_areas
from msimg_cli.system.errors import MsimgError

UNIT_BINS_DA = 0.5  # in finer bins one ion strays into its neighbours; in these a neighbour is another ion


def _root_shares(run: Run, windows: np.ndarray) -> np.ndarray:
    areas = np.maximum(window_areas(run, windows), 0)
    return np.sqrt(areas / (areas.sum() or 1))


@dataclass(frozen=True)
class Peaks:
    """The root of each peak's share of the total area, divided by its training maximum."""

    accepts: ClassVar[Literal["runs", "spectra"]] = "runs"

    windows: np.ndarray  # rows of first row, stop row, first column and stop column
    tallest: np.ndarray

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        reach = int(training.binning.bin_size_da < UNIT_BINS_DA)
        windows = common_windows(list(each_once(training, find_peaks, reach)), reach)
        if windows.shape[1] == 0:
            raise MsimgError(
                f"{training.path}: no peak of five scans or more recurs in the training runs; "
                "bin them with a larger --bin-size, or use --representation cells"
            )
        tallest = np.zeros(windows.shape[1])
        for shares in training.each(_root_shares, windows):
            np.maximum(tallest, shares, out=tallest)
        return cls(windows, np.where(tallest > 0, tallest, 1))

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.arrays)

    def state(self) -> State:
        return State({}, {"windows": self.windows, "tallest": self.tallest})

    def transform(self, sample: Run) -> np.ndarray:
        shares = _root_shares(sample, self.windows)
        if not shares.any():
            raise MsimgError(
                "holds no signal at any of the model's peaks; is it a blank, or of another method?"
            )
        return (shares / self.tallest).astype(np.float32)

    def positions(self, binning: Binning) -> tuple[np.ndarray, np.ndarray]:
        """The m/z and the time in seconds of each feature."""
        top, bottom, left, right = self.windows
        mz = binning.mz_min + (left + right) / 2 * binning.bin_size_da
        return mz, binning.rt_min_s + (top + bottom - 1) / 2 * binning.row_period_s

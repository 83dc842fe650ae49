"""A sample of any kind as a short vector, for telling whether it is like the training samples."""

from collections.abc import Sequence

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack

_MOST_POINTS = 2048
_RUN_TIMES, _RUN_COLUMNS, _BANDS_A_TIME = 6, 512, 8
_REACH = 32  # points to either side whose mean is taken for the baseline


def _shortened(values: np.ndarray) -> np.ndarray:
    if len(values) <= _MOST_POINTS:
        return values.astype(np.float64)
    starts = np.arange(0, len(values), -(-len(values) // _MOST_POINTS))
    return np.add.reduceat(values, starts, dtype=np.float64)


def _of_run(run: Run) -> np.ndarray:
    from msimg_cli.steps.runs.pooling import pool  # it needs numba, which spectra never import

    bands = pool(run, max(1, run.shape[0] / (_RUN_TIMES * _BANDS_A_TIME)), -(-run.n_bins // _RUN_COLUMNS))
    # A band is shared between the two nearest times, so that a little drift changes little.
    places = (np.arange(len(bands)) + 0.5) / len(bands) * (_RUN_TIMES - 1)
    shares = np.maximum(1 - np.abs(places - np.arange(_RUN_TIMES)[:, None]), 0)
    return np.maximum(shares @ bands, 0).reshape(-1)


def outline(sample: Run | Stack | np.ndarray) -> np.ndarray:
    """The sample's intensities, summed into a few thousand cells."""
    if isinstance(sample, Run):
        return _of_run(sample)
    if isinstance(sample, Stack):
        patches, height, width = sample.shape
        starts = np.repeat(
            np.arange(patches) * width, sample.counts.reshape(patches, height).sum(1, np.int64)
        )
        return _shortened(np.bincount(starts + sample.columns, sample.values, patches * width)) * sample.scale
    return _shortened(np.maximum(sample, 0))


def _window_sums(rows: np.ndarray) -> np.ndarray:
    width = 2 * _REACH + 1
    sums = np.zeros((len(rows), rows.shape[1] + width))
    sums[:, _REACH + 1 : -_REACH] = rows
    np.cumsum(sums, axis=1, out=sums)
    return sums[:, width:] - sums[:, :-width]


def _above_baseline(rows: np.ndarray) -> np.ndarray:
    return rows - _window_sums(rows) / _window_sums(np.ones((1, rows.shape[1])))


def patterns_of(outlines: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each outline's pattern of peaks, of length 1 at any scale (0 if it is flat), and their strength."""
    rows = np.stack(outlines)
    level = np.maximum(rows.mean(axis=1, keepdims=True), 1e-300)
    patterns = _above_baseline(np.log1p(rows / level))
    patterns /= np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-6)
    return patterns, np.abs(_above_baseline(rows)).mean(axis=1)

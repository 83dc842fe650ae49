"""Peaks of a profile spectrum: local maxima that stand above its noise."""

import numpy as np

_MAD_TO_SD = 1.4826


def mad_noise(intensities: np.ndarray) -> float:
    """The median absolute deviation, scaled to equal the standard deviation of Gaussian noise."""
    return _MAD_TO_SD * float(np.median(np.abs(intensities - np.median(intensities)), overwrite_input=True))


def local_maxima(intensities: np.ndarray, reach: int, floor: float) -> np.ndarray:
    """The points above `floor` that are the leftmost maximum of the `reach` points to either side."""
    padded = np.pad(intensities, reach, constant_values=-np.inf)
    is_peak = intensities > floor
    for step in range(1, reach + 1):
        is_peak &= intensities > padded[reach - step :][: len(intensities)]
        is_peak &= intensities >= padded[reach + step :][: len(intensities)]
    return np.flatnonzero(is_peak)


def above_baseline(rows: np.ndarray, reach: int) -> np.ndarray:
    """(spectra, points), each point less the mean of those within `reach` of it."""
    width, n_points = 2 * reach + 1, rows.shape[1]
    sums = np.zeros((len(rows), n_points + width))
    sums[:, reach + 1 : -reach] = rows
    np.cumsum(sums, axis=1, out=sums)
    points = np.arange(n_points)
    counts = np.minimum(points, reach) + np.minimum(points[::-1], reach) + 1
    return rows - (sums[:, width:] - sums[:, :-width]) / counts

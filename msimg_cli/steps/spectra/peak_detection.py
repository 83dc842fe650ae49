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
    """(spectra, points), each point less the mean of those within `reach` of it, a power of two."""
    n_points = rows.shape[1]
    padded = np.zeros((len(rows), n_points + 2 * reach), rows.dtype)
    padded[:, reach:-reach] = rows
    # Sums of 2, 4, 8... neighbours. Unlike a running total, they are vectorised and exact enough in float32.
    sums = flat = padded.reshape(-1)
    for step in 2 ** np.arange(reach.bit_length()):
        sums = sums[:-step] + sums[step:]
    flat[: -2 * reach] = sums[:-1] + flat[2 * reach :]
    points = np.arange(n_points, dtype=rows.dtype)
    return rows - padded[:, :n_points] / (np.minimum(points, reach) + np.minimum(points[::-1], reach) + 1)

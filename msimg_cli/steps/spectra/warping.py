"""Correcting the m/z axis of a spectrum against reference peaks."""

import numpy as np

_DEGREE = 3


def warp(mz: np.ndarray, heights: np.ndarray, reference_mz: np.ndarray, tolerance: float) -> np.ndarray:
    """The m/z of a spectrum's peaks, moved by a cubic fitted to (reference - observed) over observed.

    A reference peak is matched by the highest of the peaks that are nearest to it and lie within the
    relative `tolerance`. With fewer than 4 matches nothing moves. `reference_mz` is in rising order.
    """
    if len(reference_mz) <= _DEGREE:
        return mz
    nearest = np.searchsorted((reference_mz[:-1] + reference_mz[1:]) / 2, mz)
    close = np.flatnonzero(np.abs(mz - reference_mz[nearest]) <= tolerance * reference_mz[nearest])
    highest_first = close[np.argsort(-heights[close], kind="stable")]
    references, chosen = np.unique(nearest[highest_first], return_index=True)
    if len(references) <= _DEGREE:
        return mz
    matched = highest_first[chosen]
    # Powers of raw m/z would make the least squares ill-conditioned.
    position = (mz - mz[matched[0]]) / (mz[matched[-1]] - mz[matched[0]])
    shifts = reference_mz[references] - mz[matched]
    cubic = np.linalg.lstsq(np.vander(position[matched], _DEGREE + 1), shifts)[0]
    return mz + np.polyval(cubic, position)

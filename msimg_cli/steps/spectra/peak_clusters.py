"""Which peaks of many spectra are the same peak."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.system.compiled import compiled


@dataclass(frozen=True)
class Clusters:
    """In rising order of m/z."""

    mean_mz: np.ndarray
    lowest_mz: np.ndarray
    highest_mz: np.ndarray
    n_spectra: np.ndarray


@compiled
def _gap_tree(gaps: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """The first widest gap, and for each gap the widest in the parts to its left and right, or -1."""
    left, right, stack = np.full(len(gaps), -1), np.full(len(gaps), -1), np.full(len(gaps) + 1, -1)
    depth = 0
    for gap in range(len(gaps)):
        while depth and gaps[stack[depth - 1]] < gaps[gap]:
            depth -= 1
            left[gap] = stack[depth]
        if depth:
            right[stack[depth - 1]] = gap
        stack[depth] = gap
        depth += 1
    return stack[0], left, right


@compiled
def _cluster_starts(mz: np.ndarray, spectrum: np.ndarray, tolerance: float) -> np.ndarray:
    # Sums and the last repeat of a spectrum are kept for every prefix, so a part is judged in one step.
    sums, repeat = np.zeros(len(mz) + 1), np.full(len(mz) + 1, -1)
    last_seen = np.full(spectrum.max() + 1, -1)
    for peak in range(len(mz)):
        sums[peak + 1] = sums[peak] + mz[peak]
        repeat[peak + 1] = max(repeat[peak], last_seen[spectrum[peak]])
        last_seen[spectrum[peak]] = peak
    root, left, right = _gap_tree(mz[1:] - mz[:-1])
    is_start = np.zeros(len(mz), np.bool_)
    parts = [(0, len(mz), root)]
    while parts:
        first, stop, gap = parts.pop()
        mean = (sums[stop] - sums[first]) / (stop - first)
        is_tight = max(mean - mz[first], mz[stop - 1] - mean) <= tolerance * mean
        if gap < 0 or (is_tight and repeat[stop] < first):
            is_start[first] = True
        else:
            parts.append((first, gap + 1, left[gap]))
            parts.append((gap + 1, stop, right[gap]))
    return np.flatnonzero(is_start)


def cluster_peaks(peak_lists: Sequence[np.ndarray], tolerance: float) -> Clusters:
    """Pool the m/z of all peaks, and cut at the widest gap, again and again.

    A part is left whole when it lies within the relative `tolerance` of its mean and has no two peaks of
    one spectrum.
    """
    mz = np.concatenate(peak_lists, dtype=np.float64)
    if len(mz) == 0:
        return Clusters(mz, mz, mz, np.empty(0, np.int64))
    spectrum = np.repeat(np.arange(len(peak_lists)), [len(peaks) for peaks in peak_lists])
    order = np.argsort(mz, kind="stable")
    mz = mz[order]
    starts = _cluster_starts(mz, spectrum[order], tolerance)
    sizes = np.diff(starts, append=len(mz))
    return Clusters(np.add.reduceat(mz, starts) / sizes, mz[starts], mz[starts + sizes - 1], sizes)

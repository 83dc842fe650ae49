"""Cutting normalised patches out of a run, padded with zeros, and scoring them (MSIMG's equation 6)."""

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack
from msimg_cli.patches.density import Cells, first_at_or_after
from msimg_cli.system.compiled import compiled, read_only

LEVELS = 256
_PLACES_AT_ONCE = 4096


@compiled
def _line_spans(cells: Cells, centers: np.ndarray, size: int, starts: np.ndarray, stops: np.ndarray) -> None:
    """Fill zeros of (patches, size) with where each line of each patch lies among the run's cells."""
    offsets, columns, _ = cells
    # Row by row, so that each row is searched while it is in the cache.
    for row in range(len(offsets) - 1):
        for patch in range(len(centers)):
            line, left = row - centers[patch, 0] + size // 2, centers[patch, 1] - size // 2
            if 0 <= line < size:
                start = first_at_or_after(columns, offsets[row], offsets[row + 1], left)
                starts[patch, line] = start
                stops[patch, line] = first_at_or_after(
                    columns, start, min(start + size, offsets[row + 1]), left + size
                )


def _spans(run: Run, centers: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    starts, stops = np.zeros((2, len(centers), size), np.int64)
    _line_spans((run.offsets, run.columns, run.values), read_only(centers), size, starts, stops)
    return starts, stops


def cut(run: Run, centers: np.ndarray, size: int) -> Stack:
    """The patches at `centers`, int64 (patches, 2), divided by the run's scale and clipped to [0, 1]."""
    starts, stops = _spans(run, centers, size)
    counts = stops - starts
    ends = np.cumsum(counts)
    cells = np.arange(ends[-1]) + np.repeat(stops.ravel() - ends, counts.ravel())
    columns = run.columns[cells] - np.repeat(centers[:, 1] - size // 2, counts.sum(axis=1))
    values = np.clip(run.values[cells] / np.float32(run.scale if run.scale > 0 else np.inf), 0, 1)
    compact = counts.ravel().astype(np.uint16), columns.astype(np.uint16), values.astype(np.float16)
    return Stack((len(centers), size, size), *compact, run.scale)


@compiled
def _tally(
    values: np.ndarray,
    scale: float,
    starts: np.ndarray,
    stops: np.ndarray,
    levels: np.ndarray,
    sums: np.ndarray,
) -> None:
    for patch in range(len(starts)):
        total = 0.0
        for line in range(starts.shape[1]):
            for cell in range(np.uint64(starts[patch, line]), np.uint64(stops[patch, line])):
                value = min(max(values[cell] / scale, 0.0), 1.0)
                levels[patch, np.uint64(min(int(LEVELS * value), LEVELS - 1))] += 1
                total += value
        sums[patch] = total


def patch_scores(run: Run, centers: np.ndarray, size: int, by_entropy: bool) -> np.ndarray:
    """Each patch's entropy in bits over 256 grey levels, or its mean. Zeros count in both."""
    scores = []
    for first in range(0, len(centers), _PLACES_AT_ONCE):
        starts, stops = _spans(run, centers[first : first + _PLACES_AT_ONCE], size)
        levels, sums = np.zeros((len(starts), LEVELS), np.int64), np.zeros(len(starts))
        _tally(run.values, run.scale if run.scale > 0 else np.inf, starts, stops, levels, sums)
        levels[:, 0] += size**2 - levels.sum(axis=1)
        # Sorted, so that patches with the same counts at other levels tie exactly.
        shares = np.sort(levels, axis=1) / size**2
        entropy = (shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(axis=1)
        scores.append(entropy if by_entropy else sums / size**2)
    return np.concatenate(scores)

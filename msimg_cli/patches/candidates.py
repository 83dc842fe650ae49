"""A run's candidate centres: its densest cell, again and again, each time suppressing a patch-sized box."""

from dataclasses import replace

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.patches.density import TILE, Cells, tile_density, tile_maxima
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.steps.memo import each_once
from msimg_cli.system.compiled import compiled
from msimg_cli.system.errors import MsimgError


@compiled
def _best_in_tile(
    density: np.ndarray, top: int, left: int, shape: tuple[int, int], taken: np.ndarray, size: int
) -> int:
    """The key of the tile's densest cell outside the boxes `taken`."""
    for box in range(len(taken)):
        row, column = taken[box, 0] - size // 2 - top, taken[box, 1] - size // 2 - left
        if -size < row < TILE and -size < column < TILE:
            density[max(row, 0) : row + size, max(column, 0) : column + size] = 0
    best, place = 0, 0
    for row in range(min(TILE, shape[0] - top)):
        for column in range(min(TILE, shape[1] - left)):
            if density[row, column] > best:
                best, place = density[row, column], (top + row) * shape[1] + left + column
    return best * shape[0] * shape[1] - place


@compiled
def _greatest(keys: np.ndarray) -> int:
    best = 0
    for index in range(len(keys)):
        if keys[index] > keys[best]:
            best = index
    return best


@compiled
def _suppress(
    cells: Cells,
    threshold: float,
    window: int,
    n_bins: int,
    keys: np.ndarray,
    size: int,
    least: float,
    found: np.ndarray,
) -> int:
    """A tile's key is never below that of its best cell; it is made exact only when the tile leads."""
    shape = len(cells[0]) - 1, n_bins
    n_cells, exact = shape[0] * shape[1], np.zeros(keys.shape, np.bool_)
    density, count = np.zeros((TILE + 1, TILE + 1), np.int32), 0
    leaders = np.zeros(len(keys), np.int64)
    for band in range(len(keys)):
        leaders[band] = keys[band, _greatest(keys[band])]
    while count < len(found):
        band = _greatest(leaders)
        lane = _greatest(keys[band])
        leaders[band] = keys[band, lane]
        if _greatest(leaders) != band:
            continue
        if (keys[band, lane] + n_cells - 1) // n_cells <= least:
            break
        if not exact[band, lane]:
            tile_density(cells, threshold, window, band * TILE, lane * TILE, density)
            keys[band, lane] = _best_in_tile(density, band * TILE, lane * TILE, shape, found[:count], size)
            exact[band, lane] = True
            continue
        found[count, 0], found[count, 1] = divmod(-keys[band, lane] % n_cells, n_bins)
        top, left = found[count, 0] - size // 2, found[count, 1] - size // 2
        count += 1
        for band in range(max(top, 0) // TILE, min((top + size - 1) // TILE + 1, keys.shape[0])):
            for lane in range(max(left, 0) // TILE, min((left + size - 1) // TILE + 1, keys.shape[1])):
                exact[band, lane] = False
                if top <= band * TILE <= top + size - TILE and left <= lane * TILE <= left + size - TILE:
                    keys[band, lane] = 0
    return count


def signal_threshold(run: Run, settings: PatchSettings) -> float:
    """The raw intensity above which a cell counts as signal."""
    level = settings.intensity_threshold
    threshold = max(0.0, run.percentile(10)) if level is None else level * run.scale
    return threshold if threshold < run.scale else np.inf  # normalised values are clipped to 1


def find_candidates(run: Run, settings: PatchSettings) -> np.ndarray:
    """int64 (count, 2): rows and columns, densest first. Of equal densities, the first in row-major order."""
    (n_rows, n_bins), window = run.shape, settings.window
    if n_rows * n_bins * (min(window**2, len(run.values)) + 1) >= 2**63:
        raise MsimgError(f"--window {window} is too large for runs of {n_rows:,} × {n_bins:,} cells")
    cells, threshold = (run.offsets, run.columns, run.values), signal_threshold(run, settings)
    tops, lefts = np.arange(0, n_rows, TILE), np.arange(0, n_bins, TILE)
    maxima = np.zeros((len(tops), len(lefts)), np.uint16 if window < 256 else np.uint32)
    tile_maxima(cells, threshold, window, maxima)
    # One number orders cells by density, then by position.
    keys = maxima.astype(np.int64) * (n_rows * n_bins) - (tops[:, None] * n_bins + lefts)
    found = np.empty((min(settings.candidates, n_rows * n_bins), 2), np.int64)
    least = float(settings.density_threshold)
    return found[
        : _suppress(cells, threshold, window, n_bins, keys, settings.patch_size, least, found)
    ].copy()


def candidates_of(dataset: Dataset, settings: PatchSettings) -> list[np.ndarray]:
    """The candidates of each run."""
    relevant = replace(settings, patches=1, min_peaks=1, rank_by="mean")  # the points of a sweep share them
    return list(each_once(dataset, find_candidates, relevant, title="finding candidates"))

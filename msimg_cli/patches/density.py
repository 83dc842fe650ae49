"""Signal density (MSIMG's equation 3) of a sparse run, by square tiles, with no dense matrix.

The density at a cell is the count of values above `threshold` in the `window` × `window` box around it.
A box of side n at position p covers `[p - n // 2, p - n // 2 + n)`.
"""

import numpy as np

from msimg_cli.system.compiled import compiled

TILE = 64
_SHIFT, _MASK = np.uint64(6), np.uint64(TILE - 1)

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]  # a run's offsets, columns and values


@compiled
def first_at_or_after(columns: np.ndarray, start: int, stop: int, column: int) -> int:
    """Binary search in `columns[start:stop]`."""
    base, size = np.uint64(start), np.uint64(stop - start)
    while size > 1:
        half = size >> np.uint64(1)
        base += half * np.uint64(columns[base + half - np.uint64(1)] < column)
        size -= half
    return int(np.int64(base)) + int(size == 1 and columns[base] < column)


@compiled
def _count_row(cells: Cells, row: int, threshold: float, half: int, counts: np.ndarray, step: int) -> None:
    offsets, columns, values = cells
    if 0 <= row < len(offsets) - 1:
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            place = np.uint64(columns[cell] + half)
            counts[place & _MASK, place >> _SHIFT] += step * (values[cell] > threshold)


@compiled
def tile_maxima(cells: Cells, threshold: float, window: int, maxima: np.ndarray) -> None:
    """Fill `maxima`, zeros of (tile rows, tile columns), with the greatest density in each tile.

    Going down the rows, each column keeps a count of its signal inside the window. Column `c` is at
    `counts[c % TILE, c // TILE]`, so that the window slides across all tiles at once, in vector lanes.
    """
    half, lanes = window // 2, maxima.shape[1]
    counts = np.zeros((TILE, lanes + window // TILE + 2), maxima.dtype)
    density = np.zeros(lanes, maxima.dtype)
    for row in range(window - half - 1):
        _count_row(cells, row, threshold, half, counts, 1)
    for row in range(len(cells[0]) - 1):
        _count_row(cells, row - half + window - 1, threshold, half, counts, 1)
        _count_row(cells, row - half - 1, threshold, half, counts, -1)
        best = maxima[row // TILE]
        density[:] = 0
        for column in range(window):
            entering = counts[column % TILE, column // TILE :]
            for lane in range(lanes):
                density[lane] += entering[lane]
        for column in range(TILE):
            entering, leaving = counts[(column + window) % TILE, (column + window) // TILE :], counts[column]
            for lane in range(lanes):
                best[lane] = max(best[lane], density[lane])
                density[lane] += entering[lane] - leaving[lane]


@compiled
def tile_density(cells: Cells, threshold: float, window: int, top: int, left: int, out: np.ndarray) -> None:
    """Fill `out[:TILE, :TILE]`, of an int32 square one larger, with the density of one tile."""
    offsets, columns, values = cells
    first_row, first_column = top - window // 2, left - window // 2
    reach = TILE + window - 1
    out[:] = 0
    # Each point adds 1 to a rectangle of the tile: mark its corners, then take running sums.
    for row in range(max(first_row, 0), min(first_row + reach, len(offsets) - 1)):
        upper, lower = out[max(row - first_row - window + 1, 0)], out[min(row - first_row + 1, TILE)]
        cell = first_at_or_after(columns, offsets[row], offsets[row + 1], first_column)
        while cell < offsets[row + 1] and columns[cell] < first_column + reach:
            across, counted = columns[cell] - first_column, values[cell] > threshold
            start, stop = np.uint64(max(across - window + 1, 0)), np.uint64(min(across + 1, TILE))
            upper[start] += counted
            upper[stop] -= counted
            lower[start] -= counted
            lower[stop] += counted
            cell += 1
    above = np.zeros(TILE, np.int32)
    for row in range(TILE):
        line, running = out[row], 0
        for column in range(TILE):
            running += line[column]
            above[column] += running
            line[column] = above[column]

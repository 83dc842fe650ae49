"""Where patches may lie: density-aware selection (DAPS, MSIMG's equations 4 and 5), and MetImage's grid."""

import numpy as np

from msimg_cli.system.compiled import compiled


@compiled
def _count_around(
    rows: np.ndarray, columns: np.ndarray, row: float, column: float, radius_squared: float
) -> int:
    count = 0
    for other in range(len(rows)):
        count += (rows[other] - row) ** 2 + (columns[other] - column) ** 2 <= radius_squared
    return count


@compiled
def _add_around(
    rows: np.ndarray,
    columns: np.ndarray,
    row: float,
    column: float,
    radius_squared: float,
    keys: np.ndarray,
    step: int,
) -> None:
    for other in range(len(rows)):
        keys[other] += step * ((rows[other] - row) ** 2 + (columns[other] - column) ** 2 <= radius_squared)


@compiled
def _choose(
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    keys: np.ndarray,
    radius_squared: float,
    min_peaks: int,
) -> list[int]:
    """Candidates are sorted by column, and `starts[i]:stops[i]` are those that may be near the i-th.

    A key is the score times the number of candidates, plus a tie-breaker below that number.
    """
    count = len(rows)
    for one in range(count):
        near = slice(starts[one], stops[one])
        keys[one] += count * _count_around(rows[near], columns[near], rows[one], columns[one], radius_squared)
    chosen: list[int] = []
    while True:
        best, top = 0, keys[0]
        for one in range(count):
            if keys[one] > top:
                best, top = one, keys[one]
        if top < min_peaks * count:
            return chosen
        chosen.append(best)
        for one in range(starts[best], stops[best]):
            distance_squared = (rows[one] - rows[best]) ** 2 + (columns[one] - columns[best]) ** 2
            if keys[one] >= 0 and distance_squared <= radius_squared:
                keys[one], near = -1, slice(starts[one], stops[one])
                _add_around(
                    rows[near], columns[near], rows[one], columns[one], radius_squared, keys[near], -count
                )


def daps(candidates: np.ndarray, patch_size: int, min_peaks: int) -> np.ndarray:
    """int64 (places, 2), in the order chosen, from the pooled candidates of all training runs.

    The candidate with most others within half a patch's diagonal wins (ties: lowest row, then column),
    those others retire, and so on while the winner has at least `min_peaks`, itself counted.
    """
    if len(candidates) == 0:
        return candidates
    points = candidates[np.argsort(candidates[:, 1], kind="stable")]
    rows, columns = points.T.astype(np.float64, order="C")
    tie_breakers = np.empty(len(points), np.int64)
    tie_breakers[np.lexsort((columns, rows))] = np.arange(len(points))[::-1]
    radius_squared = patch_size**2 / 2
    reach = radius_squared**0.5 + 1
    starts, stops = np.searchsorted(columns, [columns - reach, columns + reach])
    return points[_choose(rows, columns, starts, stops, tie_breakers, radius_squared, min_peaks)]


def grid(shape: tuple[int, int], patch_size: int) -> np.ndarray:
    """The centres of non-overlapping tiles, in row-major order. The last ones may hang over the edge."""
    rows, columns = (np.arange(0, length, patch_size) + patch_size // 2 for length in shape)
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)

"""Where classes differ, cut into one box for each ion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.explanation.points import Points

_MOST_CELLS = 6_600_000
_MOST_IONS = 4000
_FOOT = 0.08  # of the apex: where a peak ends
_RISE = 1.25  # over the lowest point so far: where the next peak begins
_SAME_ION_DA = 0.45


@dataclass(frozen=True)
class Box:
    """Rows `top:bottom` and columns `left:right` of a dataset."""

    top: int
    bottom: int
    left: int
    right: int

    def holds(self, points: Points) -> np.ndarray:
        inside = (points.columns >= self.left) & (points.columns < self.right)
        found = np.flatnonzero(inside)
        inside[found] = (points.rows[found] >= self.top) & (points.rows[found] < self.bottom)
        return inside

    @classmethod
    def around(cls, boxes: Sequence["Box"]) -> "Box":
        return cls(
            *(min(box.top for box in boxes), max(box.bottom for box in boxes)),
            *(min(box.left for box in boxes), max(box.right for box in boxes)),
        )


@dataclass(frozen=True)
class Grid:
    """Cells of several rows, and on a very long axis of several columns, in which ions are sought."""

    shape: tuple[int, int]
    row_step: int
    column_step: int

    @classmethod
    def of(cls, binning: Binning) -> "Grid":
        n_rows = binning.n_rows if binning.mode == "runs" else 1
        row_step = -(-n_rows // int(np.clip(_MOST_CELLS // binning.n_bins, 64, 128)))
        height = -(-n_rows // row_step)
        column_step = -(-binning.n_bins * height // _MOST_CELLS)
        return cls((height, -(-binning.n_bins // column_step)), row_step, column_step)

    def cells(self, points: Points) -> np.ndarray:
        return points.rows // self.row_step * self.shape[1] + points.columns // self.column_step


@dataclass(frozen=True)
class Ions:
    boxes: list[Box]  # the greatest difference first
    owners: np.ndarray  # for each cell of the grid, flat: its box counted from 1, or 0


def linked_columns(binning: Binning, grid: Grid, mean: np.ndarray) -> np.ndarray:
    """Whether each column of the grid may hold the same ion as the next. The last never does.

    A wide table does not say if it holds profiles or peaks, but its `mean` spectrum does: the second
    differences of independent columns have three times the power of the first, and a profile's far less.
    """
    if binning.feature_names:
        return np.zeros(grid.shape[1], bool)
    links = np.diff(binning.mz_centers[:: grid.column_step], append=np.inf) < _SAME_ION_DA
    if binning.mode != "runs" and len(mean) > 32:
        links[:-1] |= np.sum(np.diff(mean, 2) ** 2) < 1.5 * np.sum(np.diff(mean) ** 2)
    return links


def _reach(image: np.ndarray, apexes: np.ndarray, axis: int, step: int, passable: np.ndarray) -> np.ndarray:
    """The last place along `axis`, from each apex, that still belongs to its peak."""
    place = apexes.copy()
    heights = image[tuple(place)]
    lowest, going = heights.copy(), np.arange(len(heights))
    for _ in range(max(16, image.shape[axis] // 100) if axis else image.shape[axis]):
        going = going[passable[place[axis, going] + min(step, 0)]]
        ahead = place[:, going]
        ahead[axis] += step
        value = image[tuple(ahead)]
        falls = (value > _FOOT * heights[going]) & (value <= np.minimum(_RISE * lowest, heights)[going])
        going = going[falls]
        if len(going) == 0:
            break
        place[axis, going] += step
        lowest[going] = np.minimum(lowest[going], value[falls])
    return place[axis]


def find_ions(difference: np.ndarray, grid: Grid, links: np.ndarray) -> Ions:
    """The peaks of `difference`, an image of the grid's shape, each grown to its feet or valleys."""
    flat = difference.reshape(-1)
    high = np.flatnonzero(flat > 0)
    if len(high) > 50 * _MOST_IONS:
        high = high[np.argpartition(flat[high], -50 * _MOST_IONS)[-50 * _MOST_IONS :]]
    places = np.array(np.unravel_index(high, grid.shape))
    # `passable[-1]` is false, which closes both ends of an axis.
    passables = np.arange(grid.shape[0]) < grid.shape[0] - 1, links
    ways = [(axis, step, passables[axis]) for axis in (0, 1) for step in (-1, 1)]
    for axis, step, passable in ways:
        beside = places.copy()
        beside[axis] += step * passable[places[axis] + min(step, 0)]
        places = places[:, difference[tuple(beside)] <= difference[tuple(places)]]
    apexes = places[:, np.argsort(-difference[tuple(places)], kind="stable")[:_MOST_IONS]]
    bounds = np.array([_reach(difference, apexes, *way) for way in ways]).T + np.array([0, 1, 0, 1])

    owners = np.zeros(grid.shape, np.int16)
    boxes: list[Box] = []
    down, across = grid.row_step, grid.column_step
    for apex, (top, bottom, left, right) in zip(apexes.T.tolist(), bounds.tolist(), strict=True):
        if not owners[apex[0], apex[1]]:
            boxes.append(Box(top * down, bottom * down, left * across, right * across))
            cells = owners[top:bottom, left:right]
            cells[cells == 0] = len(boxes)
    return Ions(boxes, owners.reshape(-1))

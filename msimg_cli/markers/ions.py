"""Where classes differ, cut into one box for each ion."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.markers.points import Box, Grid

_MOST_CELLS = 6_600_000
_MOST_IONS = 4000
_FOOT = 0.08  # of the apex: where a peak ends
_RISE = 1.25  # over the lowest point so far: where the next peak begins
_SAME_ION_DA = 0.45


@dataclass(frozen=True)
class Ions:
    boxes: list[Box]  # the greatest difference first
    apexes: list[Box]  # the cell of each in which the classes differ most
    owners: np.ndarray  # for each cell of the grid, flat: its box counted from 1, or 0


def search_grid(dataset: Dataset) -> Grid:
    """Cells of several rows, and on a very long axis of several columns, in which ions are sought."""
    most_rows = int(np.clip(_MOST_CELLS // dataset.binning.n_bins, 64, 128))
    height = Grid.within((most_rows, 1), dataset).shape[0]
    return Grid.within((most_rows, _MOST_CELLS // height), dataset)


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


def _widest(n_columns: int) -> int:
    """How far a peak may reach to either side."""
    return max(16, n_columns // 100)


def _above_baseline(line: np.ndarray) -> np.ndarray:
    """A shifted baseline, or the flank of a neighbour, is no ion and must not widen one."""
    from scipy.ndimage import grey_opening

    return line - grey_opening(line, 2 * _widest(len(line)) + 1)


def _reach(apexes: np.ndarray, image: np.ndarray, axis: int, step: int, passable: np.ndarray) -> np.ndarray:
    """The last place along `axis`, from each apex, that still belongs to its peak."""
    place = apexes.copy()
    heights = image[tuple(place)]
    lowest, going = heights.copy(), np.arange(len(heights))
    for _ in range(_widest(image.shape[1]) if axis else image.shape[axis]):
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


def _greatest(scores: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argpartition(scores, -most)[-most:]) if len(scores) > most else np.arange(len(scores))


def find_ions(difference: np.ndarray, highest: np.ndarray, grid: Grid, links: np.ndarray) -> Ions:
    """The peaks of `difference` between classes, an image of the grid, each grown to its feet or valleys.

    Of too many, those stay that are largest against the root of `highest`, the greatest class mean:
    by size alone, the noise of strong ions would crowd out faint markers.
    """
    if len(difference) == 1 and links[:-1].all():
        difference = _above_baseline(difference[0])[None]

    def promising(places: np.ndarray, most: int) -> np.ndarray:
        gaps = difference[tuple(places)]
        return places[:, _greatest(gaps / np.sqrt(np.maximum(highest[tuple(places)], gaps)), most)]

    places = promising(np.array(np.nonzero(difference > 0)), 50 * _MOST_IONS)
    # `passable[-1]` is false, which closes both ends of an axis.
    passables = np.arange(grid.shape[0]) < grid.shape[0] - 1, links
    # An ion on the border of two columns flickers between them, and only their sum has a peak's shape.
    chromatograms = difference.copy()
    chromatograms[:, :-1] += difference[:, 1:] * links[:-1]
    chromatograms[:, 1:] += difference[:, :-1] * links[:-1]
    images = chromatograms, difference
    ways = [(images[axis], axis, step, passables[axis]) for axis in (0, 1) for step in (-1, 1)]
    for image, axis, step, passable in ways:
        beside = places.copy()
        beside[axis] += step * passable[places[axis] + min(step, 0)]
        places = places[:, image[tuple(beside)] <= image[tuple(places)]]
    places = promising(places, _MOST_IONS)
    apexes = places[:, np.argsort(-difference[tuple(places)], kind="stable")]
    bounds = np.array([_reach(apexes, *way) for way in ways]).T + np.array([0, 1, 0, 1])

    owners = np.zeros(grid.shape, np.int16)
    ions = Ions([], [], owners.reshape(-1))
    down, across = grid.row_step, grid.column_step
    for (row, column), (top, bottom, left, right) in zip(apexes.T.tolist(), bounds.tolist(), strict=True):
        if not owners[row, column]:
            ions.boxes.append(Box(top * down, bottom * down, left * across, right * across))
            ions.apexes.append(Box(row * down, (row + 1) * down, column * across, (column + 1) * across))
            cells = owners[top:bottom, left:right]
            cells[cells == 0] = len(ions.boxes)
    return ions

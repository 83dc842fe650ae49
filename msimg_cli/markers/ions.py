"""The peaks of an image of time × m/z, cut into one box for each ion."""

from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.markers.points import Box, Grid

_MOST_CELLS = 6_600_000
_MOST_IONS = 100_000
_FOOT = 0.08  # of the apex: where a peak ends
_RISE = 1.25  # over the lowest point so far: where the next peak begins
_SAME_ION_DA = 0.45


@dataclass(frozen=True)
class Ions:
    """The strongest comes first. Where boxes overlap, a cell belongs to the stronger ion."""

    bounds: np.ndarray  # (ions, 4): the top, bottom, left and right of each `Box`
    apexes: np.ndarray  # positions in the flattened grid
    cells: np.ndarray  # positions in the flattened grid, ion by ion
    starts: np.ndarray  # where each ion's cells start

    def __len__(self) -> int:
        return len(self.bounds)

    def box(self, ion: int) -> Box:
        return Box(*self.bounds[ion].tolist())

    def sums(self, image: np.ndarray) -> np.ndarray:
        return np.add.reduceat(image.take(self.cells), self.starts) if len(self) else np.zeros(0)

    def owner_of(self, other: "Ions", ion: int) -> int | None:
        """The ion that holds the apex of one of `other`, or else the strongest that has any of its cells."""
        places = np.flatnonzero(self.cells == other.apexes[ion])
        if not len(places):
            places = np.flatnonzero(
                np.isin(self.cells, np.split(other.cells, other.starts[ion : ion + 2])[1])
            )
        return int(np.searchsorted(self.starts, places[0], "right")) - 1 if len(places) else None

    def touching(self, box: Box) -> np.ndarray:
        top, bottom, left, right = self.bounds.T
        return (top < box.bottom) & (bottom > box.top) & (left < box.right) & (right > box.left)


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
    if binning.has_features:
        return np.zeros(grid.shape[1], bool)
    links = np.diff(binning.mz_centers[:: grid.column_step], append=np.inf) < _SAME_ION_DA
    if binning.mode != "runs" and len(mean) > 32:
        links[:-1] |= np.sum(np.diff(mean, 2) ** 2) < 1.5 * np.sum(np.diff(mean) ** 2)
    return links


def _widest(n_columns: int) -> int:
    """How far a peak may reach to either side."""
    return max(16, n_columns // 100)


def _above_baseline(line: np.ndarray) -> np.ndarray:
    """The baseline, or the flank of a neighbour, is no ion and must not widen one."""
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
        falls = (value > _FOOT * heights[going]) & (
            value <= np.minimum(_RISE * lowest[going], heights[going])
        )
        going = going[falls]
        if len(going) == 0:
            break
        place[axis, going] += step
        lowest[going] = np.minimum(lowest[going], value[falls])
    return place[axis]


def _apexes(mean: np.ndarray, chromatograms: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The rows and columns of the cells that no neighbour exceeds, the strongest first."""
    is_apex = mean > 0
    is_apex[1:] &= chromatograms[1:] >= chromatograms[:-1]
    is_apex[:-1] &= chromatograms[:-1] >= chromatograms[1:]
    is_apex[:, 1:] &= (mean[:, 1:] >= mean[:, :-1]) | ~links[:-1]
    is_apex[:, :-1] &= (mean[:, :-1] >= mean[:, 1:]) | ~links[:-1]
    cells = np.flatnonzero(is_apex)
    strongest = cells[np.argsort(-chromatograms.reshape(-1)[cells], kind="stable")[:_MOST_IONS]]
    return np.array(np.unravel_index(strongest, mean.shape))


def find_ions(mean: np.ndarray, grid: Grid, links: np.ndarray) -> Ions:
    """The peaks of `mean`, an image of the grid, each grown to its feet or valleys."""
    if len(mean) == 1 and links[:-1].all():
        mean = _above_baseline(mean[0])[None]
    # An ion on the border of two columns flickers between them, and only their sum has a peak's shape.
    chromatograms = mean.copy()
    chromatograms[:, :-1] += mean[:, 1:] * links[:-1]
    chromatograms[:, 1:] += mean[:, :-1] * links[:-1]
    apexes = _apexes(mean, chromatograms, links)
    rows_go_on = np.arange(grid.shape[0]) < grid.shape[0] - 1  # a last False closes both ends of an axis
    reaches = [
        _reach(apexes, image, axis, step, passable) + max(step, 0)
        for axis, (image, passable) in enumerate([(chromatograms, rows_go_on), (mean, links)])
        for step in (-1, 1)
    ]
    bounds = np.transpose(reaches)

    # Every cell of every box, then the first box that has each.
    heights, widths = bounds[:, 1] - bounds[:, 0], bounds[:, 3] - bounds[:, 2]
    boxes = np.repeat(np.arange(len(bounds)), heights * widths)
    down, across = np.divmod(np.arange(len(boxes)) - np.searchsorted(boxes, boxes), widths[boxes])
    cells = (bounds[boxes, 0] + down) * grid.shape[1] + bounds[boxes, 2] + across
    owners = np.full(mean.size, len(bounds), np.int32)
    np.minimum.at(owners, cells, boxes.astype(np.int32))
    is_own = owners.reshape(mean.shape)[tuple(apexes)] == np.arange(len(bounds))
    kept = is_own[boxes] & (owners[cells] == boxes)
    steps = np.repeat([grid.row_step, grid.column_step], 2)
    starts = np.flatnonzero(np.diff(boxes[kept], prepend=-1))
    return Ions(
        bounds[is_own] * steps, np.ravel_multi_index(tuple(apexes), mean.shape)[is_own], cells[kept], starts
    )

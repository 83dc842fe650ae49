"""A spectrum, a run or a stack of patches on the dataset's own axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack


@dataclass(frozen=True)
class Box:
    """Rows `top:bottom` and columns `left:right` of a dataset."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def around(cls, boxes: Sequence["Box"]) -> "Box":
        return cls(
            *(min(box.top for box in boxes), max(box.bottom for box in boxes)),
            *(min(box.left for box in boxes), max(box.right for box in boxes)),
        )


def patch_boxes(centers: Any, size: int) -> list[Box]:
    """Those at the edge reach beyond the axes."""
    return [Box(top, top + size, left, left + size) for top, left in (np.array(centers) - size // 2).tolist()]


@dataclass(frozen=True)
class Points:
    """Lines of points, in the order in which a sample stores them."""

    offsets: np.ndarray  # where each line starts, then where the last one ends
    rows: np.ndarray  # of each line
    columns: np.ndarray
    values: np.ndarray

    def within(self, box: Box) -> np.ndarray:
        """The positions of the points in `box`, found without a pass over the other rows."""
        lines = np.flatnonzero((self.rows >= box.top) & (self.rows < box.bottom))
        found = [np.empty(0, np.int64)]
        for stretch in np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1) if len(lines) else ():
            first = self.offsets[stretch[0]]
            columns = self.columns[first : self.offsets[stretch[-1] + 1]]
            found.append(first + np.flatnonzero((columns >= box.left) & (columns < box.right)))
        return np.concatenate(found)

    def rows_at(self, positions: np.ndarray) -> np.ndarray:
        return self.rows[np.searchsorted(self.offsets, positions, "right") - 1]


@dataclass(frozen=True)
class Grid:
    """Cells of whole rows and columns over a dataset's axes. The last ones may hang over the edge."""

    shape: tuple[int, int]
    row_step: int
    column_step: int

    @classmethod
    def within(cls, most: tuple[int, int], dataset: Dataset) -> "Grid":
        """The finest that has at most so many cells down and across."""
        n_rows, n_bins = 1 if dataset.kind == "spectra" else dataset.binning.n_rows, dataset.binning.n_bins
        row_step, column_step = -(-n_rows // most[0]), -(-n_bins // most[1])
        return cls((-(-n_rows // row_step), -(-n_bins // column_step)), row_step, column_step)

    def image(self, sample: Any, dataset: Dataset) -> np.ndarray:
        """float32: a sample's sum in each cell."""
        if isinstance(sample, np.ndarray):
            starts = np.arange(0, len(sample), self.column_step)
            return (sample if self.column_step == 1 else np.add.reduceat(sample, starts))[None]
        if isinstance(sample, Run):
            from msimg_cli.steps.runs.pooling import pool  # it needs numba, which spectra never import

            return pool(sample, self.row_step, self.column_step, dataset.binning.n_rows)
        points = points_of(sample, dataset)
        return self.summed(points, points.values).astype(np.float32)

    def summed(self, points: Points, weights: np.ndarray) -> np.ndarray:
        cells = np.repeat(points.rows // self.row_step * self.shape[1], np.diff(points.offsets))
        cells += points.columns // self.column_step
        return np.bincount(cells, weights, math.prod(self.shape)).reshape(self.shape)

    def slices(self, box: Box) -> tuple[slice, slice]:
        """The cells that `box` touches."""
        down = slice(max(box.top, 0) // self.row_step, -(-box.bottom // self.row_step))
        return down, slice(max(box.left, 0) // self.column_step, -(-box.right // self.column_step))


def line_offsets(sample: Run | Stack) -> np.ndarray:
    return sample.offsets if isinstance(sample, Run) else np.append(0, sample.counts.cumsum(dtype=np.int64))


def points_of(sample: Run | Stack, dataset: Dataset) -> Points:
    """Where patches overlap, a cell comes once for each."""
    if isinstance(sample, Run):
        rows, columns, values = np.arange(sample.shape[0]), sample.columns, sample.values
    else:
        assert dataset.patches
        size = sample.shape[1]
        boxes = patch_boxes(dataset.patches["preparation"]["settings"]["centers"], size)
        rows = np.concatenate([np.arange(box.top, box.bottom) for box in boxes])
        columns = np.repeat(np.repeat([box.left for box in boxes], size), sample.counts) + sample.columns
        values = sample.values.astype(np.float32)
    # Under `--rows scans` a run may be longer than the axis.
    return Points(line_offsets(sample), np.minimum(rows, dataset.binning.n_rows - 1), columns, values)

"""The whole run as one vector: the cube roots of its sums in cells of time × m/z."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.memo import each_once
from msimg_cli.steps.runs.pooling import pool, pooled_shape
from msimg_cli.system.compiled import compiled

_CELL_SECONDS, _CELL_DA = 40.0, 0.1
MOST_POOLED, MOST_KEPT = 1 << 23, 1 << 18
_CHOOSING_RUNS = 32
_FLOOR_STRIDE = 61  # every so many cells set the noise floor; a prime, so that all m/z have a say


def _unit(roots: np.ndarray) -> np.ndarray:
    """With a mean magnitude of 1, so that the amount injected drops out."""
    return roots / (np.abs(roots).mean() or np.float32(1))


def _noise_floor(sums: np.ndarray, strongest: int | None) -> np.float32:
    """About the sum that `strongest` cells exceed, or 0 if fewer than that hold any signal."""
    if strongest is None or len(sums) <= strongest:
        return np.float32(0)
    return max(np.sort(sums[::_FLOOR_STRIDE])[-1 - strongest // _FLOOR_STRIDE], np.float32(0))


def _strong_cells(run: Run, row_step: int, column_step: int, n_rows: int, strongest: int) -> np.ndarray:
    """Two int32 rows: the positions of the cells above the floor, and the bits of their float32 roots.

    The last column holds the floor's root.
    """
    sums = pool(run, row_step, column_step, n_rows).ravel()
    floor = _noise_floor(sums, strongest)
    positions = np.flatnonzero(sums > floor if floor else sums != 0)
    roots = np.cbrt(np.append(sums[positions], floor))
    return np.stack([np.append(positions, 0).astype(np.int32), roots.view(np.int32)])


@compiled
def _add_above_floor(positions: np.ndarray, roots: np.ndarray, weight: float, total: np.ndarray) -> None:
    for cell in range(len(roots) - 1):
        total[np.uint64(positions[cell])] += (abs(roots[cell]) - roots[-1]) * weight


@compiled
def _place(positions: np.ndarray, roots: np.ndarray, places: np.ndarray, vector: np.ndarray) -> None:
    for cell in range(len(roots) - 1):
        vector[np.uint64(places[np.uint64(positions[cell])])] = roots[cell]


@dataclass(frozen=True)
class Cells:
    """Keeps the cells with most signal in the training runs, in which every class counts alike.

    `options.extra` may give `cell_seconds` and `cell_da`. Cells grow where their grid would be very large.
    In a run with more than `strongest` cells of signal, the weaker ones are noise and all count the same.
    """

    accepts: ClassVar = "runs"
    row_step: int
    column_step: int
    n_rows: int
    kept: np.ndarray  # int32 positions in the flattened grid
    strongest: int | None = None

    @classmethod
    def fit(cls, training: Dataset, options: RepresentationOptions) -> Self:
        binning, strongest = training.binning, 2 * MOST_KEPT
        row_step = max(1, round(options.extra.get("cell_seconds", _CELL_SECONDS) / binning.row_period_s))
        column_step = max(1, round(options.extra.get("cell_da", _CELL_DA) / binning.bin_size_da))
        excess = binning.n_rows / row_step * binning.n_bins / column_step / MOST_POOLED
        if excess > 1:
            row_step, column_step = (math.ceil(step * math.sqrt(excess)) for step in (row_step, column_step))
        shape = pooled_shape((binning.n_rows, binning.n_bins), row_step, column_step)
        total, choosing = np.zeros(math.prod(shape), np.float32), thinned(training, _CHOOSING_RUNS)
        for positions, bits in each_once(
            choosing, _strong_cells, row_step, column_step, binning.n_rows, strongest
        ):
            roots = bits.view(np.float32)
            _add_above_floor(positions, roots, 1 / (float(np.abs(roots).sum()) or 1), total)
        kept = np.flatnonzero(total > 0) if total.any() else np.zeros(1, np.int64)
        if len(kept) > MOST_KEPT:
            kept = np.sort(kept[np.argpartition(total[kept], -MOST_KEPT)[-MOST_KEPT:]].astype(np.int32))
        return cls(row_step, column_step, binning.n_rows, kept.astype(np.int32), strongest)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> Self:
        return cls(**state.settings, n_rows=binning.n_rows, kept=state.arrays["kept"])

    def state(self) -> State:
        settings = {"row_step": self.row_step, "column_step": self.column_step, "strongest": self.strongest}
        return State(settings, {"kept": self.kept})

    def _sums(self, run: Run) -> tuple[np.ndarray, float]:
        """Of the kept cells, and the least that any counts as."""
        sums = pool(run, self.row_step, self.column_step, self.n_rows).ravel()
        return sums[self.kept], float(_noise_floor(sums, self.strongest)) or -math.inf

    def transform(self, sample: Run) -> np.ndarray:
        return _unit(np.cbrt(np.maximum(*self._sums(sample))))

    def transform_changed(self, sample: Run) -> Callable[[Run | None], np.ndarray]:
        """What gives the vector of `sample` plus any small run of changes, without summing it all again."""
        sums, floor = self._sums(sample)
        roots = np.cbrt(np.maximum(sums, floor))
        width = pooled_shape(sample.shape, self.row_step, self.column_step)[1]

        def with_change(change: Run | None) -> np.ndarray:
            if change is None:
                return _unit(roots)
            rows = np.repeat(np.arange(change.shape[0]), np.diff(change.offsets))
            cells = (rows // self.row_step * width + change.columns // self.column_step).astype(np.int32)
            places = np.searchsorted(self.kept, cells).clip(max=len(self.kept) - 1)
            counts = (self.kept[places] == cells) & (rows < self.n_rows)
            places, each = np.unique(places[counts], return_inverse=True)
            changed = roots.copy()
            changed[places] = np.cbrt(
                np.maximum(sums[places] + np.bincount(each, change.values[counts]), floor)
            )
            return _unit(changed)

        return with_change

    def transform_dataset(self, dataset: Dataset) -> Iterator[np.ndarray]:
        """`transform` of each run, from the cells that `fit` has already summed."""
        shape = pooled_shape((self.n_rows, dataset.binning.n_bins), self.row_step, self.column_step)
        places = np.zeros(math.prod(shape), np.int32)  # in the vector, counted from 1; 0 takes the rest
        places[self.kept] = np.arange(1, len(self.kept) + 1)
        grid = self.row_step, self.column_step, self.n_rows, self.strongest
        for positions, bits in each_once(dataset, _strong_cells, *grid):
            roots = bits.view(np.float32)
            vector = np.full(len(self.kept) + 1, roots[-1])
            _place(positions, roots, places, vector)
            yield _unit(vector[1:])

    def positions(self, binning: Binning) -> tuple[np.ndarray, np.ndarray]:
        """The m/z and the time in seconds of each feature."""
        width = pooled_shape((self.n_rows, binning.n_bins), self.row_step, self.column_step)[1]
        rows, columns = np.divmod(self.kept, width)
        mz = binning.mz_min + (columns + 0.5) * self.column_step * binning.bin_size_da
        return mz, binning.rt_min_s + (rows + 0.5) * self.row_step * binning.row_period_s

"""A run: summed raw intensities in a sparse time × m/z matrix."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Run:
    """Compressed sparse rows. Within a row the columns rise strictly, and no value is zero.

    The arrays may be read-only maps of a file.
    """

    offsets: np.ndarray  # int64, one more than the rows, starting at 0
    columns: np.ndarray  # int32
    values: np.ndarray  # float32
    n_bins: int
    origin: Hashable = None  # of a run that is as its dataset stores it: equal for each load of it

    def __post_init__(self) -> None:
        # numba compiles a function once for writable arrays and again for read-only ones.
        for array in (self.offsets, self.columns, self.values):
            array.flags.writeable = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_bins

    @cached_property
    def scale(self) -> float:
        """What MSIMG divides by: the 99.9th percentile of the non-zero cells."""
        return self.percentile(99.9)

    def percentile(self, q: float) -> float:
        """`numpy.percentile` of the non-zero cells, without partitioning all of them."""
        values, n = self.values, len(self.values)
        if n == 0:
            return 0.0
        position = (n - 1) * q / 100
        rank, below = int(position), 0
        if n > 200_000:
            # A thin sample brackets the answer; the bracket is used only if it is seen to hold it.
            thin = np.sort(values[:: n // 20_000])
            middle, margin = int(q / 100 * len(thin)), len(thin) // 50
            low = thin[middle - margin] if middle >= margin else -np.inf
            high = thin[middle + margin] if middle + margin < len(thin) else np.inf
            inside = values >= low
            fewer = n - int(np.count_nonzero(inside))
            if high < np.inf:
                inside &= values <= high
            bracket = values.compress(inside)
            if fewer <= rank and rank + 1 < fewer + len(bracket):
                values, below = bracket, fewer
        ordered = np.partition(values, rank - below)[rank - below :]
        lower = float(ordered[0])
        upper = float(ordered[1:].min()) if len(ordered) > 1 else lower
        return lower + (upper - lower) * (position - rank)

    def is_sound(self) -> bool:
        """Whether the arrays fit together. Compiled loops trust them, and would crash on others."""
        offsets, columns = self.offsets, self.columns
        return bool(
            offsets[0] == 0
            and offsets[-1] == len(columns) == len(self.values)
            and (offsets[1:] >= offsets[:-1]).all()
            and columns.view(np.uint32).max(initial=0) < self.n_bins
        )

    def cut(self, first: int, stop: int) -> "Run":
        """The columns `first:stop`."""
        if (first, stop) == (0, self.n_bins):
            return self
        kept = (self.columns >= first) & (self.columns < stop)
        offsets = self.offsets - np.flatnonzero(~kept).searchsorted(self.offsets)
        return Run(offsets, self.columns[kept] - np.int32(first), self.values[kept], stop - first)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.offsets), shape=self.shape, copy=True)


def scan_period(rt_seconds: np.ndarray) -> float:
    """The median time between scans, or 0 if no two differ in time."""
    steps = np.diff(np.unique(rt_seconds[np.isfinite(rt_seconds)]))
    return float(np.median(steps)) if len(steps) else 0.0

"""The axes of a dataset. Every model carries a copy."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np

from msimg_cli.system import limits
from msimg_cli.system.json_files import Json

Mode = Literal["runs", "spectra", "scans"]
Rows = Literal["time", "scans"]


@dataclass(frozen=True)
class Binning:
    """How scans become a sample.

    Column `i` holds `mz_min + i * bin_size_da <= m/z < mz_min + (i + 1) * bin_size_da`, below `mz_max`,
    unless `mz_points` keeps a table's own axis. Row `j` of a run on the time grid is centred on
    `rt_min_s + j * row_period_s`.
    """

    mode: Mode
    mz_min: float
    mz_max: float
    bin_size_da: float
    n_bins: int
    profile: bool = False  # how a spectrum is read if its file does not say
    mz_points: tuple[float, ...] = ()
    feature_names: tuple[str, ...] = ()
    rows: Rows = "time"
    n_rows: int = 1
    rt_min_s: float = 0.0
    row_period_s: float = 1.0  # under `rows == "scans"`, the median; it only dates the rows
    rt_range_s: tuple[float, float] | None = None  # scans outside it, bounds inclusive, are left out
    polarity: int = 0
    min_tic: float | None = None
    reader: str | None = None
    channel: str | None = None  # which series of scans to take from a file that has several
    # Of a feature table, in the order of `feature_names`; None where the table does not say.
    feature_mz: tuple[float | None, ...] = ()
    feature_rt_s: tuple[float | None, ...] = ()
    may_lack_values: bool = False  # whether a sample may hold NaN for a value that is missing
    # Of an axis that was cut from a wider one, where that began: points on a border then round alike.
    grid_start: float | None = None

    @classmethod
    def of_points(cls, mz: np.ndarray) -> "Binning":
        """The own axis of a table, whose columns lie at the rising `mz`."""
        steps = np.diff(np.unique(mz)) if mz[-1] > mz[0] else np.ones(1)
        low, high = float(mz[0] - steps[0] / 2), float(mz[-1] + steps[-1] / 2)
        return cls("spectra", low, high, float(np.median(steps)), len(mz), mz_points=tuple(mz.tolist()))

    @property
    def has_features(self) -> bool:
        """Whether the columns are separate peaks or compounds, and not the stretches of a spectrum."""
        return bool(self.feature_names) or self.may_lack_values

    @property
    def has_mz(self) -> bool:
        """False for features of which some have only a name; `mz_points` then just numbers them."""
        return not self.feature_names or self.mz_points != tuple(range(1, self.n_bins + 1))

    @cached_property
    def mz_centers(self) -> np.ndarray:
        if self.mz_points:
            return np.array(self.mz_points)
        return self.mz_min + (np.arange(self.n_bins) + 0.5) * self.bin_size_da

    @cached_property
    def mz_edges(self) -> np.ndarray:
        """The `n_bins + 1` borders of the columns; on a table's own axis, midway between its points."""
        if self.mz_points:
            middles = (self.mz_centers[:-1] + self.mz_centers[1:]) / 2
            return np.concatenate([[self.mz_min], middles, [self.mz_max]])
        return np.minimum(self.mz_min + np.arange(self.n_bins + 1) * self.bin_size_da, self.mz_max)

    def mz_window(self, first: int, stop: int) -> tuple[float, float]:
        """The m/z bounds of the columns `first:stop`, cut to the axis."""
        low, high = self.mz_edges[np.clip([first, stop], 0, self.n_bins)]
        return float(low), float(high)

    def rt_window(self, first: int, stop: int) -> tuple[float, float]:
        """The bounds in seconds of the rows `first:stop`, cut to the axis."""
        low, high = self.rt_min_s + (np.clip([first, stop], 0, self.n_rows) - 0.5) * self.row_period_s
        return max(0.0, float(low)), float(high)

    def cropped(self, columns: slice, rows: slice) -> "Binning":
        """These axes, cut to the `columns` and `rows`, which have a start and a stop."""
        cut = replace(
            self, n_rows=rows.stop - rows.start, rt_min_s=self.rt_min_s + rows.start * self.row_period_s
        )
        if columns == slice(0, self.n_bins):
            return cut
        low, high = self.mz_window(columns.start, columns.stop)
        start = self.mz_min if self.grid_start is None else self.grid_start
        n_bins, points = columns.stop - columns.start, self.mz_points[columns]
        return replace(cut, mz_min=low, mz_max=high, n_bins=n_bins, mz_points=points, grid_start=start)

    def first_column_in(self, wider: "Binning") -> int:
        if self.mz_points and wider.mz_points:
            return int(np.searchsorted(wider.mz_centers, self.mz_points[0]))
        return round((self.mz_min - wider.mz_min) / wider.bin_size_da)

    def is_part_of(self, wider: "Binning") -> bool:
        """Whether these columns are some of those of `wider`, which was binned alike. Rows may differ."""
        first = self.first_column_in(wider)
        if self.has_features or not 0 <= first <= wider.n_bins - self.n_bins:
            return self == wider
        cut = wider.cropped(slice(first, first + self.n_bins), slice(0, 1))
        is_on_grid = (
            max(abs(cut.mz_min - self.mz_min), abs(cut.mz_max - self.mz_max)) < 1e-6 * self.bin_size_da
        )
        free = ("mz_min", "mz_max", "grid_start", "n_rows", "rt_min_s", "row_period_s")
        return is_on_grid and self == replace(cut, **{name: getattr(self, name) for name in free})

    def to_json(self) -> Json:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_json(cls, stored: Json) -> "Binning":
        values: Json = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
        binning = cls(**values)
        if not (0 < binning.n_bins <= most_bins(binning.mode) and 0 < binning.n_rows <= limits.MAX_RUN_ROWS):
            raise ValueError(f"{binning.n_rows} rows of {binning.n_bins} bins are outside the limits")
        return binning


def most_bins(mode: Mode) -> int:
    return limits.MAX_RUN_BINS if mode == "runs" else limits.MAX_SPECTRUM_BINS

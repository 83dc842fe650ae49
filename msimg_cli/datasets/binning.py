"""The axes of a dataset. They are frozen when it is made, and every model carries a copy."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np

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

    def to_json(self) -> Json:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_json(cls, stored: Json) -> "Binning":
        values: Json = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
        return cls(**values)

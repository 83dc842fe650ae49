"""One input after binning: the arrays of its shard, and what was learnt of it on the way."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import xxhash

_part, _whole = xxhash.xxh3_64_digest, xxhash.xxh3_64_hexdigest


@dataclass(frozen=True)
class Facts:
    """Stored as JSON in the shard. The lists have one item for each sample that the shard holds."""

    digests: list[str]
    places: list[list[int]]  # [row], [scan], a pixel's [x, y] or [x, y, z], or [] for a whole file
    mz_extent: list[float]  # before any cut to the axis
    refused: list[tuple[int, str]] = field(default_factory=list)  # rows of a table, and why
    left_out: int = 0  # scans that were empty or below the least total ion count
    n_scans: int = 1
    polarity: int = 0
    acquired_at: str = ""
    instrument: str = ""
    rt_extent_s: list[float] = field(default_factory=list)
    scan_period_s: float = 0.0
    stray_times: list[float] = field(default_factory=list)  # of scans far outside `rt_extent_s`
    n_earlier_parts: int = 0  # of its file, each in a shard of its own
    spot: str = ""
    notice: str = ""  # of the reader, on scans that it left out


@dataclass(frozen=True)
class Binned:
    arrays: dict[str, np.ndarray]
    facts: Facts


def _narrow(points: np.ndarray) -> memoryview:
    return np.ascontiguousarray(points, np.float32).data


class Digest:
    """A hash of raw points at float32, so that it survives a change of format, name or binning."""

    def __init__(self) -> None:
        self._mz, self._intensity = xxhash.xxh3_64(), xxhash.xxh3_64()

    def add(self, mz: np.ndarray, intensity: np.ndarray) -> "Digest":
        self._mz.update(_narrow(mz))
        self._intensity.update(_narrow(intensity))
        return self

    def text(self) -> str:
        return _whole(self._mz.digest() + self._intensity.digest())

    @staticmethod
    def of_each(mz: np.ndarray, intensity: np.ndarray, offsets: np.ndarray) -> list[str]:
        """The text of a digest of each scan alone."""
        first, second = _narrow(mz), _narrow(intensity)
        return [_whole(_part(first[a:b]) + _part(second[a:b])) for a, b in pairwise(offsets.tolist())]

    @staticmethod
    def of_rows(mz: np.ndarray, rows: np.ndarray) -> list[str]:
        """The same, for spectra that share the points `mz`."""
        axis = _part(_narrow(mz))
        return [_whole(axis + _part(row.data)) for row in np.ascontiguousarray(rows, np.float32)]

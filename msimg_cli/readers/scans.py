"""The record that every reader yields."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

POSITIVE, NEGATIVE, UNKNOWN_POLARITY = 1, -1, 0
POLARITY_NAMES = {POSITIVE: "positive", NEGATIVE: "negative"}


@dataclass(frozen=True)
class Header:
    """What a file says of itself. Empty text means that it does not say."""

    acquired_at: str = ""  # ISO 8601
    instrument: str = ""
    profile: bool | None = None  # False for centroids, None if the file does not say


@dataclass(frozen=True)
class Scans:
    """Consecutive MS1 scans of one file, in the file's order. A reader yields one or more such blocks.

    Scan `i` holds the points `offsets[i]:offsets[i + 1]`, which need not be sorted and may be none.
    """

    mz: np.ndarray  # float64, flat
    intensity: np.ndarray  # float32 or float64, flat
    offsets: np.ndarray  # int64, one more than the scans, starting at 0
    rt_seconds: np.ndarray  # float64 for each scan; NaN where it has no time
    polarity: np.ndarray  # int8 for each scan: POSITIVE, NEGATIVE or UNKNOWN_POLARITY
    header: Header = Header()
    pixels: np.ndarray | None = None  # int64 (scans, 2): x and y in an imaging section
    ambiguity: str = ""  # why these scans can be described but must not be binned, with the remedy

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def mz_extent(self) -> tuple[float, float]:
        """The least and the greatest m/z; infinity and its negative if there is none."""
        return float(self.mz.min(initial=np.inf)), float(self.mz.max(initial=-np.inf))

    def scan(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The m/z and intensity of one scan."""
        points = slice(self.offsets[index], self.offsets[index + 1])
        return self.mz[points], self.intensity[points]

    def select(self, keep: np.ndarray) -> "Scans":
        """The scans where the boolean `keep` is true."""
        if keep.all():
            return self
        counts = np.diff(self.offsets)
        points = np.repeat(keep, counts)
        return replace(
            self,
            mz=self.mz[points],
            intensity=self.intensity[points],
            offsets=np.concatenate([[0], np.cumsum(counts[keep])]),
            rt_seconds=self.rt_seconds[keep],
            polarity=self.polarity[keep],
            pixels=None if self.pixels is None else self.pixels[keep],
        )

    def total_ion_counts(self) -> np.ndarray:
        """The summed intensity of each scan, as float64."""
        totals = np.zeros(len(self))
        filled = np.diff(self.offsets) > 0
        totals[filled] = np.add.reduceat(self.intensity, self.offsets[:-1][filled], dtype=np.float64)
        return totals


def single_scan(
    mz: np.ndarray, intensity: np.ndarray, header: Header, polarity: int = UNKNOWN_POLARITY
) -> Scans:
    """One spectrum with no time."""
    return Scans(
        np.asarray(mz, np.float64),
        intensity,
        np.array([0, len(mz)]),
        np.array([np.nan]),
        np.array([polarity], np.int8),
        header,
    )

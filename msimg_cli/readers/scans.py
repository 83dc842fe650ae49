"""The record that every reader yields."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from msimg_cli.system.errors import MsimgError

POSITIVE, NEGATIVE, UNKNOWN_POLARITY = 1, -1, 0
POLARITY_NAMES = {POSITIVE: "positive", NEGATIVE: "negative"}
FULL = ""  # the kind of an ordinary scan
_SECONDS = {
    **dict.fromkeys(["uo:0000028", "millisecond", "milliseconds", "msec", "ms"], 1e-3),
    **dict.fromkeys(["uo:0000010", "ms:1000039", "second", "seconds", "sec", "s"], 1.0),
    **dict.fromkeys(["uo:0000031", "ms:1000038", "minute", "minutes", "min"], 60.0),
    **dict.fromkeys(["uo:0000032", "hour", "hours"], 3600.0),
}


class Channel(NamedTuple):
    """What may differ between the scans of one file. Each field is a word for `--channel`, or empty."""

    kind: str = FULL  # or "SIM" or "zoom"
    analyser: str = ""  # "FTMS"
    voltage: str = ""  # of FAIMS: "-45V"
    source_cid: str = ""  # "sid30V"
    window: str = ""  # of m/z: "300-2000"
    function: str = ""  # Waters' "function2", or SCIEX's "experiment2"
    plane: str = ""  # of an image: "plane2"


@dataclass(frozen=True)
class Header:
    """What a file says of itself. Empty text means that it does not say."""

    acquired_at: str = ""  # ISO 8601
    instrument: str = ""
    profile: bool | None = None  # False for centroids, None if the file does not say
    spot: str = ""  # on a MALDI plate: "A2"
    grid: tuple[int, int] | None = None  # an image's width and height in pixels
    ion_mobility: bool = False  # whether a frame's drift bins are scans or points of their own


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
    pixels: np.ndarray | None = None  # int64 (scans, 2): x to the right and y down, in an imaging section
    ambiguity: str = ""  # why these scans can be described but must not be binned, with the remedy
    planes: np.ndarray | None = None  # int64 for each scan: the z of its pixel, if the file states any
    channels: tuple[Channel, ...] = ()  # for each scan; or none, if nothing tells the scans apart
    notice: str = ""  # what was left out of the file that a user may have expected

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
            planes=None if self.planes is None else self.planes[keep],
            channels=tuple(compress(self.channels, keep.tolist())),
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


def seconds_in(*spellings: str) -> float:
    """The seconds in a unit, by the first of its spellings that is known."""
    for spelling in spellings:
        if spelling.lower() in _SECONDS:
            return _SECONDS[spelling.lower()]
    named = " ".join(spellings).strip()
    raise MsimgError(f"unknown time unit {named!r}; convert the file again, with times in seconds")

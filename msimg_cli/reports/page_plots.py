"""The spectra, the plate map and the trend on the page of `predict --page`, as coordinates for its SVG."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from msimg_cli.prediction.prediction import Prediction

_POINTS = 400
_SPOT = re.compile(r"([A-Z]{1,2})0*([1-9]\d?)")
_PLATE_ROWS = [*ascii_uppercase, *("A" + letter for letter in "ABCDEF")]
_PLATE_SIZES = (8, 12), (16, 24), (32, 48)
_BRUKER = re.compile(r"/\d+_([A-Z]{1,2}\d+)/\d+/\w+/fid$")
_CONTROL = re.compile(r"(?<![a-z])(qc|pool|blank)(?![a-z])", re.IGNORECASE)


def thumbnail(summary: np.ndarray | None) -> np.ndarray | None:
    """A sample's summary as at most 400 uint8 heights up to 100, on a square-root scale, peaks kept."""
    if summary is None or summary.dtype == np.uint8:
        return summary
    lowest = np.fmin.reduce(summary, initial=0)  # a table may hold logarithms, and missing values
    heights = np.sqrt(np.nan_to_num(summary - lowest, posinf=0))
    starts = np.unique(np.linspace(0, len(heights), _POINTS, endpoint=False).astype(int))
    heights = np.maximum.reduceat(heights, starts)
    return np.rint(100 * heights / (heights.max() or 1)).astype(np.uint8)


@lru_cache(512)
def _path(heights: bytes) -> str:
    step = f"{_POINTS / len(heights):.4g}"
    return "M0 0" + "".join(f"V{height}h{step}" for height in heights) + "V0"


def spectrum_path(heights: np.ndarray | None) -> str:
    """The SVG outline of a `thumbnail`, 400 wide and 100 high."""
    return "" if heights is None else _path(heights.tobytes())


def with_short_name(prediction: Prediction) -> Prediction:
    """Without the folders that Bruker's software adds. They also give the spot of a file that failed."""
    match = _BRUKER.search(prediction.sample)
    if not match:
        return prediction
    return replace(prediction, sample=prediction.sample[: match.start()], spot=prediction.spot or match[1])


def role_of(prediction: Prediction) -> str:
    """As its sheet says or, for a file with no sheet, as its name does."""
    named = _CONTROL.search(prediction.sample.rpartition("/")[2])
    if prediction.source.role != "sample" or not named:
        return prediction.source.role
    return "blank" if named[1].lower() == "blank" else "qc"


class Plate(NamedTuple):
    rows: Sequence[str]
    columns: range
    spots: dict[tuple[str, int], Prediction]  # the newest first


def plate_of(predictions: Sequence[Prediction]) -> Plate | None:
    """The plate in hand: back from the newest answer until a spot comes round again or the batch changes."""
    spots: dict[tuple[str, int], Prediction] = {}
    for one in reversed(predictions):
        match = _SPOT.fullmatch(one.spot.upper())
        if not match or match[1] not in _PLATE_ROWS or int(match[2]) > _PLATE_SIZES[-1][1]:
            continue
        spot = match[1], int(match[2])
        if spots and spot == next(reversed(spots)):  # several spectra of one spot
            continue
        if spot in spots or (spots and one.source.batch != next(iter(spots.values())).source.batch):
            break
        spots[spot] = one
    if not spots:
        return None
    lowest, last = max(_PLATE_ROWS.index(row) for row, _ in spots), max(column for _, column in spots)
    height, width = next(size for size in _PLATE_SIZES if lowest < size[0] and last <= size[1])
    return Plate(_PLATE_ROWS[:height], range(1, width + 1), spots)


class Trend(NamedTuple):
    """Places run from 0 to 1: x in the order of the answers, y upwards on a logarithmic scale."""

    points: list[tuple[float, float, str, Prediction]]  # with the role
    ticks: list[tuple[float, str]]
    qc_signals: list[float]


def trend_of(predictions: Sequence[Prediction]) -> Trend | None:
    """Signal relative to the median of the samples shown."""
    measured = [one for one in predictions if one.signal is not None and np.isfinite(one.signal)]
    signals = np.array([one.signal for one in measured])
    if not (signals > 0).any():
        return None
    logs = np.log2(np.maximum(signals / np.median(signals[signals > 0]), 2**-10))
    low, high = min(-1, int(np.floor(logs.min()))), max(1, int(np.ceil(logs.max())))
    step = -(-(high - low) // 6)
    powers = [power for power in range(low, high + 1) if power % step == 0]
    roles = list(map(role_of, measured))
    xs = (np.arange(len(measured)) + 0.5) / len(measured)
    return Trend(
        list(zip(xs.tolist(), ((logs - low) / (high - low)).tolist(), roles, measured, strict=True)),
        [((p - low) / (high - low), f"{2**p} ×" if p >= 0 else f"1/{2**-p}") for p in powers],
        [float(signal) for signal, role in zip(signals, roles, strict=True) if role == "qc"],
    )

"""Totals over the MS1 scans of a raw file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.readers.channels import ChannelChoice
from msimg_cli.readers.choose import naming_the_file, stored_scans
from msimg_cli.readers.scans import POLARITY_NAMES, Header, Scans


def summarise(path: Path, reader: str | None = None, channel: str | None = None) -> dict[str, Any]:
    """What `msimg info` says of a raw file, over all polarities and full scans. What it lacks is None."""
    choice = ChannelChoice(channel)
    with naming_the_file(path):
        totals = _totals(choice.blocks(stored_scans(path, reader), every_full_scan=True))
    taken = None if totals["ambiguity"] else " ".join(choice.counts(taken_only=True))
    return totals | {"channels": choice.counts(), "channel": taken or None}


def _totals(blocks: Iterable[Scans]) -> dict[str, Any]:
    scans = points = empty = untimed = pixels = 0
    total = 0.0
    mz_ends: list[float] = []
    rt_ends: list[float] = []
    polarities: set[int] = set()
    header, ambiguity = None, ""
    for block in blocks:
        times = block.rt_seconds[~np.isnan(block.rt_seconds)]
        scans += len(block)
        points += len(block.mz)
        empty += int(np.count_nonzero(np.diff(block.offsets) == 0))
        untimed += len(block) - len(times)
        pixels += 0 if block.pixels is None else len(block)
        total += float(block.intensity.sum(dtype=np.float64))
        if len(block.mz):
            mz_ends += block.mz_extent
        if len(times):
            rt_ends += float(times.min()), float(times.max())
        polarities.update(block.polarity.tolist())
        header, ambiguity = header or block.header, ambiguity or block.ambiguity
    header = header or Header()
    return {
        "ms1_spectra": scans,
        "ms1_points": points,
        "ms1_intensity_sum": total,
        "mz_min": min(mz_ends, default=None),
        "mz_max": max(mz_ends, default=None),
        "rt_min_s": min(rt_ends, default=None),
        "rt_max_s": max(rt_ends, default=None),
        "polarities": sorted(name for sign, name in POLARITY_NAMES.items() if sign in polarities),
        "ms1_empty_spectra": empty,
        "ms1_without_time": untimed,
        "pixels": pixels or None,
        "profile": header.profile,
        "acquired_at": header.acquired_at or None,
        "instrument": header.instrument or None,
        "spot": header.spot or None,
        "ambiguity": ambiguity or None,
    }

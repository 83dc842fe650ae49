"""Totals over the MS1 scans of a raw file."""

from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import POLARITY_NAMES, Header


def summarise(path: Path, reader: str | None = None) -> dict[str, Any]:
    """What `msimg info` says of a raw file, over all polarities. What the file lacks is None."""
    scans = points = empty = untimed = pixels = 0
    total = 0.0
    mz_ends: list[float] = []
    rt_ends: list[float] = []
    polarities: set[int] = set()
    header, ambiguity = None, ""
    for block in read_scans(path, reader):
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
        "ambiguity": ambiguity or None,
    }

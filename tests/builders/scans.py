"""Scans as a test describes them, and the comparison of what a reader gave with them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from msimg_cli.readers.choose import read_scans


@dataclass
class Scan:
    mz: object
    intensity: object
    rt: float | None = None  # in seconds
    polarity: int = 1
    level: int | None = 1
    unit: str = "second"  # in which the time is written
    id: str = ""
    terms: list[str] = field(default_factory=list)  # further cvParams, as XML
    pixel: tuple[int, ...] | None = None  # x, y and perhaps z
    attributes: str = ""  # further ones of an mzXML scan


def random_scans(count=5, points=20, seed=0):
    """Values that float32 and int32 both hold exactly. The scans differ in length."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(points // 2 + 1, points + 1, count)
    return [
        Scan(
            np.sort(rng.integers(100 * 64, 900 * 64, size)) / 64,
            rng.integers(1, 100_000, size).astype(float),
            rt=10 + 1.5 * number,
        )
        for number, size in enumerate(sizes)
    ]


def read_back(path, reader=None, channel=None):
    scans = []
    for block in read_scans(path, reader, channel):
        assert block.mz.dtype == np.float64 and block.intensity.dtype in (np.float32, np.float64)
        for i, rt in enumerate(block.rt_seconds):
            pixel = None if block.pixels is None else tuple(block.pixels[i])
            pixel = pixel if block.planes is None else (*pixel, block.planes[i])
            scans.append(Scan(*block.scan(i), None if np.isnan(rt) else rt, block.polarity[i], pixel=pixel))
    return scans


def assert_same(found, expected, rtol=0.0):
    assert [(s.polarity, s.pixel, s.rt is None) for s in found] == [
        (s.polarity, s.pixel, s.rt is None) for s in expected
    ]
    assert_allclose([s.rt or 0 for s in found], [s.rt or 0 for s in expected], rtol=1e-12)
    assert_array_equal([len(s.mz) for s in found], [len(s.mz) for s in expected])
    for name in ("mz", "intensity"):
        flat = [np.concatenate([[], *(getattr(s, name) for s in scans)]) for scans in (found, expected)]
        assert_allclose(*flat, rtol=rtol)


def assert_reads(path, expected, rtol=0.0, reader=None, channel=None):
    assert_same(read_back(path, reader, channel), expected, rtol)

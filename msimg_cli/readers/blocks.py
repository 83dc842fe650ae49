"""Gathering decoded scans into blocks of `Scans` with no NumPy call for each, and naming a faulty one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from msimg_cli.readers.scans import Channel, Header, Scans
from msimg_cli.system.errors import MsimgError

# A block this small is still in the processor's cache when it is binned.
BLOCK_POINTS = 1 << 17
BLOCK_SCANS = 1 << 14
_FRAME_POINTS = 1 << 25  # up to this, the scans of an ion-mobility frame stay in one block

Bytes = bytes | bytearray | memoryview


class BadScanError(MsimgError):
    """A fault within one scan."""


@contextmanager
def reported(scan_number: Callable[[], int]) -> Iterator[None]:
    """Add to a scan's fault, or to a number that does not parse, which scan it is and the remedy."""
    try:
        yield
    except (BadScanError, ValueError) as fault:
        cause = fault if isinstance(fault, BadScanError) else f"a value is damaged ({str(fault)[:80]})"
        raise MsimgError(f"scan {scan_number()}: {cause}; copy or convert the file again") from None


class Form(NamedTuple):
    """What the scans of one block share."""

    mz_type: str  # NumPy's name, such as "<f8"
    intensity_type: str  # empty where m/z and intensity alternate in the first array
    header: Header


# Form, number of points, m/z, intensity, seconds, polarity, pixel (x, y and perhaps z), channel.
# A plain tuple, as there may be millions.
RawScan = tuple[Form, int, Bytes, Bytes, float, int, tuple[int, ...] | None, Channel]


def gather(scans: Iterable[RawScan], ambiguity: Callable[[], str] = str) -> Iterator[Scans]:
    """The last block carries what `ambiguity` says once every scan has been read."""
    held: list[RawScan] = []
    points = 0
    for scan in scans:
        if held and (points >= BLOCK_POINTS or len(held) >= BLOCK_SCANS or scan[0] != held[-1][0]):
            form, last = scan[0], held[-1]
            in_frame = form.header.ion_mobility and scan[4] == last[4] and form[:2] == last[0][:2]
            if not in_frame or points >= _FRAME_POINTS:
                yield _block(held)
                held, points = [], 0
        held.append(scan)
        points += scan[1]
    if held:
        yield replace(_block(held), ambiguity=ambiguity())


def as_intensity(values: np.ndarray) -> np.ndarray:
    """Contiguous native floats, in the narrower type only where it loses nothing."""
    return np.ascontiguousarray(values, np.float32 if np.can_cast(values.dtype, np.float32) else np.float64)


def _block(scans: list[RawScan]) -> Scans:
    forms, counts, mz_parts, intensity_parts, times, polarities, pixels, channels = zip(*scans, strict=True)
    form, places = forms[-1], None if pixels[0] is None else np.array(pixels, np.int64)
    mz = np.frombuffer(bytearray().join(mz_parts), form.mz_type)
    if form.intensity_type:
        intensity = np.frombuffer(bytearray().join(intensity_parts), form.intensity_type)
    else:
        mz, intensity = mz[0::2], mz[1::2]
    with np.errstate(invalid="ignore"):  # a NaN is reported later, with the file's name
        return Scans(
            np.ascontiguousarray(mz, np.float64),
            as_intensity(intensity),
            np.cumsum((0, *counts), dtype=np.int64),
            np.array(times, np.float64),
            np.array(polarities, np.int8),
            form.header,
            None if places is None else places[:, :2],
            planes=None if places is None or places.shape[1] == 2 else places[:, 2],
            channels=channels if channels.count(Channel()) < len(channels) else (),
        )

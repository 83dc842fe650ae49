"""ANDI-MS (AIA) netCDF."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.io import netcdf_file

from msimg_cli.readers.blocks import BLOCK_POINTS, as_intensity
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Header, Scans, seconds_in
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import is_gzipped, open_bytes

_NO_TIME = -9999
_UNWRITTEN = {"f": 9.9e36, "i": -2147483647}  # netCDF fills the space that a writer never reached
_STAMP = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)\D?(\d\d):?(\d\d):?(\d\d)(?:([+-]\d\d):?(\d\d))?")
_CUT_SHORT = "the file is cut short (truncated) or damaged; copy or export it again"

# The file is mapped, and unmapped when the last array that refers to it goes, as SciPy's warning says.
warnings.filterwarnings("ignore", "Cannot close a netcdf_file", RuntimeWarning)


def read(path: Path) -> Iterator[Scans]:
    with _unpacked(path) as file, _opened(file) as cdf:
        if "mass_values" not in cdf.variables and "intensity_values" not in cdf.variables:
            return  # a chromatogram, which has the same ending
        mz, intensity = _variable(cdf, "mass_values"), _variable(cdf, "intensity_values")
        if mz.shape != intensity.shape:
            raise MsimgError("mass_values and intensity_values differ in length; export the file again")
        offsets, flags = _offsets(cdf, len(mz.data))
        if 8 * np.diff(offsets).max(initial=0) > limits.MAX_ARRAY_BYTES:
            raise MsimgError(f"a scan is past the limit of {limits.MAX_ARRAY_BYTES >> 20:,} MB for one array")
        times, header, polarity = _times(cdf, len(offsets) - 1), _header(cdf), _polarity(cdf)
        first = 0
        while first < len(times):
            stop = min(int(np.searchsorted(offsets, offsets[first] + BLOCK_POINTS)), len(times))
            sizes = np.diff(offsets[first : stop + 1])
            points: slice | np.ndarray = slice(offsets[first], offsets[stop])
            if flags[first:stop].any():
                indices, ends = np.arange(offsets[first], offsets[stop]), offsets[first + 1 : stop + 1]
                points = indices[indices < np.repeat(ends - flags[first:stop], sizes)]
            yield Scans(
                np.asarray(_scaled(mz, points), np.float64),
                _scaled(intensity, points),
                np.append(0, np.cumsum(sizes - flags[first:stop])),
                times[first:stop],
                np.full(stop - first, polarity, np.int8),
                header,
            )
            first = stop


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    """A real file, which can be mapped, so that memory does not grow with it."""
    with open_bytes(path) as source:
        if not is_gzipped(path):
            yield source
            return
        with tempfile.TemporaryFile() as copy:
            while chunk := source.read(1 << 20):
                copy.write(chunk)
                if copy.tell() > limits.MAX_NETCDF_BYTES:
                    raise MsimgError(f"unpacks to more than the limit of {limits.MAX_NETCDF_BYTES >> 30} GB")
            copy.seek(0)
            yield copy


def _opened(file: BinaryIO) -> Any:
    magic = file.read(4)
    if magic in (b"\x89HDF", b"CDF\x05"):
        raise MsimgError("ANDI files are classic netCDF, and this is not; convert it with nccopy -k classic")
    if magic not in (b"CDF\x01", b"CDF\x02"):
        raise MsimgError("not a netCDF file, whatever its name says; export it again")
    file.seek(0)
    try:
        return netcdf_file(file, mmap=True)
    except (ValueError, TypeError, LookupError, MemoryError):
        raise MsimgError(_CUT_SHORT) from None


def _variable(cdf: Any, name: str) -> Any:
    if name not in cdf.variables:
        raise MsimgError(f"it lacks the variable {name}; export the file again")
    return cdf.variables[name]


def _scaled(variable: Any, part: slice | np.ndarray) -> np.ndarray:
    stored = variable.data[part]
    values = as_intensity(stored.astype(stored.dtype.newbyteorder("=")))
    fill = _UNWRITTEN[stored.dtype.kind]
    if len(values) and (fill < values.max() < np.inf if fill > 0 else values.min() == fill):
        raise MsimgError("it holds fewer points than it declares: some were never written; export it again")
    scale, offset = float(getattr(variable, "scale_factor", 1)), float(getattr(variable, "add_offset", 0))
    return values if (scale, offset) == (1, 0) else values.astype(np.float64) * scale + offset


def _offsets(cdf: Any, n_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the scans start, and how many entries at the end of each are flags of its peaks, not points.

    `scan_index` prevails: tools that trim a file update it, and leave `point_count` as it was.
    """
    counts, flags = (
        cdf.variables[name].data.astype(np.int64) if name in cdf.variables else None
        for name in ("point_count", "flag_count")
    )
    flags = 0 if flags is None else np.maximum(flags, 0)
    if counts is not None and "scan_index" not in cdf.variables:
        offsets = np.concatenate([[0], np.cumsum(counts + flags)])
    else:
        offsets = np.append(_variable(cdf, "scan_index").data.astype(np.int64), n_points)
        if counts is not None and len(counts):
            for scan in np.flatnonzero((counts == 0) & (offsets[:-1] < 0))[::-1]:  # a mark for "empty"
                offsets[scan] = offsets[scan + 1]
            for sizes in counts + flags, counts:
                if np.array_equal(np.diff(offsets[:-1]), sizes[:-1]):
                    offsets[-1] = max(offsets[-2] + counts[-1], min(offsets[-2] + sizes[-1], n_points))
                    break
    if offsets.max() > n_points:
        raise MsimgError(f"it holds fewer points ({n_points:,}) than its scans declare; export it again")
    if offsets[0] < 0 or (np.diff(offsets) < 0).any():
        raise MsimgError("its index of scans is out of order; export the file again")
    sizes = np.diff(offsets)
    return offsets, np.where(sizes == counts, 0, np.minimum(flags, sizes))  # some count flags and store none


def _times(cdf: Any, n_scans: int) -> np.ndarray:
    variable = cdf.variables.get("scan_acquisition_time")
    if variable is None:
        return np.full(n_scans, np.nan)
    if variable.shape != (n_scans,):
        raise MsimgError(f"it has {n_scans:,} scans but another number of times; export the file again")
    times = _scaled(variable, slice(None)).astype(np.float64)
    return np.where(times == _NO_TIME, np.nan, times * seconds_in(_text(variable, "units") or "second"))


def _text(holder: Any, attribute: str) -> str:
    value = getattr(holder, attribute, b"")
    return value.decode("latin-1").strip("\0 ") if isinstance(value, bytes) else ""


def _polarity(cdf: Any) -> int:
    said = _text(cdf, "test_ionization_polarity").lower()
    return {"pos": POSITIVE, "neg": NEGATIVE}.get(said[:3], UNKNOWN_POLARITY)


def _header(cdf: Any) -> Header:
    acquired_at = ""
    if stamp := _STAMP.match(_text(cdf, "experiment_date_time_stamp")):
        acquired_at = stamp.expand(r"\1-\2-\3T\4:\5:\6" + (r"\7:\8" if stamp[7] else ""))
    maker, model, name = (
        cdf.variables[key].data[:1].tobytes().split(b"\0")[0].decode("latin-1").strip()
        if key in cdf.variables
        else ""
        for key in ("instrument_mfr", "instrument_model", "instrument_name")
    )
    profile = {"cent": False, "cont": True}.get(_text(cdf, "experiment_type").lower()[:4])
    return Header(acquired_at, f"{maker} {model}".strip() or name, profile)

"""mzMLb: an HDF5 file that holds an mzML document, and its arrays end to end in datasets."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import h5py
import numpy as np

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import Bytes
from msimg_cli.readers.codecs import NUMPRESS, Encoding
from msimg_cli.readers.mzml import Spectra, count_slot
from msimg_cli.readers.mzml_plan import Array, Fetch
from msimg_cli.readers.scans import Scans
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import is_gzipped

with suppress(ImportError):
    import hdf5plugin  # noqa: F401  (importing it registers the Blosc filters)

_WINDOW_VALUES = 1 << 20


def read(path: Path) -> Iterator[Scans]:
    if is_gzipped(path):
        raise MsimgError("mzMLb is compressed already, and cannot be read through gzip; unzip it")
    with _opened(path) as file:
        window = cache(partial(_Window, file))
        spectra = Spectra(cast(BinaryIO, _Text(window("mzML"))))
        if "mzML_spectrumIndex" in file:  # where each spectrum starts, and where the last ends
            spectra.records.tail.indexed = len(file["mzML_spectrumIndex"]) - 1
        yield from spectra.read(partial(_in_datasets, window))


def _opened(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as failure:
        if "truncated" in str(failure):
            raise MsimgError("the file is cut short (truncated); copy or convert it again") from None
        if "signature not found" in str(failure):
            raise MsimgError(
                "not an HDF5 file, as mzMLb is, whatever its name says; convert it again"
            ) from None
        raise


class _Window:
    """A dataset, read well ahead: HDF5 is slow to call, and unpacks a whole chunk each time."""

    def __init__(self, file: h5py.File, name: str) -> None:
        # HDF5 has three ways to keep a dataset in another file, and none is followed.
        linked = "/" in name or not isinstance(file.get(name, getlink=True), h5py.HardLink)
        if linked or file[name].external or file[name].is_virtual:
            raise MsimgError(f"it lacks the dataset {name!r}; convert the file again")
        self._dataset = file[name]
        settings = self._dataset.id.get_create_plist()
        if not all(h5py.h5z.filter_avail(settings.get_filter(n)[0]) for n in range(settings.get_nfilters())):
            raise MsimgError(
                'its compression needs the extra blosc (pip install ".[blosc]"); or convert it with zlib'
            )
        self._step = (self._dataset.chunks or [1])[0]
        if self._step * self._dataset.dtype.itemsize > limits.MAX_ARRAY_BYTES:
            raise MsimgError(f"a chunk of its dataset {name!r} is past the limit for one array")
        self._start, self._held = 0, self._dataset[:0]

    def take(self, start: int, count: int) -> np.ndarray:
        if not self._start <= start <= start + count <= self._start + len(self._held):
            chunks = -(-(start + max(count, _WINDOW_VALUES)) // self._step)
            self._start, self._held = start, self._dataset[start : chunks * self._step]
        return self._held[start - self._start :][:count]


class _Text(io.RawIOBase):
    def __init__(self, window: _Window) -> None:
        self._window, self._at = window, 0

    def read(self, size: int = -1) -> bytes:
        text = self._window.take(self._at, size).tobytes()
        self._at += len(text)
        return text.rstrip(b"\0")  # some writers leave the dataset longer than the document


def _in_datasets(window: Any, array: Array) -> Fetch:
    encoding = replace(array.encoding, compression="")  # HDF5 has undone it
    name, offset, length = map(array.slot, (cv.HDF5_DATASET, cv.HDF5_OFFSET, cv.HDF5_COUNT))
    encoded_length = array.shape.slot(array.element.get("encodedLength"))
    raw, plain = Encoding("u1"), Encoding(encoding.dtype)
    declared = count_slot(array) if encoding.transform in NUMPRESS else length

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        take, start, count = window(values[name].decode()).take, int(values[offset]), int(values[length])
        is_numpress = encoding.transform in NUMPRESS
        if is_numpress and take(start, 0).itemsize == 1:
            size = int(values[encoded_length] or 0)
            if not size:  # psims counts the bytes where msconvert counts the values
                size, count = count, int(values[declared])
            return count, encoding.decode(take(start, raw.size(size)).tobytes(), count)
        encoding.size(count)
        stored = take(start, count).astype(encoding.dtype, copy=False).tobytes()
        # psims names numpress's pic and slof, but stores the plain values.
        return count, (plain if is_numpress else encoding).decode(stored, count)

    return fetch

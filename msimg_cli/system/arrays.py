"""Arrays in safetensors files, with checksums. No pickle is ever written or loaded.

safetensors writes them. It cannot read one without mapping the file, which on Windows would pin the file's
folder, so reading is done here. No function leaves a file open on Windows.
"""

import errno
import json
import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, json_text
from msimg_cli.system.outputs import atomic_file

Arrays = dict[str, np.ndarray]

_CHECKED_BYTES = 1 << 16  # about this much has one checksum, so that a few rows can be checked alone
_checked: set[tuple[int, ...]] = set()


class _Stored(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    checksums: list[str] | None  # files of format 1 have none


def _rows_per_checksum(shape: Sequence[int], dtype: np.dtype) -> int:
    return max(1, _CHECKED_BYTES // max(1, math.prod(shape[1:]) * dtype.itemsize))


def _checksums(array: np.ndarray) -> list[str]:
    rows, step = np.atleast_1d(array), _rows_per_checksum(array.shape, array.dtype)
    return [xxh3_64_hexdigest(rows[start : start + step].data) for start in range(0, len(rows), step)]


def _header_checksum(facts: Json, arrays: Mapping[str, np.ndarray | _Stored]) -> str:
    layout = sorted((name, array.shape, array.dtype.str) for name, array in arrays.items())
    return xxh3_64_hexdigest(json_text([facts, layout], None).encode())


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], facts: Json | None = None) -> None:
    """Write a safetensors file, with `facts` as JSON in its header."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    # safetensors would silently scramble an array that is not C-contiguous.
    plain = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    checksums = [
        _header_checksum(facts or {}, plain),
        {name: _checksums(plain[name]) for name in sorted(plain)},
    ]
    # One key, because safetensors writes several in a random order.
    metadata = {"facts": json_text((facts or {}) | {"_checksums": checksums}, None)}
    with atomic_file(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode
        try:
            save_file(plain, draft, metadata)
        except SafetensorError as failure:
            raise OSError(errno.EIO, str(failure), str(path)) from None
        draft.chmod(mode)  # safetensors writes files that only their owner may read


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        raise MsimgError(f"{path}: damaged or cut short; copy or build it again") from None


def _read_header(path: Path) -> tuple[dict[str, _Stored], Json]:
    with path.open("rb") as file:
        size, start = os.fstat(file.fileno()).st_size, 8 + int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(start - 8) if start <= size else b"")
    facts = json.loads((header.pop("__metadata__", None) or {}).get("facts", "{}"))
    expected, checksums = facts.pop("_checksums", (None, dict.fromkeys(header)))
    arrays = {}
    for name, entry in header.items():
        code, shape, (first, last) = entry["dtype"], tuple(entry["shape"]), entry["data_offsets"]
        dtype = np.dtype("?" if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}")
        if not 0 <= first <= last <= size - start or last - first != math.prod(shape) * dtype.itemsize:
            raise ValueError(name)
        arrays[name] = _Stored(start + first, shape, dtype, checksums[name])
    if expected not in (None, _header_checksum(facts, arrays)):
        raise ValueError("header")
    return arrays, facts


def _check(array: np.ndarray, stored: _Stored) -> None:
    if stored.checksums is not None and _checksums(array) != stored.checksums:
        raise ValueError("checksum")


def _read(path: Path, stored: _Stored) -> np.ndarray:
    array = np.fromfile(path, stored.dtype, math.prod(stored.shape), offset=stored.offset).reshape(
        stored.shape
    )
    array.flags.writeable = False
    _check(array, stored)
    return array


def _mapped(path: Path, stored: _Stored) -> np.ndarray:
    """Each version of a file is checked once, as training loads every run about ten times."""
    array = np.memmap(path, stored.dtype, "r", stored.offset, stored.shape).view(np.ndarray)
    found = path.stat()
    version = found.st_dev, found.st_ino, found.st_ctime_ns, stored.offset
    if version not in _checked:
        _check(array, stored)
        _checked.add(version)
    return array


def read_facts(path: Path) -> Json:
    """The facts of a safetensors file, without reading its arrays."""
    with _undamaged(path):
        return _read_header(path)[1]


def read_arrays(path: Path, names: Collection[str] = ()) -> tuple[Arrays, Json]:
    """A safetensors file's read-only arrays (all, or those of `names` that it has), and its facts."""
    with _undamaged(path):
        stored, facts = _read_header(path)
        return {
            name: (_mapped if os.name != "nt" and math.prod(one.shape) > _CHECKED_BYTES else _read)(path, one)
            for name, one in stored.items()
            if name in (names or stored)
        }, facts


def matrix_reader(path: Path, name: str) -> Callable[[int, int], np.ndarray]:
    """A function from `first, stop` to those rows of one matrix in a safetensors file, read-only."""
    with _undamaged(path):
        offset, (n_rows, width), dtype, checksums = _read_header(path)[0][name]
    step = _rows_per_checksum((n_rows, width), dtype) if checksums else 1

    def rows(first: int, stop: int) -> np.ndarray:
        with _undamaged(path):
            if not 0 <= first <= stop <= n_rows:
                raise IndexError(first)
            low, high = first // step, -(-stop // step)
            top, bottom = low * step, min(high * step, n_rows)
            start = offset + top * width * dtype.itemsize
            part = _Stored(start, (bottom - top, width), dtype, checksums and checksums[low:high])
            return _read(path, part)[first - top : stop - top]

    return rows


def copied(arrays: Arrays) -> Arrays:
    """Arrays that may be changed, and no longer depend on their file."""
    return {name: array.copy() for name, array in arrays.items()}

"""JSON, arrays and CSV on disk. No pickle is ever written or loaded."""

import csv
import errno
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from msimg_cli.array_file import ArrayFile
from msimg_cli.errors import MsimgError
from msimg_cli.outputs import atomic_file

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's scalars and arrays


def json_text(value: Any, indent: int | None = 1) -> str:
    return json.dumps(value, indent=indent, default=_plain, allow_nan=False)


def write_json(path: Path, value: Any) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json_text(value) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as failure:
        raise MsimgError(f"{path}: not valid JSON ({failure})") from None


def read_versioned(path: Path, name: str, version: int) -> Json:
    """Read one of the stored formats, which says its `format` and `format_version`."""
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.get("format") != name:
        raise MsimgError(f"{path}: not an {name} file")
    if stored.get("format_version") != version:
        raise MsimgError(
            f"{path}: format version {stored.get('format_version')}, "
            f"and this msimg reads {version}; upgrade msimg"
        )
    return stored


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], facts: Json | None = None) -> None:
    """Write a safetensors file, with `facts` as JSON in its header."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    # safetensors would silently scramble an array that is not C-contiguous.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {"facts": json_text(facts, indent=None)} if facts else None
    with atomic_file(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode
        try:
            save_file(contiguous, draft, metadata)
        except SafetensorError as failure:
            raise OSError(errno.EIO, str(failure), str(path)) from None
        draft.chmod(mode)  # safetensors writes files that only their owner may read


_DTYPES = {"F": "f", "I": "i", "U": "u"}


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError):
        raise _damaged(path) from None


def _damaged(path: Path) -> MsimgError:
    return MsimgError(f"{path}: damaged or cut short; copy or build it again")


def _mapped(path: Path) -> tuple[dict[str, tuple[int, np.ndarray]], str]:
    """Each array with its offset in the file, and the text of the facts."""
    content = np.memmap(path, np.uint8, "r").view(np.ndarray)
    start = 8 + int(content[:8].view("<u8")[0])
    header = json.loads(content[8:start].tobytes())
    metadata = header.pop("__metadata__", None) or {}
    arrays = {}
    for name, entry in header.items():
        code = entry["dtype"]
        dtype = "?" if code == "BOOL" else f"<{_DTYPES[code[0]]}{int(code[1:]) // 8}"
        first, last = (start + offset for offset in entry["data_offsets"])
        arrays[name] = first, content[first:last].view(dtype).reshape(entry["shape"])
    return arrays, metadata.get("facts", "{}")


def read_arrays(path: Path, with_facts: bool = True) -> tuple[Arrays, Json]:
    """The arrays of a safetensors file as read-only maps, which cost nothing until used, and its facts."""
    with _undamaged(path):
        placed, facts = _mapped(path)
        return {name: array for name, (_, array) in placed.items()}, json.loads(facts) if with_facts else {}


def row_reader(path: Path, name: str) -> Callable[[int], np.ndarray]:
    """What gives any row of one matrix in a safetensors file. It holds the file open."""
    with _undamaged(path):
        offset, matrix = _mapped(path)[0][name]
        (n_rows, width), dtype = matrix.shape, matrix.dtype
    file = ArrayFile(path.open("rb"))

    def row(number: int) -> np.ndarray:
        if not 0 <= number < n_rows:
            raise _damaged(path)
        return file.read(offset + number * width * dtype.itemsize, (width,), dtype)

    return row


def copied(arrays: Arrays) -> Arrays:
    """Arrays that no longer hold their file open, which on Windows would pin its folder."""
    return {name: array.copy() for name, array in arrays.items()}


def as_text_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(as_text_cell, row) for row in rows)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write rows, the header first."""
    with atomic_file(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_csv_rows(file, rows)

"""A file as text: UTF-8 or UTF-16. Other bytes become U+FFFD, which is refused in a cell that is used."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from json import detect_encoding
from pathlib import Path

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_ARRAY_BYTES, MAX_TABLE_BYTES
from msimg_cli.system.opening import is_gzipped, open_bytes
from msimg_cli.tables.rows import Row

MAX_SPECTRUM_BYTES, MAX_LINE_BYTES = MAX_ARRAY_BYTES // 4, MAX_ARRAY_BYTES // 8
_ENDINGS = (".csv", ".tsv", ".txt", ".xy", ".tabular", ".mztab", ".mwtab")


def is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_ENDINGS)


def _first_bytes(path: Path, most: int) -> bytes:
    if is_gzipped(path):
        with open_bytes(path) as unzipped:
            return unzipped.read(most)
    with io.FileIO(path) as file:  # a buffer would double the cost of a small file
        return file.read(most) if most < 1 << 16 or os.fstat(file.fileno()).st_size > most else file.readall()


def _decoded(content: bytes) -> str:
    return content.decode(detect_encoding(content), "replace")


def read_start(path: Path) -> str:
    return _decoded(_first_bytes(path, 4096))


def read_text(path: Path) -> str:
    """The whole text of one spectrum, with its line endings as they are."""
    content = _first_bytes(path, MAX_SPECTRUM_BYTES + 1)
    if len(content) > MAX_SPECTRUM_BYTES:
        raise MsimgError(f"over the limit of {MAX_SPECTRUM_BYTES >> 20} MB for a spectrum; export it as mzML")
    return _decoded(content)


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    _check_size(path.stat().st_size, 0)
    with open_bytes(path) as file:
        encoding = detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
        yield _bounded_lines(io.TextIOWrapper(file, encoding, errors="replace"))


def _bounded_lines(file: io.TextIOWrapper) -> Iterator[str]:
    total = 0
    while line := file.readline(MAX_LINE_BYTES):
        total += len(line)
        _check_size(total, len(line))
        yield line


def _check_size(of_table: int, of_line: int) -> None:
    if of_table > MAX_TABLE_BYTES or of_line >= MAX_LINE_BYTES:
        raise MsimgError(
            f"over the limit of {MAX_TABLE_BYTES >> 30} GB for a table "
            f"and {MAX_LINE_BYTES >> 20} MB for a line; split it"
        )


def held_whole(rows: Iterable[Row]) -> list[Row]:
    """The rows of something that is not read in batches, such as a sheet."""
    held, size = [], 0
    for row in rows:
        held.append(row)
        size += len(row.text)
        if size > MAX_SPECTRUM_BYTES:
            raise MsimgError(f"over the limit of {MAX_SPECTRUM_BYTES >> 20} MB for a sheet; split it")
    return held

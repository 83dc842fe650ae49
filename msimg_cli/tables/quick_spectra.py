"""The quick way to read most text spectra: a few lines of words, then numbers and nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_MZ
from msimg_cli.tables.numbers import DECIMAL, decimal_mark, parse_block
from msimg_cli.tables.rows import SPACES, split_rows
from msimg_cli.tables.spectrum import (
    may_list_many_spectra,
    mz_position,
    named_positions,
    oriented,
    two_columns,
    two_names,
)
from msimg_cli.tables.table import Spectrum, Table

_POINT = DECIMAL.replace("[.,]", r"\.")
_PAIR = rf"{_POINT} *(?P<comma>,) *{_POINT}|{DECIMAL} *[\t; ] *{DECIMAL}"
_WORDS = r"(?:[ \t]*[^-+.\d\s][^\r\n]*)?\r?\n"
_PLAIN_START = re.compile(rf"(?P<above>(?:{_WORDS}){{0,150}}?)(?P<points>(?: *(?:{_PAIR}) *\r?\n){{4}})")


@dataclass(frozen=True)
class PlainStart:
    offset: int  # of the first point
    delimiter: str
    names: list[str]
    mz_position: int


def plain_start(text: str) -> PlainStart | None:
    """Recognise a spectrum by its first few lines, at a small part of the cost of `open_table`."""
    found = _PLAIN_START.match(text)
    if found is None:
        return None
    above, points, comma = found.group("above", "points", "comma")
    return _plain_start(above, comma or ("\t" if "\t" in points else ";" if ";" in points else SPACES))


@lru_cache(1024)  # the files of a cohort tend to start alike
def _plain_start(above: str, delimiter: str) -> PlainStart | None:
    lines = above.replace("\r", "").split("\n")
    try:
        head = list(split_rows(iter([*lines, f"1{delimiter}1"]), delimiter))
        if two_columns(head) != Spectrum(len(head) - 1):
            return None
        names = two_names(lines)
        return PlainStart(len(above), delimiter, names, mz_position(names))
    except MsimgError:
        return None


def _parse(
    bodies: Sequence[str], delimiter: str, columns: Sequence[int] = (0, 1), width: int = 2
) -> np.ndarray | None:
    """The points of all `bodies`, with the point (-1, -1) between each two."""
    try:
        marks = {"."} if delimiter == "," else {decimal_mark(body, delimiter) for body in bodies} - {None}
    except MsimgError:
        return None
    if len(marks) > 1:
        return None
    text = f"\n-1{delimiter}-1\n".join(body.rstrip("\r\n") for body in bodies)
    block = parse_block(text, delimiter, next(iter(marks), None), width)
    if block is None:
        return None
    points = block if width == 2 else block[:, columns]
    return points if np.isfinite(points).all() else None


def read_plain_spectrum(text: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The m/z and intensities, or None if the text needs `read_spectrum`."""
    start = plain_start(text)
    if start is None or (block := _parse([text[start.offset :]], start.delimiter)) is None:
        return None
    return oriented(block[:, 0], block[:, 1], start.names)


def read_plain_peak_list(text: str, table: Table, first: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The same for a list with further columns of numbers, whose first point is `table.head[first]`."""
    if not 0 < first < len(table.head) or table.head[first].width < 3:
        return None
    names, point = table.head[first - 1].cells, table.head[first]
    if point.width != len(names) or may_list_many_spectra(names) or not (columns := named_positions(names)):
        return None
    body = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", point.number - 1)[-1]
    block = _parse([body], point.delimiter, columns, point.span)
    return None if block is None else oriented(block[:, 0], block[:, 1], [names[n] for n in columns])


def read_plain_spectra(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The m/z, intensities and offsets of all `texts`. None unless all are written alike, in rising order."""
    starts = [start for text in texts if (start := plain_start(text))]
    if len(starts) < len(texts) or len({(start.delimiter, start.mz_position) for start in starts}) != 1:
        return None
    bodies = [text[start.offset :] for text, start in zip(texts, starts, strict=True)]
    block = _parse(bodies, starts[0].delimiter)
    if block is None:
        return None
    mz, intensity = block.T[::-1] if starts[0].mz_position else block.T
    if mz.max() > MAX_MZ:
        return None
    is_point = mz >= 0
    borders = np.flatnonzero(~is_point)
    if len(borders) != len(texts) - 1 or not np.array_equal(np.flatnonzero(mz[1:] < mz[:-1]) + 1, borders):
        return None
    offsets = np.r_[0, borders - np.arange(len(borders)), len(mz) - len(borders)]
    return mz[is_point], intensity[is_point], offsets

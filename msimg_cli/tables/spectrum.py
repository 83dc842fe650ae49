"""One spectrum in two columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from msimg_cli.errors import MsimgError
from msimg_cli.tables.blocks import parse_block
from msimg_cli.tables.names import RT_NAMES, is_intensity_name, is_mz_name, key
from msimg_cli.tables.numbers import DECIMAL, decimal_mark, is_number, proven_mark, read_number
from msimg_cli.tables.rows import SPACES, split_rows
from msimg_cli.tables.shapes import Shape, is_comment, is_point, two_columns
from msimg_cli.tables.table import Table

_POINT = DECIMAL.replace("[.,]", r"\.")
# Most exports: comments or a few lines of words, then pairs of numbers and nothing else.
_PAIR = rf"{_POINT} *(?P<comma>,) *{_POINT}|{DECIMAL} *[\t; ] *{DECIMAL}"
_PLAIN_START = re.compile(rf"(?P<above>(?:(?:[ \t]*[^-+.\d\s].*)?\n){{0,150}}?)(?: *(?:{_PAIR}) *\n){{4}}")
_OF_MANY_SPECTRA = ("sample", "file", "label", "scan", "spectrum", *RT_NAMES)
_LEAST_TELLING_POINTS, _LEAST_SWEEP_POINTS = 6, 20


@dataclass(frozen=True)
class PlainStart:
    offset: int  # of the first point
    delimiter: str
    names: list[str]


def plain_start(text: str) -> PlainStart | None:
    """Recognise a spectrum by its first few lines, at a small part of the cost of `open_table`."""
    found = _PLAIN_START.match(text)
    if found is None:
        return None
    points = found[0][len(found["above"]) :]
    return _plain_start(found["above"], found["comma"] or next((d for d in "\t;" if d in points), SPACES))


@lru_cache(16)  # the files of a cohort tend to start alike
def _plain_start(above: str, delimiter: str) -> PlainStart | None:
    lines = above.split("\n")
    try:
        head = list(split_rows(iter([*lines, f"1{delimiter}1"]), delimiter))
        if two_columns(head) != Shape("spectrum", len(head) - 1):
            return None
    except MsimgError:
        return None
    return PlainStart(len(above), delimiter, _two_names(lines))


def read_plain_spectrum(text: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The m/z and intensities, or None if the text needs `read_spectrum`."""
    start = plain_start(text)
    if start is None:
        return None
    body = text[start.offset :]
    with suppress(MsimgError):
        mark = "." if start.delimiter == "," else decimal_mark(body, start.delimiter)
        block = parse_block(body, start.delimiter, mark, 2)
        if block is not None and np.isfinite(block).all():
            return _oriented(block[:, 0], block[:, 1], start.names)
    return None


def read_spectrum(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and intensities, read cell by cell so that any fault can be named."""
    first = table.shape.header
    above = table.head[first - 1] if first else None
    rest = chain(table.head[first + 1 :], table.rest)
    rows = table.head[first : first + 1] + [row for row in rest if not is_comment(row)]
    if not rows:
        raise MsimgError("it has a header but no points; export it again")
    names = above.cells if above else []
    positions = _named_positions(names) if len(names) > 2 and rows[0].width > 2 else None
    if positions:
        width, names = len(names), [names[position] for position in positions]
        _check_single(above.cells if above else [], [row.cells for row in rows])
    else:
        point = next(filter(is_point, rows), rows[0])
        positions = (
            [position for position, cell in enumerate(point.cells) if cell] if is_point(point) else [0, 1]
        )
        width, names = positions[-1] + 1, _two_names([row.text for row in table.head[:first]])
    for row in rows:
        if row.width > width:
            raise MsimgError(
                f"line {row.number} has {row.width} cells, not {width}; "
                "numbers with decimal commas need semicolons or tabs between them"
            )
    columns = list(zip(*(row.at(positions) for row in rows), strict=True))
    texts = ["\n".join(column) for column in columns]
    values = []
    for column, text, other in zip(columns, texts, texts[::-1], strict=True):
        mark = decimal_mark(text, rows[0].delimiter, proven_mark(other))
        values.append(np.array([read_number(cell, mark) for cell in column]))
        for position in np.flatnonzero(~np.isfinite(values[-1]))[:1]:
            cause = f"{column[position][:40]!r} is not a number" if column[position] else "a cell is empty"
            raise MsimgError(f"line {rows[position].number}: {cause}; correct or remove the line")
    return _oriented(values[0], values[1], names)


def _named_positions(names: Sequence[str]) -> list[int] | None:
    """The m/z and intensity of a peak list that has further columns."""
    mz = [position for position, name in enumerate(names) if is_mz_name(name)]
    intensity = [position for position, name in enumerate(names) if is_intensity_name(name)]
    if len(mz) > 1 or len({key(names[position]) for position in intensity}) < len(intensity):
        raise MsimgError(
            "it has several m/z or intensity columns of one name; save one spectrum in each file"
        )
    intensity.sort(key=lambda position: [word in key(names[position]) for word in ("rel", "area")])
    return [mz[0], intensity[0]] if mz and intensity else None


def _check_single(names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for position, name in enumerate(names):
        if key(name) in _OF_MANY_SPECTRA and len({tuple(row[position : position + 1]) for row in rows}) > 1:
            raise MsimgError(
                f"its column {name!r} shows that it lists several spectra one under another; "
                "save one spectrum in each file, or a wide table with one column for each m/z"
            )


def _two_names(above: Sequence[str]) -> list[str]:
    """The names in the last line that has two and says what either is; a line of units may follow it."""
    for line in reversed(above):
        for separator in (r"\t", ";", ",", r"\s+(?![(\[])"):
            names = [name for name in re.split(separator, line.strip("#%/ \t")) if key(name)]
            if len(names) == 2:
                known = any(is_mz_name(name) or is_intensity_name(name) for name in names)
                if known and not any(is_number(name.strip()) for name in names):
                    return names
                break
    return ["", ""]


def _oriented(first: np.ndarray, second: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    in_order = any(names)
    if not is_mz_name(names[0]) and (is_mz_name(names[1]) or is_intensity_name(names[0])):
        first, second = second, first
    elif key(names[0]) in (*RT_NAMES, "time", "timemin", "times"):
        raise MsimgError(f"its first column is {names[0]!r}, so it is a chromatogram; export a mass spectrum")
    if not in_order and len(first) >= _LEAST_TELLING_POINTS and (second[1:] > second[:-1]).all():
        steps = np.diff(first)
        if steps.max() > 0 > steps.min():
            raise MsimgError(
                "ambiguous: its second column rises like m/z and its first does not; "
                "add a header that names them, such as `intensity,mz`"
            )
    if first.min() < 0:
        raise MsimgError(
            f"{first.min():g} cannot be an m/z; add a header that names the columns: mz, intensity"
        )
    _check_one_sweep(first)
    return np.ascontiguousarray(first), np.ascontiguousarray(second)


def _check_one_sweep(mz: np.ndarray) -> None:
    """A peak list may be in any order, but long rising stretches over one range are several scans."""
    restarts = (mz[1:] < mz[:-1]).nonzero()[0] + 1
    if 0 < len(restarts) < len(mz) / _LEAST_SWEEP_POINTS:
        one, other = np.split(mz, restarts[:2])[:2]
        shared = min(one[-1], other[-1]) - max(one[0], other[0])
        if min(len(one), len(other)) >= _LEAST_SWEEP_POINTS and shared > np.ptp(mz) / 2:
            raise MsimgError(
                f"its m/z start again after point {restarts[0]}, so it lists several spectra one under "
                "another; save one spectrum in each file"
            )

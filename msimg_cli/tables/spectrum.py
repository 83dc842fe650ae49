"""One spectrum in two columns."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import RT_NAMES, is_intensity_name, is_mz_name, key
from msimg_cli.tables.numbers import decimal_mark, is_number, proven_mark, read_number
from msimg_cli.tables.table import Table
from msimg_cli.tables.two_columns import is_comment, is_point

_OF_MANY_SPECTRA = ("sample", "file", "label", "scan", "spectrum", *RT_NAMES)
_LEAST_TELLING_POINTS, _LEAST_SWEEP_POINTS = 6, 20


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
        width, names = positions[-1] + 1, two_names([row.text for row in table.head[:first]])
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
    return oriented(values[0], values[1], names)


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


def two_names(above: Sequence[str]) -> list[str]:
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


def mz_position(names: Sequence[str]) -> int:
    """Which of two columns holds the m/z."""
    if not is_mz_name(names[0]) and (is_mz_name(names[1]) or is_intensity_name(names[0])):
        return 1
    if key(names[0]) in (*RT_NAMES, "time", "timemin", "times"):
        raise MsimgError(f"its first column is {names[0]!r}, so it is a chromatogram; export a mass spectrum")
    return 0


def oriented(first: np.ndarray, second: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and the intensities, from two columns in either order."""
    if mz_position(names):
        first, second = second, first
    if not any(names) and len(first) >= _LEAST_TELLING_POINTS and (second[1:] > second[:-1]).all():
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

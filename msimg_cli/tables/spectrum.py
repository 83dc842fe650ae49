"""One spectrum: two columns of numbers, or a peak list whose header names its m/z and intensity."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, islice

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import names as named
from msimg_cli.tables.feature_names import is_damaged_mz
from msimg_cli.tables.names import STANDARD, find_column, is_intensity_name, is_mz_name, is_rt_name, key
from msimg_cli.tables.numbers import decimal_mark, is_number, proven_mark, read_number
from msimg_cli.tables.rows import Row
from msimg_cli.tables.sample_columns import numeric_columns
from msimg_cli.tables.table import Header, Spectrum, Table, gives_units

_COMMENTS = ("#", "%", "//")
_OF_MANY_SPECTRA = ("sample", "file", "label", "scan", "spectrum")
_LEAST_TELLING_POINTS, _LEAST_SWEEP_POINTS = 6, 20
_MOST_PEAK_LIST_COLUMNS = 40


def _is_point(row: Row) -> bool:
    filled = list(filter(None, row.cells)) if row.width <= 3 else []
    return len(filled) == 2 and all(map(is_number, filled))


def _is_numbers(row: Row) -> bool:
    return row.width > 1 and all(map(is_number, cells := list(filter(None, row.cells)))) and len(cells) > 1


def _is_comment(row: Row) -> bool:
    return row.text.lstrip().startswith(_COMMENTS) and not is_damaged_mz(row.first.partition(" ")[0])


def _is_damaged_point(row: Row) -> bool:
    """Whether a row just above the points is one of them, and not a fact such as `Points,2000`."""
    numbers = list(map(is_number, row.cells))
    if _is_comment(row):
        return False
    return row.width < 3 and any(numbers) and (numbers[0] or not row.first or is_damaged_mz(row.first))


def two_columns(head: Sequence[Row]) -> Spectrum | None:
    points = [position for position, row in enumerate(head) if _is_point(row)]
    if not points:
        return None
    start = next(position for position, row in enumerate(head) if _is_numbers(row))
    if 2 * len(points) <= sum(not _is_comment(row) for row in head[start:]):
        return None
    points[0] = start
    while points[0] and _is_damaged_point(head[points[0] - 1]):
        points[0] -= 1
    above = head[: points[0]]
    if above and above[-1].width > 2 and not above[-1].text.startswith("#"):
        names = above[-1].cells
        if find_column(names, STANDARD) is not None or any(map(is_mz_name, names)):
            return None
    pairs = [row for row in above if row.width == 2]
    if pairs and pairs[-1] is above[-1] and key(pairs[-1].first) in ("file", "sample"):
        return None if named.is_fact(pairs[-1].cells[1]) else Spectrum(points[0])  # samples named by numbers
    is_labelled = any(key(row.first) == "label" for row in pairs[1:]) and not is_intensity_name(
        pairs[-1].cells[1]
    )
    return None if is_labelled and any(named.is_corner(row.first) for row in pairs) else Spectrum(points[0])


def peak_list(table: Table) -> Spectrum | None:
    """A table that names an m/z and an intensity, and has no columns that look like samples."""
    for position, row in enumerate(table.head):
        if position and is_number(row.first):
            break
        names = row.cells if 2 < row.span <= _MOST_PEAK_LIST_COLUMNS else []
        if any(map(is_mz_name, names)) and any(map(is_intensity_name, names)):
            return None if _has_samples(table.header_at(position)) else Spectrum(position + 1)
    return None


def _has_samples(header: Header) -> bool:
    """Samples may be called I or Signal, and programs add columns of their own to a peak list."""
    filled = (header.names[n] for n in numeric_columns(header) if any(map(is_number, header.column(n))))
    names = [name for name in filled if not is_intensity_name(name)]
    others = [
        name
        for name in names
        if key(name) not in ("", "z", "intb", "base", "rint", *STANDARD) and not named.may_be_descriptor(name)
    ]
    if any(map(header.table.expected.is_listed or named.is_raw_file, others)):
        return True
    if not any(is_intensity_name(name) and re.search("int|abund|height", key(name)) for name in header.names):
        return bool(others)
    series = Counter(named.build_of(name) for name in others if re.search(r"[\d_]", name))
    return len(others) > 3 or max(series.values(), default=0) > 1


def read_spectrum(table: Table, first: int) -> tuple[np.ndarray, np.ndarray]:
    """The m/z and intensities, read cell by cell so that any fault can be named."""
    above = table.head[first - 1] if first else None
    rest = islice(table.rows(), first + 1, None)
    rows = table.head[first : first + 1] + [row for row in rest if not _is_comment(row)]
    rows = list(dropwhile(gives_units, rows))
    if not rows:
        raise MsimgError("it has a header but no points; export it again")
    names = above.cells if above else []
    positions = named_positions(names) if len(names) > 2 and rows[0].width > 2 else None
    is_of_run = bool(positions) and any(map(is_rt_name, names))  # then its m/z may start again
    if positions:
        width, names = len(names), [names[position] for position in positions]
        _check_single(above.cells if above else [], [row.cells for row in rows])
    else:
        point = next(filter(_is_point, rows), rows[0])
        positions = (
            [position for position, cell in enumerate(point.cells) if cell] if _is_point(point) else [0, 1]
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
    return (values[0], values[1]) if is_of_run else oriented(values[0], values[1], names)


def named_positions(names: Sequence[str]) -> list[int] | None:
    """The m/z and intensity of a peak list that has further columns."""
    mz = [position for position, name in enumerate(names) if is_mz_name(name)]
    intensity = [n for n, name in enumerate(names) if is_intensity_name(name) and "%" not in name]
    if len({names[position].lower() for position in mz + intensity}) < len(mz + intensity):
        raise MsimgError(
            "it has several m/z or intensity columns of one name; save one spectrum in each file"
        )
    intensity = intensity or [n for n, name in enumerate(names) if is_intensity_name(name)]
    mz.sort(key=lambda position: not re.search(r"m\W?z|/", names[position].lower()))
    intensity.sort(key=lambda position: [word in key(names[position]) for word in ("rel", "area", "maxo")])
    return [mz[0], intensity[0]] if mz and intensity else None


def may_list_many_spectra(names: Sequence[str]) -> bool:
    return any(key(name) in _OF_MANY_SPECTRA or is_rt_name(name) for name in names)


def _check_single(names: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for position, name in enumerate(names):
        n_values = len({tuple(row[position : position + 1]) for row in rows})
        # The peaks of one run each have a time of their own, and the points of a scan share one.
        if n_values > 1 and (
            key(name) in _OF_MANY_SPECTRA or (is_rt_name(name) and 2 * n_values <= len(rows))
        ):
            raise MsimgError(
                f"its column {name!r} shows that it lists several spectra one under another; save one "
                "in each file, or export the grouped features with one column for each sample"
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
    if is_rt_name(names[0]) or key(names[0]) in ("time", "timemin", "times", "xminutes"):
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

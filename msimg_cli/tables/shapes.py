"""Telling from a table's first rows what it is, and where its header lies."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.kinds import Shape, UnknownTableError
from msimg_cli.tables.names import (
    FACTS,
    FILE_NAMES,
    ID_NAMES,
    RT_NAMES,
    STANDARD,
    find_column,
    find_features,
    is_annotation,
    is_corner,
    is_intensity_name,
    is_mz_name,
    key,
    standard_name,
)
from msimg_cli.tables.numbers import is_number, read_number
from msimg_cli.tables.rows import Row
from msimg_cli.tables.two_columns import two_columns

_MOST_SHEET_COLUMNS = 200


def find_shape(head: Sequence[Row]) -> Shape:
    if not head:
        raise UnknownTableError("the file is empty; copy or export it again")
    shape = two_columns(head) or _sheet(head, least=2) or _named_mz(head) or _wide(head)
    shape = shape or _sheet(head, least=1)
    if shape is None and len(head) == 1 and any(map(is_mz_name, head[0].cells)):
        raise MsimgError("it has a header but no data; export it again")
    if shape is None:
        raise UnknownTableError(
            "not a sample sheet (no `file` column), a spectrum (two columns of numbers) "
            "or a wide table (columns named by their m/z); check its header"
        )
    return shape


def _standard_names(names: Sequence[str]) -> set[str]:
    found = ("file" if key(n) in FILE_NAMES else standard_name(n) for n in names[:_MOST_SHEET_COLUMNS])
    return set(filter(None, found))


def _sheet(head: Sequence[Row], least: int) -> Shape | None:
    """A table with `least` standard names, in a row or down its first column.

    Lines above a header may say `File,export.csv`, so a lone standard name counts only when all else fails.
    """
    for position, row in enumerate(head):
        if row.width <= _MOST_SHEET_COLUMNS and len(names := _standard_names(row.cells)) >= least:
            if "file" in names and (find_column(row.cells, ["file"]) is not None or not _has_features(row)):
                return Shape("sheet", position)
            if least > 1 and _has_features(row):
                return None
            if least == 1 and len(names) > 1 and "sample" in names:
                return Shape("labels", position)
    return _sheet_in_columns(head) if least > 1 else _labels_by_id(head)


def _has_features(row: Row) -> bool:
    return find_features(row.cells).certainty > 0


def _sheet_in_columns(head: Sequence[Row]) -> Shape | None:
    firsts = [row.first for row in head]
    names = _standard_names(firsts)
    if len(names) < 2 or not names & {"file", "sample"} or find_features(firsts).certainty:
        return None
    if any(len(_standard_names(row.cells)) > 1 or "file" in _standard_names(row.cells[1:]) for row in head):
        return None
    width = max(row.width for row in head if _standard_names([row.first]))
    if any(row.width > width and _has_features(row) for row in head):
        return None  # they were facts above a wide table
    facts = (n for n, row in enumerate(head) if row.width > 1 and row.span >= max(width, 3))
    start = min(next(facts, len(head)), next(n for n, name in enumerate(firsts) if _standard_names([name])))
    return Shape("sheet" if "file" in names else "labels", start, transposed=True)


def _labels_by_id(head: Sequence[Row]) -> Shape | None:
    """The label column may have any name, which only --label-column knows."""
    header = _header_position(head)
    names = head[header].cells
    by_id = len(names) > 1 and find_column(names, ID_NAMES[:-2]) is not None
    by_pixel = len(names) > 2 and {"x", "y"} <= set(map(key, names))
    return Shape("labels", header) if (by_id or by_pixel) and len(head) > header + 1 else None


def _named_mz(head: Sequence[Row]) -> Shape | None:
    """A table with a column called m/z beside one for time or intensity."""
    for position, row in enumerate(head):
        if is_number(row.first) and position:
            break
        names = row.cells
        if len(names) > 2 and any(map(is_mz_name, names[:_MOST_SHEET_COLUMNS])):
            per_sample = any(name.lower().startswith("datafile:") for name in names)
            if not per_sample and any(map(is_intensity_name, names)) and _is_peak_list(names):
                return Shape("spectrum", position + 1)
            if per_sample or find_column(names, RT_NAMES) is not None or not is_corner(names[0]):
                return Shape("export", position)
            if not is_mz_name(names[0]) and not _has_features(row):
                return Shape("export", position)
        if len(names) > 2 and (_standard_names(names[1:]) or position > 30):
            break
    return None


def _is_peak_list(names: Sequence[str]) -> bool:
    """Samples may be called I or Signal, so such a name decides only if no other could be a sample's."""
    others = [name for name in names if not is_mz_name(name) and not is_intensity_name(name)]
    plain = any(is_intensity_name(name) and re.search("intens|abund", key(name)) for name in names)
    return plain or all(is_annotation(name) or key(name) in (*RT_NAMES, *STANDARD) for name in others)


def _header_position(head: Sequence[Row]) -> int:
    """The first row that is as wide as the table, but for the corner cell that R leaves out."""
    rows = [(n, row) for n, row in enumerate(head) if not row.text.startswith("#") or is_corner(row.first)]
    widths = Counter(row.width for _, row in rows)
    width = max(widths, key=lambda n: (widths[n] * n, n), default=0)
    span = max((row.span for _, row in rows if row.width == width), default=0)
    # A title may have more commas than the table has columns.
    fits = (n for n, row in rows if row.width >= width and (row.width <= span or is_corner(row.first)))
    position = next(fits, 0)
    cornerless = position and width > 3 and head[position - 1].width == width - 1
    return position - 1 if cornerless and not _is_header(head[position]) else position


def _is_header(row: Row) -> bool:
    return is_corner(row.first) or bool(_standard_names(row.cells))


def _wide(head: Sequence[Row]) -> Shape | None:
    position = _header_position(head)
    names, below = head[position].cells, [row.first for row in head[position + 1 :]]
    across, down = find_features(names), find_features(below)
    in_rows, in_columns = Shape("wide", position, features=across), Shape("wide", position, transposed=True)
    if len(names) < 2:
        return None
    if all(map(is_number, names)):
        return in_rows if _is_axis(names, below) else _refuse_headless(len(names))
    counts = down.manner == "mz" and all(number.isdigit() for number in down.numbers)
    if key(names[0]) in FACTS and down.certainty > across.certainty:  # the labels stand above the ids
        return in_columns if not counts or any(map(is_corner, filter(None, below))) else None
    if not down.certainty or not is_corner(names[0]) or _standard_names(names[1:]):
        return in_rows if across.certainty else None
    if is_mz_name(names[0]) or any(key(name) in FACTS for name in below):
        return in_columns
    if across.certainty == 2 and (counts or down.certainty == 1 or len(across.positions) < len(names) - 1):
        return in_rows
    if down.certainty > across.certainty and not counts:
        return in_columns
    if not across.certainty and len(below) < 100:
        return None
    raise MsimgError(
        "ambiguous: the samples may be in rows or in columns; "
        "write `mz` in the corner cell if they are in columns, or add a `label` column if in rows"
    )


def _is_axis(names: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a first row of nothing but numbers is a header of m/z, and not the first point of a list."""

    def steady(cells: Sequence[str]) -> bool:
        values = [read_number(cell.replace(",", "."), ".") for cell in cells]
        return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))

    return bool(below) and steady(names) and (len(names) >= 10 or not steady([names[0], *below]))


def _refuse_headless(width: int) -> Shape:
    raise MsimgError(
        f"ambiguous: {width} columns of numbers with no header; add one that names the columns "
        "(mz, intensity), and use semicolons between them if the numbers have decimal commas"
    )

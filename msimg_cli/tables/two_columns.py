"""Recognising a spectrum's two columns of numbers, and where they start."""

from collections.abc import Sequence

from msimg_cli.tables.kinds import Shape
from msimg_cli.tables.names import (
    FACTS,
    STANDARD,
    find_column,
    is_corner,
    is_damaged_mz,
    is_intensity_name,
    is_mz_name,
    key,
)
from msimg_cli.tables.numbers import is_number
from msimg_cli.tables.rows import Row

COMMENTS = ("#", "%", "//")


def is_point(row: Row) -> bool:
    return (
        row.width <= 3 and len(filled := list(filter(None, row.cells))) == 2 and all(map(is_number, filled))
    )


def _is_numbers(row: Row) -> bool:
    return row.width > 1 and all(map(is_number, cells := list(filter(None, row.cells)))) and len(cells) > 1


def is_comment(row: Row) -> bool:
    return row.text.lstrip().startswith(COMMENTS) and not is_damaged_mz(row.first.partition(" ")[0])


def _is_damaged_point(row: Row) -> bool:
    """Whether a row just above the points is one of them, and not a fact such as `Points,2000`."""
    numbers = list(map(is_number, row.cells))
    if is_comment(row):
        return False
    return row.width < 3 and any(numbers) and (numbers[0] or not row.first or is_damaged_mz(row.first))


def two_columns(head: Sequence[Row]) -> Shape | None:
    points = [position for position, row in enumerate(head) if is_point(row)]
    if not points:
        return None
    start = next(position for position, row in enumerate(head) if _is_numbers(row))
    if 2 * len(points) <= sum(not is_comment(row) for row in head[start:]):
        return None
    points[0] = start
    while points[0] and _is_damaged_point(head[points[0] - 1]):
        points[0] -= 1
    above = head[: points[0]]
    if above and above[-1].width > 2 and not above[-1].text.startswith("#"):
        names = above[-1].cells
        if find_column(names, STANDARD) is not None or any(map(is_mz_name, names)):
            return None
    if above and above[-1].width == 2 and key(above[-1].first) in ("file", "sample"):
        named = key(above[-1].cells[1]) in FACTS  # files or samples that are named by numbers
        return None if named else Shape("spectrum", points[0])
    if len(above) > 1 and any(key(row.first) == "label" and row.width == 2 for row in above[1:]):
        header = [row.width == 2 and is_corner(row.first) for row in above]
        if any(header) and not is_intensity_name(above[-1].cells[-1]):
            return Shape("wide", header.index(True), transposed=True)
    return Shape("spectrum", points[0])

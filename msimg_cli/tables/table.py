"""Opening a table of any format, and finding its shape from its first rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import is_gzipped
from msimg_cli.tables.blocks import expect_characters
from msimg_cli.tables.kinds import Shape, UnknownTableError
from msimg_cli.tables.names import find_column
from msimg_cli.tables.rows import Row, likely_delimiters, split_rows
from msimg_cli.tables.shapes import find_shape
from msimg_cli.tables.text import is_text, open_lines
from msimg_cli.tables.workbook import is_workbook, worksheets

_HEAD_LINES, _HEAD_CHARACTERS, _LEAST_HEAD_LINES = 200, 1 << 20, 40


@dataclass(frozen=True)
class Table:
    """A table that is read once, from top to bottom."""

    shape: Shape
    head: list[Row]
    rest: Iterator[Row]

    @property
    def header(self) -> Row:
        return self.head[self.shape.header]

    @property
    def names(self) -> list[str]:
        """The header's cells, with the corner that R's write.table leaves out above its quoted row names."""
        header, below = self.header, self.head[self.shape.header + 1 :]
        names = header.at(range(header.span))
        row_names = all(row.text.startswith('"') and row.width == header.span + 1 for row in below)
        return ["", *names] if below and row_names and find_column(names, ["sample"]) is None else names

    def body(self) -> Iterator[Row]:
        """The rows under the header, without comments or the copies of the header that joined files have."""
        header = self.header
        for row in chain(self.head[self.shape.header + 1 :], self.rest):
            if not (row.text.startswith("#") and _is_remark(row, header)) and row.text != header.text:
                yield row


def _is_remark(row: Row, header: Row) -> bool:
    """An id may start with # too, and its row must not be lost for lacking a cell."""
    if row.text.startswith(("# ", "##")):
        return row.width == 1 or row.span != header.span
    return row.span == 1 < header.span and not row.text[1:2].isdigit()


def is_table(path: Path) -> bool:
    return is_text(path) or is_workbook(path)


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    """Failures give their cause, and leave it to the caller to name the file."""
    if is_workbook(path):
        yield _only_worksheet(path)
        return
    with open_lines(path) as lines:
        expect_characters(path.stat().st_size * (3 if is_gzipped(path) else 1))
        start: list[str] = []
        size = 0
        for line in islice(lines, _HEAD_LINES):
            start.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(start) >= _LEAST_HEAD_LINES:
                break
        yield _table(split_rows(chain(start, lines), _delimiter(start)), len(start))


def _delimiter(lines: list[str]) -> str:
    """Commas in a title or in notes can outnumber the semicolons, so the likeliest must also give a table."""
    likely = likely_delimiters(lines)
    for delimiter in likely if len(likely) > 1 else ():
        try:
            find_shape(list(split_rows(iter(lines), delimiter)))
        except UnknownTableError:
            continue
        except MsimgError:  # it is a table, and reading it will name the fault
            pass
        return delimiter
    return likely[0]


def _table(rows: Iterator[Row], head_size: int) -> Table:
    head = list(islice(rows, head_size))
    return Table(find_shape(head), head, rows)


def _only_worksheet(path: Path) -> Table:
    """The one worksheet that holds a table; others, such as notes, are passed over."""
    tables: dict[str, Table] = {}
    failure: MsimgError = UnknownTableError("the workbook has no visible worksheet")
    for position, (name, rows) in enumerate(worksheets(path)):
        try:
            tables[name] = _table(rows, _HEAD_LINES)
        except MsimgError as cause:
            failure = failure if position else cause
    tables = {name: table for name, table in tables.items() if table.shape.kind != "labels"} or tables
    if len(tables) > 1:
        raise MsimgError(f"several worksheets hold a table ({some(tables)}); hide or remove all but one")
    if not tables:
        raise failure
    return next(iter(tables.values()))

"""Opening a table of any format, and asking the dialects what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from msimg_cli import plugins
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.plain import UnknownTableError, plain_layout
from msimg_cli.tables.rows import Row, likely_delimiters, split_rows
from msimg_cli.tables.sample_columns import DoubtfulTableError
from msimg_cli.tables.spectrum import two_columns
from msimg_cli.tables.table import Expected, Layout, Sheet, Spectrum, Table
from msimg_cli.tables.text import MAX_LINE_BYTES, open_lines
from msimg_cli.tables.workbook import is_workbook, worksheets

PLAIN = "plain"

_HEAD_LINES, _HEAD_CHARACTERS, _LEAST_HEAD_LINES = 200, 1 << 20, 40
_NOTHING = Expected()


class SeveralSpectraError(MsimgError):
    """A workbook with a spectrum on each worksheet, as flexAnalysis exports a plate."""


@dataclass(frozen=True)
class Recognised:
    table: Table
    dialect: str
    layout: Layout


@contextmanager
def open_table(path: Path, expected: Expected = _NOTHING) -> Iterator[Recognised]:
    """Failures give their cause, and leave it to the caller to name the file."""
    if is_workbook(path):
        yield _only_worksheet(path, expected)
        return
    with open_lines(path) as lines:
        start: list[str] = []
        size = 0
        for line in islice(lines, _HEAD_LINES):
            start.append(line)
            size += len(line)
            if size > (_HEAD_CHARACTERS if len(start) >= _LEAST_HEAD_LINES else MAX_LINE_BYTES):
                break
        rows = split_rows(chain(start, lines), _delimiter(path, start, expected))
        yield _recognised(path, rows, len(start), expected)


def _recognised(path: Path, rows: Iterator[Row], head_size: int, expected: Expected) -> Recognised:
    table = Table(path, list(islice(rows, head_size)), rows, expected)
    if not table.head:
        raise UnknownTableError("the file is empty; copy or export it again")
    if spectrum := two_columns(table.head):
        return Recognised(table, PLAIN, spectrum)
    dialects = plugins.installed("dialects")
    for name in sorted(dialects, key=lambda name: dialects[name][0].module.startswith("msimg_cli.")):
        if (layout := plugins.load("dialects", name)(table)) is not None:
            return Recognised(table, name, layout)
    return Recognised(table, PLAIN, plain_layout(table))


def _delimiter(path: Path, lines: list[str], expected: Expected) -> str:
    """Commas in a title or in notes can outnumber the semicolons, so the likeliest must also give a table."""
    likely = likely_delimiters(lines)
    doubtful = []
    for delimiter in likely if len(likely) > 1 else ():
        try:
            _recognised(path, split_rows(iter(lines), delimiter), len(lines), expected)
        except UnknownTableError:
            continue
        except DoubtfulTableError:
            doubtful.append(delimiter)
            continue
        except MsimgError:  # it is a table, and reading it will name the fault
            pass
        return delimiter
    return (doubtful or likely)[0]


def _only_worksheet(path: Path, expected: Expected) -> Recognised:
    """The one worksheet that holds a table; others, such as notes, are passed over."""
    tables: dict[str, Recognised] = {}
    failure: MsimgError = UnknownTableError("the workbook has no visible worksheet")
    for position, (name, rows) in enumerate(worksheets(path)):
        try:
            tables[name] = _recognised(path, rows, _HEAD_LINES, expected)
        except MsimgError as cause:
            failure = failure if position else cause
    weighty = {
        name: found
        for name, found in tables.items()
        if not isinstance(found.layout, Sheet) or found.table.find_header("file")
    }
    tables = weighty or tables
    if len(tables) > 1 and all(isinstance(found.layout, Spectrum) for found in tables.values()):
        raise SeveralSpectraError("it has a spectrum on each worksheet; give it as an INPUT of its own")
    if len(tables) > 1:
        raise MsimgError(f"several worksheets hold a table ({some(tables)}); hide or remove all but one")
    if not tables:
        raise failure
    return next(iter(tables.values()))

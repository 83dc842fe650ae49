"""Recognising a sample sheet of no known dialect."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from msimg_cli.tables import names as named
from msimg_cli.tables.feature_names import find_family
from msimg_cli.tables.names import ID_NAMES, heads_samples, is_corner, is_fact, key, standard_names
from msimg_cli.tables.sheet import read_sheet, read_sheet_in_columns
from msimg_cli.tables.table import Header, Sheet, Table, are_words

_MOST_COLUMNS = 200  # of a sheet with files; a wider table holds the intensities itself
_NO_COMPOUNDS = ("time", "height", "length", "volume", "temperature", "year", "month", "hour", "hours", "run")


def sheet_of_files(table: Table) -> Sheet | None:
    """Lines above a header may say `File,export.csv`, so `file` needs a second standard name beside it."""
    for position, row in enumerate(table.head):
        if row.first[:1].isdigit() or row.width > _MOST_COLUMNS:
            break
        if len(standard_names(row.cells)) > 1:
            return _with_files(table.header_at(position))
    return None


def _with_files(header: Header) -> Sheet | None:
    if "file" not in standard_names(header.names) or header.row.width > _MOST_COLUMNS:
        return None
    if find_family(header.column(0)).is_certain and any(map(named.is_raw_file, header.names)):
        return None  # the files head columns of intensities
    is_sheet = header.find("file") is not None or not header.family.is_likely
    return Sheet(partial(read_sheet, header)) if is_sheet else None


def sheet_in_columns(header: Header) -> Sheet | None:
    """A sheet with a column for each sample. Its first rows are short if the last samples lack a fact."""
    above = takewhile(lambda row: row.span == header.row.span and row.width > 1, reversed(header.above))
    header = header.table.header_at(len(header.above) - len(list(above)))
    firsts = [header.row.first, *(row.first for row in header.below)]
    down = standard_names(firsts)
    if len(down) < 2 or not down & {"file", "sample"} or standard_names(header.row.cells[1:]):
        return None
    if "file" in down and not find_family(firsts).is_certain:
        return Sheet(partial(read_sheet_in_columns, header))
    if header.family.is_certain or find_family(firsts).is_likely:
        return None
    rows = (row for row in header.below if not is_fact(row.first) and not are_words(row.cells[1:]))
    return Sheet(partial(read_sheet_in_columns, header), frozenset(row.first for row in rows))


def sheet_of_ids(header: Header) -> Sheet | None:
    """A table with ids or files, and no sign of features. Its columns of numbers could still be compounds."""
    names, firsts = header.names, [row.cell(header.corner) for row in (header.row, *header.below)]
    if sheet := _with_files(header):
        return sheet
    if len(standard_names(firsts)) > 1 and len(standard_names(names)) < 2:
        return None  # the samples are in columns
    if not header.below or header.family.is_likely or _lists_features(names, firsts):
        return None
    has_ids = (
        is_corner(names[0]) or header.find(*ID_NAMES[:-2]) is not None or {"x", "y"} <= {*map(key, names)}
    )
    numeric = [names[n] for n in unknown_numeric(header, range(len(names))) if n != header.corner]
    has_facts = len(numeric) < max(3, sum(map(bool, names[1:]))) or heads_samples(names[0])
    return Sheet(partial(read_sheet, header), frozenset(numeric)) if has_ids and has_facts else None


def _lists_features(names: Sequence[str], firsts: Sequence[str]) -> bool:
    """A sheet too may have a column called `protein` or `mass`, but then it has a standard one."""
    if any(named.is_mz_name(name) and key(name) != "mass" for name in (*names, *firsts)):
        return True
    if heads_samples(names[0]) or standard_names(names):
        return False
    return any(map(named.tells_of_features, names)) or find_family(firsts).is_certain


def unknown_numeric(header: Header, positions: Sequence[int]) -> list[int]:
    """Those of the columns that hold numbers, under a name that is not known as a fact's."""
    names, expected = header.names, header.table.expected
    known = (key(expected.label_column), *ID_NAMES, *_NO_COMPOUNDS)
    return [
        n
        for n in positions
        if names[n] in expected.features or not (is_fact(names[n]) or key(names[n]) in known)
        if not are_words(header.column(n))
    ]

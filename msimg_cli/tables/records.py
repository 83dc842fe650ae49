"""What a table says about its samples, as text under the names of its columns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from msimg_cli.system.csv_files import from_text_cell
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import standard_name
from msimg_cli.tables.table import Table


@dataclass(frozen=True, slots=True)
class Record:
    place: str  # such as "line 7", for messages
    cells: dict[str, str]  # standard columns are under their standard names, the others as typed


def make_records(names: Sequence[str], rows: Sequence[Sequence[str]], places: Sequence[str]) -> list[Record]:
    """Columns with neither a name nor a value are dropped; the first of the unnamed is called ""."""
    columns: dict[str, int] = {}
    for position, typed in enumerate(names):
        name = standard_name(typed) or _text(typed, "the header")
        if not name and not any(row[position] for row in rows):
            continue
        if not name and position:
            name = f"column {position + 1}"
        if name in columns:
            raise MsimgError(f"it has two columns called {name!r}; rename or remove one")
        columns[name] = position
    return [
        Record(place, {name: _text(row[position], place) for name, position in columns.items()})
        for row, place in zip(rows, places, strict=True)
    ]


def _text(cell: str, place: str) -> str:
    if "\ufffd" in cell:
        raise MsimgError(f'{place} has text that is not UTF-8 ({cell[:40]}); save the file as "CSV UTF-8"')
    return from_text_cell(unicodedata.normalize("NFC", cell).replace("\xa0", " "))


def read_sheet(table: Table) -> list[Record]:
    rows = [table.header, *table.body()]
    if table.shape.transposed:
        width = max(row.width for row in rows)
        columns = list(zip(*(row.at(range(width)) for row in rows), strict=True))
        filled = {f"column {n}": cells for n, cells in enumerate(columns[1:], 2) if any(cells)}
        records = make_records(columns[0], list(filled.values()), list(filled))
    else:
        span = table.header.span
        for row in rows:
            if row.width > span:
                raise MsimgError(
                    f"line {row.number} has {row.width} cells and the header {span}; "
                    f"put quotes around a cell that holds {row.delimiter!r}"
                )
        names, *cells = (row.at(range(span)) for row in rows)
        records = make_records(names, cells, [f"line {row.number}" for row in rows[1:]])
    if not records:
        raise MsimgError("it has a header but no samples; add a row for each")
    return records

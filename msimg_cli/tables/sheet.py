"""What a table says about its samples, as text under the names of its columns."""

import unicodedata
from collections.abc import Mapping, Sequence

from msimg_cli.system.csv_files import from_text_cell
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import standard_name
from msimg_cli.tables.rows import Row
from msimg_cli.tables.table import Header, Record
from msimg_cli.tables.text import held_whole


def make_records(names: Sequence[str], rows: Sequence[Sequence[str]], places: Sequence[str]) -> list[Record]:
    """Columns with neither a name nor a value are dropped; the first of the unnamed is called ""."""
    columns: dict[str, int] = {}
    for position, typed in enumerate(names):
        name = standard_name(typed) or as_text(typed, "the header")
        if not name and not any(row[position] for row in rows):
            continue
        if not name and position:
            name = f"column {position + 1}"
        if name in columns:
            raise MsimgError(f"it has two columns called {name!r}; rename or remove one")
        columns[name] = position
    if not rows:
        raise MsimgError("it has a header but no samples; add a row for each")
    return [
        Record(place, {name: as_text(row[position], place) for name, position in columns.items()})
        for row, place in zip(rows, places, strict=True)
    ]


def as_text(cell: str, place: str) -> str:
    if "\ufffd" in cell:
        raise MsimgError(f'{place} has text that is not UTF-8 ({cell[:40]}); save the file as "CSV UTF-8"')
    return from_text_cell(unicodedata.normalize("NFC", cell).replace("\xa0", " "))


def read_sheet(header: Header, columns: Mapping[int, str] | None = None) -> list[Record]:
    """A record for each row: of all columns, or of these `columns` under new names."""
    rows, span = held_whole(header.body()), len(header.names)
    columns = columns or dict(enumerate(header.names))
    for row in rows:
        if row.width > span:
            raise MsimgError(
                f"line {row.number} has {row.width} cells and the header {span}; "
                f"put quotes around a cell that holds {row.delimiter!r}"
            )
    cells = [row.at(list(columns)) for row in rows]
    return make_records(list(columns.values()), cells, [f"line {row.number}" for row in rows])


def read_sheet_in_columns(header: Header) -> list[Record]:
    rows: list[Row] = [header.row, *held_whole(header.body())]
    width = max(row.width for row in rows)
    columns = list(zip(*(row.at(range(width)) for row in rows), strict=True))
    filled = {f"column {n}": cells for n, cells in enumerate(columns[1:], 2) if any(cells)}
    return make_records(columns[0], list(filled.values()), list(filled))

"""Adding what a sheet says to the samples of a table, or of another sheet."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from msimg_cli.datasets.inputs.sheets import column_for
from msimg_cli.readers.choose import is_vendor, stem
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import FILE_NAMES, ID_NAMES, is_corner
from msimg_cli.tables.table import Record


@dataclass(frozen=True)
class Facts:
    """What one file says of its samples."""

    path: Path
    records: list[Record]
    label: str  # a regular expression for the columns that may give the labels
    yields: bool = False  # a sheet overrules it: a program fills in classes and batches by default
    shown: Mapping[str, str] = field(default_factory=dict)  # the names of files that are temporary copies

    @property
    def file_column(self) -> str | None:
        return column_for(self.records, FILE_NAMES)

    @property
    def key_columns(self) -> list[str]:
        """The columns that name its samples, the one to go by first."""
        ids = column_for(self.records, ["sample"] if self.file_column else ID_NAMES[:-2])
        first = next(iter(self.records[0].cells))
        assays = column_for(self.records, ["msassayname", "assayname"]) if self.file_column else None
        found = [column for column in (self.file_column, assays, ids) if column is not None]
        return found or [first] * is_corner(first)


def file_stem(name: str) -> str:
    """Feature finders name a sample for its file, which is often the vendor's."""
    path = Path(PureWindowsPath(name).name)
    return path.stem if is_vendor(path) else stem(path)


def _as_in_r(name: str) -> str:
    """R turns the name `1 a-b` into `X1.a.b`."""
    return re.sub(r"^x(?=\d)", "", re.sub(r"\W", ".", name.casefold()))


def lister(sheets: Sequence[Facts]) -> Callable[[str], bool] | None:
    """Whether any of the sheets names a sample."""
    typed = {r.cells[column] for sheet in sheets for column in sheet.key_columns for r in sheet.records}
    listed = {_as_in_r(name) for name in (*typed, *map(file_stem, typed))} - {""}
    return (lambda name: _as_in_r(name) in listed or _as_in_r(file_stem(name)) in listed) if listed else None


def rows_for(sheet: Facts, ids: Iterable[str]) -> dict[str, Record]:
    """The sheet's rows by the `ids` that they name: as such, by their file, or as R respells them."""
    wanted, keys = set(ids) - {""}, sheet.key_columns
    loosely: dict[str, list[str]] = {}
    for name in wanted:
        loosely.setdefault(_as_in_r(name), []).append(name)
    typed = [[record.cells[column] for column in keys] for record in sheet.records]
    exact = {name for names in typed for name in names} & wanted
    found: dict[str, Record] = {}
    for record, names in zip(sheet.records, typed, strict=True):
        if wanted.isdisjoint(names[:1]):
            names = [*names, *map(file_stem, names)]
        alike = (loosely.get(_as_in_r(name), []) for name in names)
        near = (one[0] for one in alike if len(one) == 1 and one[0] not in exact)
        name = next((name for name in names if name in wanted), "") or next(near, "")
        if name and found.setdefault(name, record) is not record:
            raise MsimgError(f"{record.place} and {found[name].place} both describe {name!r}; keep one")
    return found


def joined(facts: Facts, sheet: Facts, rows: dict[str, Record], by: str) -> Facts:
    """`facts` with the sheet's `rows`, which belong to its samples by their column `by`."""
    keys = sheet.key_columns
    empty = dict.fromkeys((name for name in sheet.records[0].cells if name != keys[0]), "")

    def with_row(record: Record) -> Record:
        cells, row = empty | record.cells, rows.get(record.cells.get(by, ""))
        for column, value in row.cells.items() if row else ():
            if column == keys[0] or not value:
                continue
            if column not in ("sample", by) and cells[column] not in ("", value) and not facts.yields:
                raise MsimgError(
                    f"{column} of {record.cells[by]!r} is {value!r} here "
                    f"and {cells[column]!r} in the table; keep one"
                )
            cells[column] = value
        return Record(record.place, cells)

    has_own = any(re.fullmatch(sheet.label, name, re.IGNORECASE) for name in empty)
    return replace(
        facts, records=list(map(with_row, facts.records)), label=sheet.label if has_own else facts.label
    )


def with_labels(facts: Facts) -> list[Record]:
    """Where no sample has a label, the one column that may be the classes and varies gives them."""
    records = facts.records
    named = (name for name in records[0].cells if re.fullmatch(facts.label, name, re.IGNORECASE))
    varying = [name for name in named if len({record.cells[name] for record in records} - {""}) > 1]
    if len(varying) != 1 or any(record.cells.get("label") for record in records):
        return records
    note(f"{facts.path}: the labels are taken from {varying[0]!r}")
    return [record.renamed(varying[0], "label") for record in records]

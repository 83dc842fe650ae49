"""The samples of a wide table, and labelling them from a sheet that is given beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path, PureWindowsPath

from msimg_cli.datasets.inputs.sheets import column_for, to_sample
from msimg_cli.datasets.inputs.sources import BadInput, Source, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import stem, vendor_advice
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import _PAIR, FILE_NAMES, ID_NAMES, SUMMARIES, key
from msimg_cli.tables.records import Record
from msimg_cli.tables.spectra import Spectra


@dataclass(frozen=True)
class NamedSpectra:
    """A wide table in which every record has a `sample`."""

    path: Path
    spectra: Spectra

    @property
    def ids(self) -> list[str]:
        return [record.cells["sample"] for record in self.spectra.records]


def name_spectra(path: Path, spectra: Spectra) -> NamedSpectra:
    """Ids come from `sample`, else from a column such as `id` that tells all rows apart, else by number."""
    records = spectra.records
    column = "sample"
    for name in (*ID_NAMES, *FILE_NAMES):
        found = column_for(records, [name])
        if found == "sample" or (found is not None and _tells_apart(records, found)):
            column = found
            break
    named, faults = [], dict(spectra.faults.by_sample)
    for position, record in enumerate(records):
        cells = dict(record.cells)
        typed = cells.pop(column, "")
        if key(typed) in SUMMARIES and not cells.get("label"):
            faults[position] = f"{record.place} is a summary ({typed}), not a sample; remove it"
        if key(typed) == key(column) != "" and key(cells.get("label", "")) == "label":
            raise MsimgError(
                f"{record.place} is a second header, unlike the first; save each table on its own"
            )
        name = _file_stem(typed) if spectra.in_columns and "/" not in typed else typed
        named.append(Record(record.place, cells | {"sample": name or f"{stem(path)}#{position + 1}"}))
    if spectra.remark:
        note(f"{path}: {spectra.remark}")
    return NamedSpectra(
        path, replace(spectra, records=named, faults=replace(spectra.faults, by_sample=faults))
    )


def _file_stem(name: str) -> str:
    """Feature finders name a sample for its file, which is often the vendor's."""
    path = Path(PureWindowsPath(name).name)
    return path.stem if vendor_advice(path) else stem(path)


def _tells_apart(records: Sequence[Record], column: str) -> bool:
    return len({record.cells[column] for record in records} - {""}) == len(records)


def _names_in(record: Record, columns: Sequence[str]) -> list[str]:
    typed = [record.cells[column] for column in columns]
    return [*typed, *map(_file_stem, typed)]


def join_sheet(
    sheet: Path, records: Sequence[Record], tables: Sequence[NamedSpectra]
) -> tuple[list[NamedSpectra], list[Record]]:
    """The tables with what the sheet says of their samples, and the rows of the sheet that name none."""
    file_column = column_for(records, FILE_NAMES)
    id_column = column_for(records, ["sample"] if file_column else ID_NAMES[:-2])
    keys = [column for column in (file_column, id_column) if column is not None]
    ids = {name for table in tables for name in table.ids}
    described: dict[str, Record] = {}
    rest = []
    for record in records:
        name = next((name for name in _names_in(record, keys) if name in ids), None)
        if name is None:
            rest.append(record)
        elif described.setdefault(name, record) is not record:
            raise MsimgError(f"{record.place} and {described[name].place} both describe {name!r}; keep one")
    if not described:
        return list(tables), rest

    def joined(record: Record) -> Record:
        row = described.get(record.cells["sample"])
        cells = dict.fromkeys(records[0].cells, "") | record.cells
        for column, value in row.cells.items() if row else ():
            if column in keys[:1] or not value:
                continue
            if column != "sample" and cells[column] not in ("", value):
                raise MsimgError(
                    f"{column} of {record.cells['sample']!r} is {value!r} here "
                    f"and {cells[column]!r} in the table; keep one"
                )
            cells[column] = value
        return Record(
            record.place, {name: cells[name] for name in cells if name == "sample" or name != keys[0]}
        )

    if unlisted := [name for table in tables for name in table.ids if name not in described]:
        warn(f"{sheet}: it does not list {some(unlisted)}")
    spectra = [replace(table.spectra, records=list(map(joined, table.spectra.records))) for table in tables]
    return [NamedSpectra(table.path, new) for table, new in zip(tables, spectra, strict=True)], rest


def table_sources(table: NamedSpectra, label_column: str) -> list[Source]:
    """The table in order: a `WideTable` for each stretch of good rows, and a `BadInput` for each bad one."""
    path, spectra, faults = table.path, table.spectra, table.spectra.faults.by_sample
    samples: list[Sample] = [
        replace(to_sample(record, label_column), file=str(path)) for record in spectra.records
    ]
    sources: list[Source] = []
    for faulty, stretch in groupby(range(len(samples)), faults.__contains__):
        rows = list(stretch)
        if faulty:
            sources += (BadInput(samples[n], f"{path}: {samples[n].id}: {faults[n]}") for n in rows)
        else:
            part = slice(rows[0], rows[-1] + 1)
            axis = spectra.axis
            table_part = WideTable(path, samples[part], axis.mz, spectra.intensities[part], axis.names)
            sources.append(_with_mz_and_time(table_part))
    return sources


def _with_mz_and_time(table: WideTable) -> WideTable:
    pairs = [_PAIR.fullmatch(name) for name in table.feature_names]
    times = [float(pair[2].replace(",", ".")) for pair in pairs if pair]
    if len(times) < len(pairs) or not pairs:
        return replace(table, feature_mz=(None,) * len(pairs), feature_rt_s=(None,) * len(pairs))
    unit = 60 if max(times) <= 120 else 1
    return replace(table, feature_mz=tuple(table.mz.tolist()), feature_rt_s=tuple(unit * t for t in times))

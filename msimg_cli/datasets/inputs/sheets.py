"""The rows of a sample sheet as samples, and as files to read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msimg_cli.datasets.inputs.discovery import bruker_spectra, raw_file
from msimg_cli.datasets.inputs.labelling import label_from_column
from msimg_cli.datasets.inputs.sheet_paths import locate_files
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import is_vendor
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import FILE_NAMES, ID_NAMES, find_column
from msimg_cli.tables.table import Record

_SPLITS = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_POLARITIES = {
    "": UNKNOWN_POLARITY,
    **dict.fromkeys(("positive", "pos", "+", "+1", "1", "esi+"), POSITIVE),
    **dict.fromkeys(("negative", "neg", "-", "−", "-1", "esi-"), NEGATIVE),
}


def to_sample(
    record: Record, label_column: str, id_column: str = "sample", file_column: str = "file"
) -> Sample:
    """An empty id is filled in later, when the names of all inputs are known."""
    cells = dict(record.cells)
    name, file, label, group, batch, split = (
        cells.pop(column, "") for column in (id_column, file_column, "label", "group", "batch", "split")
    )
    if split.lower() not in _SPLITS:
        raise MsimgError(f"{record.place}: split is {split!r}; write train or test")
    columns = {column or "column 1": value for column, value in cells.items()}
    sample = Sample(name, label, group, batch, _SPLITS[split.lower()], file, columns)
    return label_from_column(sample, label_column)


def column_for(records: Sequence[Record], names: Sequence[str]) -> str | None:
    """The name, as the records have it, of the first of these columns that they have."""
    columns = list(records[0].cells)
    position = find_column(columns, names)
    return None if position is None else columns[position]


def with_section(records: list[Record], inputs: Sequence[Path]) -> list[Record]:
    """A table of pixels that names no file is of the imaging section that is given beside it."""
    if not all(column_for(records, [axis]) for axis in "xy") or column_for(records, FILE_NAMES):
        return records
    sections = list(filter(_is_section, inputs))
    if len(sections) == 1:
        return [replace(row, cells=row.cells | {"file": str(sections[0].absolute())}) for row in records]
    if sections or not column_for(records, ID_NAMES[:-2]):
        raise MsimgError("it lists pixels but no file; add a `file` column, or give it with one imzML file")
    return records


def _is_section(path: Path) -> bool:
    return path.suffix.lower() == ".imzml"


def sheet_sources(sheet: Path, records: Sequence[Record], label_column: str) -> list[Source]:
    """One source for each row, but one for all the pixels of an imaging section."""
    file_column = column_for(records, FILE_NAMES) or "file"
    paths = locate_files(sheet, [record.cells[file_column] for record in records])
    x, y, z = (column_for(records, [axis]) for axis in "xyz")
    sources: list[Source] = []
    sections: dict[tuple[Path, int], dict[tuple[int, ...], Sample]] = {}
    for record in records:
        sample = to_sample(record, label_column, file_column=file_column)
        path, polarity = paths[sample.file], _polarity(record)
        if not sample.file:
            sample = replace(sample, id=sample.id or f"{sheet.name} {record.place}", file=str(sheet))
            sources.append(
                BadInput(sample, f"{sheet}: {record.place} names no file; fill it in or remove it")
            )
        elif x and y and _is_section(path) and (record.cells[x] or record.cells[y]):
            if (path, polarity) not in sections:
                sections[path, polarity] = {}
                section = _source(path, Sample(""), polarity)
                if isinstance(section, RawFile):
                    section = replace(section, pixels=sections[path, polarity])
                sources.append(section)
            place = tuple(
                _coordinate(record, axis) for axis in ((x, y, z) if z and record.cells[z] else (x, y))
            )
            if place in sections[path, polarity]:
                raise MsimgError(f"{record.place}: pixel {place} of {path.name} is listed twice; keep one")
            columns = {name: value for name, value in sample.columns.items() if name not in (x, y, z)}
            sections[path, polarity][place] = replace(sample, file=str(path), columns=columns)
        else:
            sources.append(_source(path, sample, polarity))
    return sources


def _source(path: Path, sample: Sample, polarity: int) -> Source:
    if not is_vendor(path) and (spectra := bruker_spectra(path)):
        if len(spectra) > 1:
            message = f"{path}: this folder holds {len(spectra)} spectra; give each a row of its own"
            return BadInput(replace(sample, file=str(path)), message)
        path = spectra[0]
    source = raw_file(path, replace(sample, file=str(path)))
    return replace(source, polarity=polarity) if isinstance(source, RawFile) else source


def _polarity(record: Record) -> int:
    typed = record.cells.get("polarity", "")
    if typed.lower() not in _POLARITIES:
        raise MsimgError(f"{record.place}: polarity is {typed!r}; write positive or negative")
    return _POLARITIES[typed.lower()]


def _coordinate(record: Record, column: str) -> int:
    typed = record.cells[column].removesuffix(".0")
    if not typed.isdecimal():
        raise MsimgError(f"{record.place}: {column} is {typed!r}; write the pixel's number")
    return int(typed)

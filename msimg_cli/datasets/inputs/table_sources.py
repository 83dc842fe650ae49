"""The sheets and tables among the inputs as sources: each is read in the light of the others."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.input_files import InputFile
from msimg_cli.datasets.inputs.sheet_joining import Facts, file_stem, joined, lister, rows_for, with_labels
from msimg_cli.datasets.inputs.sheets import column_for, sheet_sources, to_sample, with_section
from msimg_cli.datasets.inputs.sources import BadInput, Source, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import stem
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.feature_names import Features
from msimg_cli.tables.intensities import Intensities, described_by, read_features, read_intensities
from msimg_cli.tables.names import FILE_NAMES, ID_NAMES, SUMMARIES, is_fact, is_mz_name, key
from msimg_cli.tables.recognition import PLAIN, open_table
from msimg_cli.tables.sample_columns import numeric_columns
from msimg_cli.tables.table import Expected, Record, SamplesInColumns, SamplesInRows, Sheet, are_words

_NO_SAMPLES = (
    "it has no `file` column and no columns of features; add one or the other, or give it together with "
    "the table whose samples it names (one with a row for each measurement must first be made wide)"
)


@dataclass(frozen=True)
class SampleTable:
    """A table of intensities that has been read. Each of its records has a `sample`."""

    dialect: str
    layout: SamplesInRows | SamplesInColumns
    intensities: Intensities
    facts: Facts


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except MsimgError as failure:
        raise type(failure)(f"{path}: {failure}") from None


def resolve_tables(
    files: Sequence[InputFile], label_column: str, binning: Binning | None = None
) -> dict[Path, list[Source]]:
    """The sources of each sheet and table among `files`. `binning` is the axis that they are to be put on."""
    inputs = [file.path for file in files]
    sheets = {file.path: read_facts(file.path, inputs) for file in files if file.kind == "sheet"}
    expected = Expected(
        is_listed=lister(list(sheets.values())),
        label_column=label_column,
        features=frozenset(binning.feature_names if binning else ()),
        may_lack_values=bool(binning and binning.may_lack_values),
        is_no_sheet=True,
    )
    paths = [file.path for file in files if file.kind == "wide"]
    tables, resolved = _read_tables(paths, expected)
    holders = {path: table.facts for path, table in tables.items()}
    _add_subjects(sheets, resolved)
    for path, sheet in sheets.items():
        with naming(path):
            rows = rows_for(sheet, (r.cells["sample"] for facts in holders.values() for r in facts.records))
            if not rows and sheet.file_column is not None:
                resolved[path] = sheet_sources(path, _labelled(sheet, label_column), label_column)
            elif not rows and not paths:
                raise MsimgError(_NO_SAMPLES)
            else:
                resolved[path] = _unmatched(sheet, rows, holders) if len(tables) >= len(paths) or rows else []
                holders = {at: joined(facts, sheet, rows, "sample") for at, facts in holders.items()}
    for path, table in tables.items():
        with naming(path):
            resolved[path] = _sources(
                path, table.intensities, _labelled(holders[path], label_column), label_column
            )
    return resolved


def _labelled(facts: Facts, label_column: str) -> list[Record]:
    return with_labels(facts) if key(label_column) == "label" else facts.records


def read_facts(path: Path, inputs: Sequence[Path]) -> Facts:
    with naming(path), open_table(path) as found:
        if not isinstance(found.layout, Sheet):
            raise MsimgError("it changed while it was being read; try again")
        return Facts(path, with_section(found.layout.read(), inputs), found.layout.label)


def _add_subjects(sheets: dict[Path, Facts], resolved: dict[Path, list[Source]]) -> None:
    """A sheet with no files may describe the groups of one that has them: ISA-Tab's study and assay."""
    for path, subjects in [(path, sheet) for path, sheet in sheets.items() if sheet.file_column is None]:
        for other in [sheet for sheet in sheets.values() if sheet.file_column is not None]:
            with naming(path):
                if rows := rows_for(subjects, (record.cells.get("group", "") for record in other.records)):
                    sheets[other.path], resolved[path] = (
                        joined(replace(other, yields=True), subjects, rows, "group"),
                        [],
                    )
                    sheets.pop(path, None)


def _read_tables(
    paths: Sequence[Path], expected: Expected
) -> tuple[dict[Path, SampleTable], dict[Path, list[Source]]]:
    """The tables of intensities, and the sources of the others: a failure, or none for a list of features."""
    tables: dict[Path, SampleTable] = {}
    lists: dict[Path, Features] = {}
    resolved: dict[Path, list[Source]] = {}
    for path in paths:
        try:
            found = read_table(path, expected)
        except MsimgError as failure:
            resolved[path] = [BadInput(Sample("", file=str(path)), f"{path}: {failure}")]
        else:
            tables, lists = (
                (tables, lists | {path: found})
                if isinstance(found, Features)
                else (tables | {path: found}, lists)
            )
    for path, listed in lists.items():
        message = f"{path}: it has no column of intensities, and describes the features of no other table"
        resolved[path] = [BadInput(Sample("", file=str(path)), message)]
        for other, table in tables.items():
            if set(listed.names).intersection(table.intensities.features.names):
                features = described_by(table.intensities.features, listed)
                tables[other] = replace(table, intensities=replace(table.intensities, features=features))
                resolved[path] = []
    for path, table in tables.items():
        _say_what_was_taken(path, table)
    return tables, resolved


def read_table(path: Path, expected: Expected) -> SampleTable | Features:
    """A table of intensities, or one that only describes features."""
    with open_table(path, expected) as found:
        layout = found.layout
        if not isinstance(layout, SamplesInRows | SamplesInColumns):
            raise MsimgError("it has no columns of features; check its header")
        if isinstance(layout, SamplesInColumns) and not layout.samples:
            return read_features(layout)
        intensities = read_intensities(layout)
    records = _with_ids(path, intensities, isinstance(layout, SamplesInColumns), expected)
    return SampleTable(
        found.dialect, layout, intensities, Facts(path, records, layout.label, found.dialect != PLAIN)
    )


def _with_ids(path: Path, intensities: Intensities, in_columns: bool, expected: Expected) -> list[Record]:
    """Ids come from `sample`, else from a column such as `id` that tells all rows apart, else by number."""
    records = intensities.records
    columns = [
        found for name in (*ID_NAMES, *FILE_NAMES) if (found := column_for(records, [name])) is not None
    ]
    for first in list(records[0].cells)[:1]:
        is_listed = expected.is_listed and any(expected.is_listed(record.cells[first]) for record in records)
        of_compounds = np.isnan(intensities.features.mz).all() and not re.search(
            r"\d$", intensities.features.names[0]
        )
        columns += [first] * bool(is_listed or is_mz_name(first) or of_compounds)
    column = next((name for name in columns if name == "sample" or _tells_apart(records, name)), "sample")
    named = []
    for position, record in enumerate(records):
        cells = dict(record.cells)
        typed = cells.pop(column, "")
        if key(typed) in SUMMARIES and not cells.get("label"):
            intensities.faults[position] = f"{record.place} is a summary ({typed}), not a sample; remove it"
        if key(typed) == key(column) != "" and key(cells.get("label", "")) == "label":
            raise MsimgError(
                f"{record.place} is a second header, unlike the first; save each table on its own"
            )
        name = file_stem(typed) if in_columns and "/" not in typed else typed
        named.append(Record(record.place, cells | {"sample": name or f"{stem(path)}#{position + 1}"}))
    return named


def _tells_apart(records: Sequence[Record], column: str) -> bool:
    return len({record.cells[column] for record in records} - {""}) == len(records)


def _say_what_was_taken(path: Path, table: SampleTable) -> None:
    """Wherever a column of numbers could have been taken for something else, the user sees the choice."""
    layout, header = table.layout, table.layout.header
    names = header.names
    if isinstance(layout, SamplesInRows):
        others = sorted(set(range(1, len(names))) - set(layout.features))
        numeric = [names[n] for n in others if any(header.column(n)) and not are_words(header.column(n))]
        if len(layout.features) != len(header.family.positions) or not all(map(is_fact, numeric)):
            first, last = (names[layout.features[end]] for end in (0, -1))
            facts = f"; facts about the samples: {some(numeric, 20)}" if numeric else ""
            note(f"{path}: its {len(layout.features):,} features are {first!r} to {last!r}{facts}")
        return
    taken, samples = {0, layout.mz, layout.rt, layout.name, *layout.samples}, layout.samples.values()
    if table.dialect != PLAIN:
        note(f"{path}: {table.dialect} table of {len(samples):,} samples ({some(samples, 3)})")
    elif layout.rt is not None or any(name for n, name in enumerate(names) if n not in taken):
        describing = some((name for n, name in enumerate(names) if name and n not in layout.samples), 20)
        note(f"{path}: its samples are {some(samples)}; {describing} describe the features")
        if header.table.expected.is_listed and (left_out := numeric_columns(header, taken)):
            warn(f"{path}: left out, as no sheet lists them: {some(names[n] for n in left_out)}")


def _unmatched(sheet: Facts, rows: dict[str, Record], holders: dict[Path, Facts]) -> list[Source]:
    """A failure for each row of the sheet that names no sample, or one for all if none does."""
    path, ids = sheet.path, [record.cells["sample"] for facts in holders.values() for record in facts.records]
    if not rows:
        cause = f"it names none of the table's samples ({some(ids, 3)}); put those in its `sample` column"
        return [BadInput(Sample(path.name, file=str(path)), f"{path}: {cause}")]
    if unlisted := [name for name in ids if name not in rows]:
        warn(f"{path}: it does not list {some(unlisted)}")
    used = {record.place for record in rows.values()}
    left = {r.place: r.cells[sheet.key_columns[-1]] for r in sheet.records if r.place not in used}
    return [
        BadInput(
            Sample(name or f"{path.name} {place}", file=str(path)),
            f"{path}: {place}: no table has a sample {name!r}; correct or remove it",
        )
        for place, name in left.items()
    ]


def _sources(path: Path, intensities: Intensities, records: list[Record], label_column: str) -> list[Source]:
    """In order: a `WideTable` for each stretch of good samples, and a `BadInput` for each bad one."""
    features, faults = intensities.features, intensities.faults
    order, axis = features.on_axis()
    values = intensities.values if (np.diff(order) > 0).all() else replace(intensities.values, order=order)
    names = tuple(features.names[n] for n in order) if features.names else ()
    mz, rt_s = (
        tuple(None if value != value else value for value in known[order].tolist()) if names else ()
        for known in (features.mz, features.rt_s)
    )
    samples = [replace(to_sample(record, label_column), file=str(path)) for record in records]
    sources: list[Source] = []
    for faulty, stretch in groupby(range(len(samples)), faults.__contains__):
        rows = list(stretch)
        if faulty:
            sources += (BadInput(samples[n], f"{path}: {samples[n].id}: {faults[n]}") for n in rows)
        else:
            part = slice(rows[0], rows[-1] + 1)
            sources.append(WideTable(path, samples[part], axis, values[part], names, mz, rt_s))
    return sources

"""Reading the tables of intensities among the inputs, and naming their samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.inputs.sheet_joining import Facts, file_stem
from msimg_cli.datasets.inputs.sheets import column_for
from msimg_cli.readers.choose import stem
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.feature_names import Features
from msimg_cli.tables.feature_rows import described_by, read_features
from msimg_cli.tables.intensities import Intensities, read_intensities
from msimg_cli.tables.names import (
    FILE_NAMES,
    ID_NAMES,
    SUMMARIES,
    is_fact,
    is_intensity_name,
    is_mz_name,
    key,
)
from msimg_cli.tables.numbers import is_number
from msimg_cli.tables.recognition import PLAIN, Recognised, open_table
from msimg_cli.tables.sample_columns import numeric_columns
from msimg_cli.tables.table import Expected, Record, SamplesInColumns, SamplesInRows, are_words

_LONE_LIST = (
    "it has no column of intensities, and describes the features of no other table; "
    "export the peak areas of each sample"
)


@dataclass(frozen=True)
class SampleTable:
    """A table of intensities that has been read. Each of the records in its `facts` has a `sample`."""

    intensities: Intensities
    facts: Facts


def read_tables(paths: Sequence[Path], expected: Expected) -> tuple[dict[Path, SampleTable], dict[Path, str]]:
    """The tables of intensities, and why others failed. A mere list of features adds its m/z and times."""
    tables: dict[Path, SampleTable] = {}
    lists: dict[Path, Features] = {}
    failures: dict[Path, str] = {}
    for path in paths:
        try:
            with open_table(path, expected) as found:
                if isinstance(found.layout, SamplesInColumns) and not found.layout.samples:
                    lists[path] = read_features(found.layout)
                else:
                    tables[path] = _read(path, found)
        except MsimgError as failure:
            failures[path] = str(failure)
    for path, listed in lists.items():
        described = {
            at: t for at, t in tables.items() if set(listed.names) & set(t.intensities.features.names)
        }
        if not described:
            failures[path] = _LONE_LIST
        for at, table in described.items():
            features = described_by(table.intensities.features, listed)
            tables[at] = replace(table, intensities=replace(table.intensities, features=features))
    for path, table in tables.items():
        if doubt := table.intensities.features.rt_doubt:
            note(f"{path}: {doubt}")
    return tables, failures


def _read(path: Path, found: Recognised) -> SampleTable:
    layout = found.layout
    if not isinstance(layout, SamplesInRows | SamplesInColumns):
        raise MsimgError("it has no columns of features; check its header")
    intensities = _without_summaries(path, read_intensities(layout))
    records = _with_ids(path, intensities, isinstance(layout, SamplesInColumns), found.table.expected)
    if layout.label == "group":  # these are classes, which must not pass for our groups of replicates
        records = [record.renamed("group", "Group") for record in records]
    if isinstance(layout, SamplesInRows):
        _say_features(path, layout)
    else:
        _say_samples(path, layout, found.dialect, records)
    return SampleTable(intensities, Facts(path, records, layout.label, yields=found.dialect != PLAIN))


def _without_summaries(path: Path, table: Intensities) -> Intensities:
    """A row called Total or Mean is no sample, unless it has a label."""
    records, ids = table.records, [name for name in table.records[0].cells if key(name) in ID_NAMES]
    unlabelled = (n for n, record in enumerate(records) if not record.cells.get("label"))
    summaries = {n for n in unlabelled if any(key(records[n].cells[name]) in SUMMARIES for name in ids)}
    kept = [n for n in range(len(records)) if n not in summaries]
    if not summaries or not kept:
        return table
    note(f"{path}: passed over, as a summary: {some(records[n].place for n in sorted(summaries))}")
    return table.of_samples(kept)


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
        if key(typed) == key(column) != "" and key(cells.get("label", "")) == "label":
            raise MsimgError(
                f"{record.place} is a second header, unlike the first; save each table on its own"
            )
        name = file_stem(typed) if in_columns and "/" not in typed else typed
        if len(records) == 1 and is_intensity_name(name) and len(name) > 1:  # SCiLS writes a spectrum so
            name = stem(path)
        named.append(Record(record.place, cells | {"sample": name or f"{stem(path)}#{position + 1}"}))
    return named


def _tells_apart(records: Sequence[Record], column: str) -> bool:
    return len({record.cells[column] for record in records} - {""}) == len(records)


def _say_features(path: Path, layout: SamplesInRows) -> None:
    """Wherever a column of numbers could have been taken for something else, the user sees the choice."""
    header, names = layout.header, layout.header.names
    others = sorted(set(range(1, len(names))) - set(layout.features))
    numeric = [names[n] for n in others if any(header.column(n)) and not are_words(header.column(n))]
    if len(layout.features) != len(header.family.positions) or not all(map(is_fact, numeric)):
        first, last = (names[layout.features[end]] for end in (0, -1))
        facts = f"; {some(numeric, 20)} describe the samples" if numeric else ""
        note(f"{path}: its {len(layout.features):,} features are {first!r} to {last!r}{facts}")


def _say_samples(path: Path, layout: SamplesInColumns, dialect: str, records: Sequence[Record]) -> None:
    header, names, first = layout.header, layout.header.names, records[0]
    samples = [record.cells["sample"] for record in records]
    taken = {0, layout.mz, layout.rt, layout.name, *layout.samples}
    numeric = (name for name, cell in first.cells.items() if is_number(cell) and name not in layout.facts)
    if unusual := [name for name in numeric if name != "sample" and not is_fact(name)]:
        note(f"{path}: its rows {some(unusual, 20)} describe the samples, and are no features")
    if n_empty := len(layout.samples) - len(samples):
        note(f"{path}: passed over {n_empty:,} of its columns, which hold no number")
    if dialect != PLAIN:
        note(f"{path}: {dialect} table of {len(samples):,} samples ({some(samples, 3)})")
    elif layout.rt is not None or any(name for n, name in enumerate(names) if n not in taken):
        describing = some((name for n, name in enumerate(names) if name and n not in layout.samples), 20)
        note(f"{path}: its samples are {some(samples)}; {describing} describe the features")
        if header.table.expected.is_listed and (left_out := numeric_columns(header, taken)):
            warn(f"{path}: left out, as no sheet lists them: {some(names[n] for n in left_out)}")

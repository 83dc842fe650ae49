"""The sheets and tables among the inputs as sources: each is read in the light of the others."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.bundles import unpacked
from msimg_cli.datasets.inputs.input_files import InputFile
from msimg_cli.datasets.inputs.sample_tables import read_tables
from msimg_cli.datasets.inputs.sheet_joining import Facts, joined, lister, rows_for, with_labels
from msimg_cli.datasets.inputs.sheets import sheet_sources, to_sample, with_section
from msimg_cli.datasets.inputs.sources import BadInput, Source, WideTable, map_samples
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.console import some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.intensities import Intensities
from msimg_cli.tables.names import key
from msimg_cli.tables.recognition import open_table
from msimg_cli.tables.table import Expected, Record, Sheet

_NO_SAMPLES = (
    "it has no `file` column and no columns of features; add one or the other, or give it together with "
    "the table whose samples it names (one with a row for each measurement must first be made wide)"
)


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
    sheets = _with_subjects([read_facts(file, files) for file in files if file.kind == "sheet"])
    features = frozenset(binning.feature_names if binning else ())
    may_lack_values = bool(binning and binning.may_lack_values)
    expected = Expected(lister(sheets), label_column, features, may_lack_values, is_no_sheet=True)
    tables, failures = read_tables([file.path for file in files if file.kind == "wide"], expected)
    resolved: dict[Path, list[Source]] = {file.path: [] for file in files if file.kind in ("sheet", "wide")}
    for path, cause in failures.items():
        resolved[path] = [BadInput(Sample("", file=str(path)), f"{path}: {cause}")]
    of_tables = [table.facts for table in tables.values()]
    for sheet in sheets:
        with naming(sheet.path):
            ids = [record.cells["sample"] for facts in of_tables for record in facts.records]
            if rows := rows_for(sheet, ids):
                of_tables = [joined(facts, sheet, rows, "sample") for facts in of_tables]
                resolved[sheet.path] = [] if failures else _unmatched(sheet, rows, ids)
            elif sheet.file_column is not None:
                resolved[sheet.path] = _files_of(sheet, label_column)
            elif not failures:  # or else it is probably that table's
                none = (
                    f"it names none of the table's samples ({some(ids, 3)}); put those in its `sample` column"
                )
                raise MsimgError(none if tables else _NO_SAMPLES)
    for facts in of_tables:
        with naming(facts.path):
            resolved[facts.path] = _sources(facts, tables[facts.path].intensities, label_column)
    return resolved


def read_facts(sheet: InputFile, files: Sequence[InputFile]) -> Facts:
    with naming(sheet.path):
        if sheet.is_bundle:
            records, shown = unpacked(sheet.path)
            return Facts(sheet.path, records, "label", shown=shown)
        with open_table(sheet.path) as found:
            if not isinstance(found.layout, Sheet):
                raise MsimgError("it changed while it was being read; try again")
            records = with_section(found.layout.read(), [file.path for file in files])
            return Facts(sheet.path, records, found.layout.label)


def _with_subjects(sheets: list[Facts]) -> list[Facts]:
    """A sheet with no files may add to the groups or samples of one that has them, as in ISA-Tab."""
    listings, others = [sheet for sheet in sheets if sheet.file_column is not None], []
    for sheet in (sheet for sheet in sheets if sheet.file_column is None):
        before = list(listings)
        for n, listing in enumerate(before):
            for by in ("group", "sample"):
                with naming(sheet.path):
                    if rows := rows_for(sheet, (record.cells.get(by, "") for record in listing.records)):
                        listings[n] = joined(listing, sheet, rows, by)
                        break
        others += [sheet] * all(map(operator.is_, listings, before))
    return listings + others


def _labelled(facts: Facts, label_column: str) -> list[Record]:
    return with_labels(facts) if key(label_column) == "label" else facts.records


def _files_of(sheet: Facts, label_column: str) -> list[Source]:
    def as_shown(sample: Sample) -> Sample:
        return replace(sample, file=sheet.shown[sample.file])

    sources = sheet_sources(sheet.path, _labelled(sheet, label_column), label_column)
    return [map_samples(source, as_shown) or source for source in sources] if sheet.shown else sources


def _unmatched(sheet: Facts, rows: dict[str, Record], ids: Sequence[str]) -> list[Source]:
    """A failure for each row of the sheet that names no sample."""
    path = sheet.path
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


def _sources(facts: Facts, intensities: Intensities, label_column: str) -> list[Source]:
    """In order: a `WideTable` for each stretch of good samples, and a `BadInput` for each bad one."""
    path, records = facts.path, _labelled(facts, label_column)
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

"""A table of many spectra with the samples in columns, which is also how features are exported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.tiles import Gathering
from msimg_cli.tables.exports import Export, holds_text, read_export_axis, read_export_header
from msimg_cli.tables.matrix import NumberColumns
from msimg_cli.tables.names import (
    SUMMARIES,
    Axis,
    Features,
    find_features,
    is_corner,
    is_damaged_mz,
    key,
    mark_of,
    read_axis,
)
from msimg_cli.tables.numbers import is_number
from msimg_cli.tables.records import make_records
from msimg_cli.tables.rows import Row
from msimg_cli.tables.spectra import Faults, Spectra, misfit
from msimg_cli.tables.table import Table


def read_samples_in_columns(table: Table) -> Spectra:
    """Rows that name no feature, such as `label` or `age`, hold facts about the samples."""
    names, below = table.names, table.head[table.shape.header + 1 :]
    export = read_export_header(names, below) if table.shape.kind == "export" else None
    first_features = find_features([] if export else [row.first for row in below])
    samples = (
        export.samples if export else _sample_columns(names, [below[n] for n in first_features.positions])
    )
    facts = [("sample" if export or is_corner(names[0]) else names[0], list(samples.values()))]

    def feature_rows(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            name = _export_fact(row, export) if export else _fact(row, first_features)
            if name is None:
                yield row
            elif key(name) and key(name) not in SUMMARIES:
                is_id = is_corner(name) and "sample" not in dict(facts)
                facts.append(("sample" if is_id else name, row.at(list(samples))))

    columns = NumberColumns(list(samples), len(names), mark_of(first_features))
    numbers = Gathering(in_columns=True)
    faults = Faults(export.rt is not None if export else first_features.manner != "mz")
    texts: list[list[str]] = []
    mz_column = columns.others.index(export.mz) if export else 0
    for batch in columns.read(feature_rows(table.body())):
        for row in () if batch.counted else batch.rows:
            if cause := misfit(row, names, columns.positions[-1] + 1):
                raise MsimgError(cause)
        unusable = faults.unusable(batch.values)
        for sample in np.flatnonzero(unusable.any(axis=0)).tolist():
            n = int(unusable[:, sample].argmax())
            position = columns.positions[sample]
            faults.add(sample, batch.rows[n], position, batch.texts[n][mz_column], batch.values[n, sample])
        numbers.add(batch.values)
        texts += batch.texts
    if not texts:
        raise MsimgError("it has a header but no features; export it again")
    described = dict(zip(columns.others, zip(*texts, strict=True), strict=True))
    if export:
        axis = read_export_axis(export, described, table.header.delimiter, columns.proven)
    else:
        axis = _first_column_axis(described[0], table.header.delimiter, columns.proven)
    axis, order = axis.rising()
    cells = list(zip(*(values for _, values in facts), strict=True))
    places = [f"column {position + 1}" for position in samples]
    records = make_records([name for name, _ in facts], cells, places)
    chosen = not export.certain if export else any(names[position] for position in columns.others[1:])
    remark = _choice(names, samples) if chosen else ""
    return Spectra(records, axis, numbers.finish(order), faults, in_columns=True, remark=remark)


def _choice(names: Sequence[str], samples: Mapping[int, str]) -> str:
    others = [name for position, name in enumerate(names) if name and position not in samples]
    return f"its samples are {some(samples.values())}; {some(others, 20)} describe the features"


def _sample_columns(names: Sequence[str], features: Sequence[Row]) -> dict[int, str]:
    """Every column after the first, but for those of words and those with neither a name nor a value."""
    samples = {
        position: name
        for position, name in enumerate(names[1:], 1)
        if name or any(row.at([position])[0] for row in features)
        if (features and is_number(features[0].at([position])[0])) or not holds_text(position, features)
    }
    if not samples:
        raise MsimgError("it has no column of intensities; export it again")
    return samples


def _fact(row: Row, features: Features) -> str | None:
    """The name of a row that is no feature."""
    name = row.first
    if not name or name[0].isdigit() or is_damaged_mz(name) or find_features([name]).positions:
        return None
    return None if features.manner == "serial" and any(map(str.isdigit, name)) else name


def _export_fact(row: Row, export: Export) -> str | None:
    if key(row.first) in SUMMARIES:
        return row.first
    mz, rt = row.at([export.mz, export.mz if export.rt is None else export.rt])
    if is_number(mz) or is_number(rt) or any(map(str.isdigit, mz or row.first)):
        return None
    return next(filter(key, (mz, row.first, rt)), "" if mz or row.first else None)


def _first_column_axis(names: Sequence[str], delimiter: str, hint: str | None) -> Axis:
    features = find_features(names)
    if odd := sorted(set(range(len(names))) - set(features.positions)):
        listed = some(repr(names[position]) for position in odd)
        raise MsimgError(f"its first column has {listed} where an m/z belongs; correct or remove the row")
    return read_axis(names, features, delimiter, hint)

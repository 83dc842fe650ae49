"""Tables of many spectra, with the samples in rows or in columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.console import some
from msimg_cli.errors import MsimgError
from msimg_cli.tables.exports import Export, read_export_axis, read_export_header
from msimg_cli.tables.matrix import Batch, GrowingMatrix, NumberColumns
from msimg_cli.tables.names import Axis, Features, find_column, find_features, key, mark_of, read_axis
from msimg_cli.tables.numbers import is_number
from msimg_cli.tables.records import Record, make_records
from msimg_cli.tables.rows import Row
from msimg_cli.tables.table import Table


@dataclass(frozen=True)
class Spectra:
    records: list[Record]
    axis: Axis  # in rising order
    intensities: np.ndarray  # float32 (records, features); meaningless for a sample with a fault
    faults: dict[int, str]  # by position among the records
    n_undetected: int  # empty cells of a feature table, which were read as 0


@dataclass
class _Faults:
    """In a feature table an empty cell means "not detected". In a spectrum it may as well mean damage."""

    empty_is_zero: bool
    by_sample: dict[int, str] = field(default_factory=dict)
    n_undetected: int = 0

    def unusable(self, values: np.ndarray) -> np.ndarray:
        if self.empty_is_zero:
            missing = np.isnan(values)
            self.n_undetected += int(missing.sum())
            values[missing] = 0
        return ~np.isfinite(values)

    def add(self, sample: int, row: Row, position: int, feature: str, value: float) -> None:
        cell = row.at([position])[0][:40]
        cause = f"{cell!r} is not a number" if cell else "the cell is empty"
        remedy = "write 0 where nothing was detected" if np.isnan(value) else "correct it"
        self.by_sample.setdefault(sample, f"line {row.number}, m/z {feature}: {cause}; {remedy}")


def read_wide(table: Table) -> Spectra:
    if table.shape.features:
        return _samples_in_rows(table, table.shape.features)
    return _samples_in_columns(table)


def _names(table: Table) -> list[str]:
    """The header, with the corner cell that R's write.table leaves out above its quoted row names."""
    header, below = table.header, table.head[table.shape.header + 1 :]
    names = header.at(range(header.span))
    row_names = all(row.width == header.span + 1 and row.text.startswith('"') for row in below)
    if below and row_names and find_column(names, ["sample"]) is None:
        return ["", *names]
    return names + [""] * (min((row.span for row in below), default=0) - len(names)) * all(
        row.width <= header.width for row in below
    )


def _misfit(row: Row, names: Sequence[str], last_number: int) -> str | None:
    if row.width > len(names) or row.span <= last_number:
        return (
            f"line {row.number} has {row.span} cells and the header {len(names)}; "
            "check that the file is whole, and that no cell holds the separator"
        )
    return None


def _samples_in_rows(table: Table, features: Features) -> Spectra:
    names = _names(table)
    if names[:1] != table.header.at([0]):
        features = find_features(names)
    columns = NumberColumns(features.positions, len(names), mark_of(features))
    matrix, faults = GrowingMatrix(len(features.positions)), _Faults(features.manner != "mz")
    texts: list[list[str]] = []
    places: list[str] = []
    axis, order = None, None
    for batch in columns.read(table.body()):
        if axis is None:
            axis = read_axis(names, features, table.header.delimiter, columns.proven)
            axis, order = _sorted(axis)
        unusable = faults.unusable(batch.values)
        for offset, (row, faulty) in enumerate(zip(batch.rows, unusable.any(axis=1), strict=True)):
            if misfit := _misfit(row, names, features.positions[-1]):
                faults.by_sample[len(texts) + offset] = misfit
            elif faulty:
                column = int(unusable[offset].argmax())
                position = features.positions[column]
                faults.add(len(texts) + offset, row, position, names[position], batch.values[offset, column])
        matrix.extend(batch.values if order is None else batch.values[:, order])
        texts += batch.texts
        places += (f"line {row.number}" for row in batch.rows)
    if axis is None:
        raise MsimgError("it has a header but no samples; add a row for each")
    records = make_records([names[position] for position in columns.others], texts, places)
    return Spectra(records, axis, matrix.finish(), faults.by_sample, faults.n_undetected)


def _sorted(axis: Axis) -> tuple[Axis, np.ndarray | None]:
    """The axis in rising order, and the order itself unless nothing moves."""
    order = axis.order()
    if (order[1:] > order[:-1]).all():
        return axis, None
    return Axis(axis.mz[order], tuple(axis.names[n] for n in order) if axis.names else ()), order


def _samples_in_columns(table: Table) -> Spectra:
    """Rows that name no feature, such as `label` or `age`, hold facts about the samples."""
    names = _names(table)
    below = table.head[table.shape.header + 1 :]
    export = read_export_header(names, below) if table.shape.kind == "export" else None
    samples = export.samples if export else _sample_columns(names, below)
    start = find_features([row.first for row in below])
    facts: list[tuple[str, list[str]]] = []

    def feature_rows(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if name := _fact_name(row, export, start):
                facts.append((name, row.at(list(samples))))
            elif misfit := _misfit(row, names, max(samples)):
                raise MsimgError(misfit)
            else:
                yield row

    columns = NumberColumns(list(samples), len(names), None if export else mark_of(start))
    matrix, faults = (
        GrowingMatrix(len(samples)),
        _Faults(export.has_times if export else start.manner != "mz"),
    )
    texts: list[list[str]] = []
    shown = columns.others.index(export.mz) if export else 0
    for batch in columns.read(feature_rows(table.body())):
        _note_faults(batch, faults, columns, shown)
        matrix.extend(batch.values)
        texts += batch.texts
    if not texts:
        raise MsimgError("it has a header but no features; export it again")
    delimiter = table.header.delimiter
    if export:
        described = {position: [row[n] for row in texts] for n, position in enumerate(columns.others)}
        axis = read_export_axis(export, described, delimiter, columns.proven)
    else:
        axis = _first_column_axis([row[0] for row in texts], delimiter, columns.proven)
    axis, order = _sorted(axis)
    cells = list(zip(samples.values(), *(values for _, values in facts), strict=True))
    places = [f"column {position + 1}" for position in samples]
    records = make_records(["sample", *(name for name, _ in facts)], cells, places)
    by_sample = matrix.finish().T
    intensities = np.ascontiguousarray(by_sample) if order is None else by_sample.take(order, axis=1)
    return Spectra(records, axis, intensities, faults.by_sample, faults.n_undetected)


def _sample_columns(names: Sequence[str], below: Sequence[Row]) -> dict[int, str]:
    unnamed = [position for position, name in enumerate(names) if position and not name]
    empty = {position for position in unnamed if not any(row.at([position])[0] for row in below)}
    return {position: name for position, name in enumerate(names) if position and position not in empty}


def _fact_name(row: Row, export: Export | None, start: Features) -> str | None:
    if export:
        mz = row.at([export.mz])[0]
        return None if is_number(mz) or any(map(str.isdigit, mz)) else mz or row.first or None
    if row.first[:1].isdigit() or not row.first:
        return None
    if start.manner == "serial":
        return None if row.first[-1].isdigit() and not key(row.first).isalpha() else row.first
    return None if find_features([row.first]).positions else row.first


def _note_faults(batch: Batch, faults: _Faults, columns: NumberColumns, shown: int) -> None:
    unusable = faults.unusable(batch.values)
    for sample in np.flatnonzero(unusable.any(axis=0)).tolist():
        offset = int(unusable[:, sample].argmax())
        feature, value = batch.texts[offset][shown], batch.values[offset, sample]
        faults.add(sample, batch.rows[offset], columns.positions[sample], feature, value)


def _first_column_axis(names: Sequence[str], delimiter: str, hint: str | None) -> Axis:
    features = find_features(names)
    if len(features.positions) < len(names):
        odd = Counter(names) - Counter(names[position] for position in features.positions)
        raise MsimgError(f"its first column has {some(map(repr, odd))} where an m/z belongs; correct it")
    return read_axis(names, features, delimiter, hint)

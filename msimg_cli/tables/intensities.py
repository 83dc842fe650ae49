"""Reading a table of many samples, whichever way round its layout says that they lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_SPECTRUM_BINS
from msimg_cli.system.tiles import Gathering, TiledMatrix
from msimg_cli.tables.feature_names import Features, find_family
from msimg_cli.tables.feature_rows import feature_rows, features_named, features_of
from msimg_cli.tables.matrix import Batch, NumberColumns
from msimg_cli.tables.names import is_fact
from msimg_cli.tables.numbers import proven_mark
from msimg_cli.tables.rows import Row
from msimg_cli.tables.sample_columns import unused_columns
from msimg_cli.tables.sheet import make_records
from msimg_cli.tables.table import Header, Record, SamplesInColumns, SamplesInRows


@dataclass(frozen=True)
class Intensities:
    records: list[Record]
    features: Features
    values: TiledMatrix  # (samples, features) in the file's order; meaningless for a sample with a fault
    faults: dict[int, str]  # by sample

    def of_samples(self, kept: Sequence[int]) -> "Intensities":
        faults = {new: self.faults[old] for new, old in enumerate(kept) if old in self.faults}
        return Intensities([self.records[n] for n in kept], self.features, self.values[list(kept)], faults)


@dataclass
class _Faults:
    """The first unreadable cell of each sample, and its first empty one."""

    unreadable: dict[int, str] = field(default_factory=dict)
    empty: dict[int, str] = field(default_factory=dict)

    def look_at(self, batch: Batch, positions: Sequence[int], first_sample: int | None) -> None:
        """`first_sample` is that of the batch's first row, or None if the samples are in columns."""
        if np.isfinite(batch.values).all():
            return
        for found, is_odd in ((self.unreadable, np.isinf), (self.empty, np.isnan)):
            odd = is_odd(batch.values.T if first_sample is None else batch.values)
            for n in np.flatnonzero(odd.any(axis=1)).tolist():
                if (sample := n + (first_sample or 0)) not in found:
                    row, column = (odd[n].argmax(), n) if first_sample is None else (n, odd[n].argmax())
                    found[sample] = _fault(batch.rows[row], positions[column], found is self.empty)

    def of_samples(self, header: Header, features: Features, n_samples: int) -> dict[int, str]:
        """Under a peak, an empty cell is a missing value. In a few spectra on an even axis, it is damage."""
        if features.names or header.table.expected.may_lack_values or len(self.empty) > max(1, n_samples / 2):
            return self.unreadable
        steps = np.diff(np.sort(features.mz))
        is_even = np.sum(~np.isclose(steps[1:], steps[:-1], rtol=0.25)) <= len(steps) // 10
        return self.empty | self.unreadable if is_even else self.unreadable


def _fault(row: Row, position: int, is_empty: bool) -> str:
    place = f"line {row.number}, column {position + 1}"
    if is_empty:
        return f"{place} has no value, unlike the other spectra; write 0 where nothing was detected"
    return f"{place}: {row.cell(position)[:40]!r} is not a number like the others; correct it"


def _misfit(row: Row, names: Sequence[str], n_named: int) -> str | None:
    """Why the cells of `row` may not stand under their `names`, of which the first `n_named` matter."""
    if row.width > len(names) or row.span < n_named:
        return (
            f"line {row.number} has {row.span} cells and the header {len(names)}; "
            "check that the file is whole, and that no cell holds the separator"
        )
    return None


def _check_count(n_features: int) -> None:
    if n_features > MAX_SPECTRUM_BINS:
        raise MsimgError(f"over the limit of {MAX_SPECTRUM_BINS:,} features or points; export fewer")


def read_intensities(layout: SamplesInRows | SamplesInColumns) -> Intensities:
    return _read_rows(layout) if isinstance(layout, SamplesInRows) else _read_columns(layout)


def _read_rows(layout: SamplesInRows) -> Intensities:
    header, names = layout.header, layout.header.names
    _check_count(len(layout.features))
    chosen = [names[position] for position in layout.features]
    columns = NumberColumns(layout.features, len(names), proven_mark("\n".join(header.family.numbers)))
    numbers, faults = Gathering(), _Faults()
    texts: list[list[str]] = []
    places: list[str] = []
    for batch in columns.read(header.body()):
        for n, row in enumerate(() if batch.counted else batch.rows, len(texts)):
            if cause := _misfit(row, names, header.row.width):
                faults.unreadable[n] = cause
        faults.look_at(batch, layout.features, len(texts))
        numbers.add(batch.values)
        texts += batch.texts
        places += (f"line {row.number}" for row in batch.rows)
    for n, position in enumerate(columns.others):
        if position and not names[position] and any(row[n] for row in texts):
            raise MsimgError(f"column {position + 1} has no name; give it its m/z or a name")
    records = make_records([names[position] for position in columns.others], texts, places)
    features = features_named(chosen, header, columns.proven)
    return Intensities(records, features, numbers.finish(), faults.of_samples(header, features, len(records)))


def _read_columns(layout: SamplesInColumns) -> Intensities:
    header, names, positions = layout.header, layout.header.names, list(layout.samples)
    if not layout.samples.keys().isdisjoint((layout.name, layout.mz, layout.rt)) or positions != sorted(
        positions
    ):
        raise MsimgError(
            "its columns are not in the order of its program's export; give it as it was exported"
        )
    corner = "" if layout.mz else names[layout.name or 0]  # the labels may stand above the ids
    facts = [(corner if is_fact(corner) else "sample", list(layout.samples.values()))]
    facts += [(name, list(cells)) for name, cells in layout.facts.items()]
    first_mz = header.column(layout.mz) if layout.mz is not None else find_family(header.column(0)).numbers
    columns = NumberColumns(positions, len(names), proven_mark("\n".join(first_mz)))
    numbers, faults = Gathering(in_columns=True), _Faults()
    described: list[list[str]] = []
    has_number = np.zeros(len(positions), bool)
    for batch in columns.read(feature_rows(layout, facts)):
        for row in () if batch.counted else batch.rows:
            if cause := _misfit(row, names, positions[-1] + 1):
                raise MsimgError(cause)
        faults.look_at(batch, positions, None)
        has_number |= np.isfinite(batch.values).any(axis=0)
        numbers.add(batch.values)
        wanted = [None if n is None else columns.others.index(n) for n in (layout.name, layout.mz, layout.rt)]
        described += (["" if n is None else cells[n] for n in wanted] for cells in batch.texts)
        _check_count(len(described))
    features = features_of(layout, described, columns.proven)
    cells = list(zip(*(values for _, values in facts), strict=True))
    records = make_records([name for name, _ in facts], cells, [f"column {n + 1}" for n in positions])
    table = Intensities(
        records, features, numbers.finish(), faults.of_samples(header, features, len(records))
    )
    unused = unused_columns(layout, np.compress(~has_number, positions).tolist())
    kept = [n for n, position in enumerate(positions) if position not in unused]
    return table.of_samples(kept) if 0 < len(kept) < len(positions) else table

"""Reading a table of many samples, whichever way round its layout says that they lie."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_SPECTRUM_BINS
from msimg_cli.system.tiles import Gathering, TiledMatrix
from msimg_cli.tables import feature_names
from msimg_cli.tables.feature_names import Features, features_named, find_family, is_damaged_mz, read_column
from msimg_cli.tables.matrix import Batch, NumberColumns
from msimg_cli.tables.names import SUMMARIES, is_corner, is_fact, key
from msimg_cli.tables.numbers import is_number, proven_mark
from msimg_cli.tables.rows import Row
from msimg_cli.tables.sheet import as_text, make_records
from msimg_cli.tables.table import Header, Record, SamplesInColumns, SamplesInRows, are_words


@dataclass(frozen=True)
class Intensities:
    records: list[Record]
    features: Features
    values: TiledMatrix  # (samples, features) in the file's order; meaningless for a sample with a fault
    faults: dict[int, str]  # by sample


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
    features = _named(chosen, header, columns.proven)
    return Intensities(records, features, numbers.finish(), faults.of_samples(header, features, len(records)))


def _read_columns(layout: SamplesInColumns) -> Intensities:
    header, names, positions = layout.header, layout.header.names, sorted(layout.samples)
    facts = [("sample" if not is_fact(names[0]) or layout.mz else names[0], list(layout.samples.values()))]
    facts += [(name, list(cells)) for name, cells in layout.facts.items()]
    first_mz = header.column(layout.mz) if layout.mz is not None else find_family(header.column(0)).numbers
    columns = NumberColumns(positions, len(names), proven_mark("\n".join(first_mz)))
    numbers, faults = Gathering(in_columns=True), _Faults()
    described: list[list[str]] = []
    for batch in columns.read(_feature_rows(layout, facts)):
        for row in () if batch.counted else batch.rows:
            if cause := _misfit(row, names, positions[-1] + 1):
                raise MsimgError(cause)
        faults.look_at(batch, positions, None)
        numbers.add(batch.values)
        wanted = [None if n is None else columns.others.index(n) for n in (layout.name, layout.mz, layout.rt)]
        described += (["" if n is None else cells[n] for n in wanted] for cells in batch.texts)
        _check_count(len(described))
    features = _features(layout, described, columns.proven)
    cells = list(zip(*(values for _, values in facts), strict=True))
    records = make_records([name for name, _ in facts], cells, [f"column {n + 1}" for n in positions])
    return Intensities(records, features, numbers.finish(), faults.of_samples(header, features, len(records)))


def _feature_rows(layout: SamplesInColumns, facts: list[tuple[str, list[str]]]) -> Iterator[Row]:
    """The rows of features. Those of facts about the samples, such as `label`, are added to `facts`."""
    header, positions, started = layout.header, sorted(layout.samples), False
    family = find_family(header.column(layout.name) if layout.mz is None and layout.name is not None else [])
    numbered = layout.name is None or family.is_certain or family.is_likely
    numbered &= layout.name is None or 2 * len(family.positions) > len(header.column(0))
    for row in header.body():
        mz, rt = row.cell(layout.mz), row.cell(layout.rt)
        title = next(filter(key, (row.cell(layout.name), mz, row.first, rt)), "")
        unnumbered = numbered and bool(title) and not re.search(r"\d", title) and not is_damaged_mz(title)
        if is_number(mz) or is_number(rt) or title in header.table.expected.features:
            holds_fact = False
        elif (is_fact(title) and len(title) > 1) or key(title) in (
            *SUMMARIES,
            key(header.table.expected.label_column),
        ):
            holds_fact = True
        elif not started:
            holds_fact = unnumbered or are_words(row.at(positions))
        else:
            holds_fact = unnumbered and family.manner == "mz"
        if not holds_fact:
            started = True
            yield row
        elif key(title) not in SUMMARIES:
            is_id = bool(title) and is_corner(title) and "sample" not in dict(facts)
            facts.append(("sample" if is_id else title or "class", row.at(positions)))


def read_features(layout: SamplesInColumns) -> Features:
    """The features of a list that holds no intensities, under the names in its `name` column."""
    cells = [list(map(row.cell, (layout.name, layout.mz, layout.rt))) for row in layout.header.body()]
    return _features(replace(layout, targeted=True), cells, None)


def _named(names: Iterable[str], header: Header, hint: str | None) -> Features:
    texts = [
        name if name.isascii() and name[:1] != "'" else as_text(name, "a feature's name") for name in names
    ]
    return features_named(texts, header.row.delimiter, hint)


def _features(layout: SamplesInColumns, described: list[list[str]], hint: str | None) -> Features:
    """Features are named m/z@time, as several may share an m/z, and a program's ids change each time."""
    if not described:
        raise MsimgError("it has a header but no features; export it again")
    header, (names, mz_cells, rt_cells) = layout.header, zip(*described, strict=True)
    hint = hint or proven_mark("\n".join(mz_cells + rt_cells))
    mz, times = (read_column(cells, header.row.delimiter, hint) for cells in (mz_cells, rt_cells))
    unit_s = layout.rt_unit_s or (
        None if layout.rt is None else feature_names.unit_in(header.names[layout.rt])
    )
    rt_s = feature_names.in_seconds(times, unit_s)
    if layout.mz is None:
        _check_names(names)
        found = _named(names, header, hint)
        found = (
            found if layout.rt is None else replace(found, names=feature_names.made_unique(names), rt_s=rt_s)
        )
        return described_by(found, layout.described) if layout.described else found
    feature_names.check_mz(np.where(np.isnan(mz) & np.array(names, bool), 0, mz), mz_cells)
    if layout.name is None and layout.rt is None:
        return Features((), mz, rt_s)
    by_name = np.array(names, bool) & (layout.targeted | np.isnan(mz + times))
    made = (f"{mass:.10g}@{time:.10g}".removesuffix("@nan") for mass, time in zip(mz, times, strict=True))
    chosen = (
        as_text(name, "a name") if keep else own for name, own, keep in zip(names, made, by_name, strict=True)
    )
    return Features(feature_names.made_unique(chosen), mz, rt_s)


def _check_names(names: Sequence[str]) -> None:
    """A column of m/z may not hold a damaged one, which would turn all of them into mere names."""
    family = find_family(names)
    odd = [names[n] for n in sorted(set(range(len(names))) - set(family.positions))]
    is_of_mz = family.manner == "mz" and len(odd) < len(family.positions)
    if "" in odd or (is_of_mz and odd and all(is_damaged_mz(name) or name[0].isdigit() for name in odd)):
        raise MsimgError(
            f"its first column has {min(odd)!r} where a feature belongs; correct or remove the row"
        )


def described_by(features: Features, listed: Features) -> Features:
    """`features`, with the m/z and times that a list gives for their names."""
    position = {name: n for n, name in enumerate(listed.names)}
    found = np.array([position.get(name, -1) for name in features.names], int)
    mz, rt_s = (np.append(values, np.nan)[found] for values in (listed.mz, listed.rt_s))
    return Features(
        features.names, np.where(np.isnan(mz), features.mz, mz), np.where(np.isnan(rt_s), features.rt_s, rt_s)
    )

"""Where the samples are in columns: which rows are features, and what their other cells say of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import feature_names
from msimg_cli.tables.feature_names import Features, find_family, is_damaged_mz, made_unique, read_column
from msimg_cli.tables.names import SUMMARIES, is_corner, is_fact, key
from msimg_cli.tables.numbers import UNREADABLE, is_number, proven_mark, read_number
from msimg_cli.tables.rows import Row
from msimg_cli.tables.sheet import as_text
from msimg_cli.tables.table import Header, SamplesInColumns, are_words

_NO_NAME = ("", "unknown", "null", "na")


def feature_rows(layout: SamplesInColumns, facts: list[tuple[str, list[str]]]) -> Iterator[Row]:
    """The rows of features. Those of facts about the samples, such as `label`, are added to `facts`."""
    header, expected, started = layout.header, layout.header.table.expected, False
    firsts = header.column(layout.name) if layout.mz is None and layout.name is not None else []
    family = find_family(firsts)
    # Among features that all have a number, a name with no digit is a fact's.
    numbered = layout.name is None or (family.is_likely and 2 * len(family.positions) > len(firsts))
    for row in header.body():
        name, mz, rt = map(row.cell, (layout.name, layout.mz, layout.rt))
        title = next(filter(key, (name, mz, row.first, rt)), "")
        if key(row.first) in SUMMARIES or key(name) in SUMMARIES:
            continue
        if is_number(mz) or is_number(rt) or title in expected.features:
            holds_fact = False
        elif (is_fact(title) and len(title) > 1) or key(title) == key(expected.label_column):
            holds_fact = True
        elif numbered and title and not re.search(r"\d", title) and not is_damaged_mz(title):
            holds_fact = not started or family.manner == "mz"
        else:
            holds_fact = not started and are_words(row.at(list(layout.samples)))
        if not holds_fact:
            started = True
            yield row
        else:
            is_id = bool(title) and is_corner(title) and "sample" not in dict(facts)
            facts.append(("sample" if is_id else title or "class", row.at(list(layout.samples))))


def read_features(layout: SamplesInColumns) -> Features:
    """The features of a list that holds no intensities, under the names in its `name` column."""
    cells = [list(map(row.cell, (layout.name, layout.mz, layout.rt))) for row in layout.header.body()]
    return features_of(replace(layout, targeted=True), cells, None)


def features_named(names: Sequence[str], header: Header, hint: str | None) -> Features:
    texts = [name if name[:1].isdigit() and name.isascii() else as_text(name, "a name") for name in names]
    return feature_names.read_names(texts, header.row.delimiter, hint)


def features_of(layout: SamplesInColumns, described: list[list[str]], hint: str | None) -> Features:
    """From each row's name, m/z and time. `hint` is the decimal mark of the intensities, if proven.

    Features are named m/z@time, because several may share an m/z and a program's ids change each time.
    """
    if not described:
        raise MsimgError("it has a header but no features; export it again")
    header, (names, mz_cells, rt_cells) = layout.header, zip(*described, strict=True)
    hint = hint or proven_mark("\n".join(mz_cells + rt_cells))
    mz, times = (read_column(cells, header.row.delimiter, hint) for cells in (mz_cells, rt_cells))
    rt_name = "" if layout.rt is None else header.names[layout.rt]
    rt_s, rt_doubt = feature_names.in_seconds(times, layout.rt_unit_s or feature_names.unit_in(rt_name))
    if layout.mz is None:
        _check_names(names)
        found = features_named(names, header, hint)
        found = found if layout.rt is None else Features(made_unique(names), found.mz, rt_s, rt_doubt)
        return described_by(found, layout.described) if layout.described else found
    if layout.targeted:  # curated tables have gaps, and cells such as 132.1|133.1
        names = tuple(name or "unknown" for name in names)
    else:
        _check_readable(mz_cells, mz, "an m/z")
        _check_readable(rt_cells, times, "a time")
    has_name = np.where(np.isnan(mz), list(map(bool, names)), [key(name) not in _NO_NAME for name in names])
    feature_names.check_mz(np.where(np.isnan(mz) & has_name, 0, mz), mz_cells)
    if layout.name is None and layout.rt is None:
        return Features((), mz, rt_s)
    made = [f"{mass:.10g}@{time:.10g}".removesuffix("@nan") for mass, time in zip(mz, times, strict=True)]
    for n in np.flatnonzero(has_name & (layout.targeted | np.isnan(mz + times))):
        made[n] = as_text(names[n], "a name")
    return Features(made_unique(made), mz, rt_s, rt_doubt)


def _check_readable(cells: Sequence[str], values: np.ndarray, noun: str) -> None:
    for n in np.flatnonzero(np.isnan(values)).tolist():
        if read_number(cells[n], ".") == UNREADABLE:
            raise MsimgError(f"{cells[n][:40]!r} is not {noun} like the others; correct it")


def _check_names(names: Sequence[str]) -> None:
    """A column of m/z may not hold a damaged one, which would turn all of them into mere names."""
    family = find_family(names)
    odd = [names[n] for n in sorted(set(range(len(names))) - set(family.positions))]
    is_of_mz = family.manner == "mz" and 0 < len(odd) < len(family.positions)
    if "" in odd or (is_of_mz and all(is_damaged_mz(name) or name[0].isdigit() for name in odd)):
        raise MsimgError(f"it has {min(odd)!r} where a feature's name belongs; correct or remove the row")


def described_by(features: Features, listed: Features) -> Features:
    """`features`, with the m/z and times that a list gives for their names."""
    if not features.names:
        return features
    position = {name: n for n, name in enumerate(listed.names)}
    found = np.array([position.get(name, -1) for name in features.names], int)
    mz, rt_s = (np.append(values, np.nan)[found] for values in (listed.mz, listed.rt_s))
    doubt = listed.rt_doubt or (features.rt_doubt if np.isnan(rt_s).all() else "")
    mz, rt_s = np.where(np.isnan(mz), features.mz, mz), np.where(np.isnan(rt_s), features.rt_s, rt_s)
    return Features(features.names, mz, rt_s, doubt)

"""Which columns of a table with a row for each feature are samples, and which describe the features."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import build_of, is_control, is_descriptor, is_raw_file, key, may_be_descriptor
from msimg_cli.tables.numbers import is_number, read_number
from msimg_cli.tables.table import Header, SamplesInColumns, are_words

_MOST_DECADES = 2  # by which a sample's intensities are taken to differ from those of the others


class DoubtfulTableError(MsimgError):
    """A table of intensities that is not clear as it stands, though a sheet may make it so."""


def runs_of(positions: Collection[int]) -> list[list[int]]:
    """The stretches of neighbouring positions."""
    rising = np.array(sorted(positions), int)
    return [run.tolist() for run in np.split(rising, np.flatnonzero(np.diff(rising) > 1) + 1)]


def _longest_run(positions: Collection[int]) -> set[int]:
    """Of equally long ones the last, since descriptors tend to come first."""
    return set(sorted(runs_of(positions), key=len)[-1])


def numeric_columns(header: Header, taken: Collection[int | None] = ()) -> list[int]:
    """The columns that are not `taken` and, as far as their names and first cells show, could be samples."""
    is_listed = header.table.expected.is_listed or (lambda name: False)
    return [
        position
        for position, name in enumerate(header.names)
        if position not in taken and (is_listed(name) or len(key(name)) == 1 or not is_descriptor(name))
        if (name or (position and any(header.column(position))))
        if is_listed(name) or not are_words(header.column(position))
    ]


def sample_columns(header: Header, descriptors: str, taken: Collection[int | None] = ()) -> dict[int, str]:
    """The samples of a program that writes them side by side, between columns that describe the features.

    `descriptors` is a regular expression for the keys of the program's own columns.
    """
    names, is_listed = header.names, header.table.expected.is_listed
    own = [n for n, name in enumerate(names) if re.fullmatch(descriptors, key(name))]
    columns = _without_empty(header, numeric_columns(header, {*taken, *own}))
    block = _longest_run(columns)
    builds = {build_of(names[n]) for n in block if re.search(r"\d", names[n])}
    columns = [n for n in columns if n in block or _is_like_sample(header, n, builds)]
    doubtful = {n for n in _named_like_descriptors(header, columns) if not re.search(r"\d", names[n])}
    doubtful |= _unlike_the_rest(header, columns, in_both=True)
    if is_listed is None:
        _refuse(header, sorted(doubtful))
    return {n: names[n] for n in columns if n not in doubtful or (is_listed and is_listed(names[n]))}


def plain_sample_columns(header: Header, taken: Collection[int | None], spectra: bool) -> dict[int, str]:
    """The samples of a table of no known dialect: those that a sheet lists, or else the undoubted ones.

    A table of `spectra` seldom has a descriptor but the m/z, so it takes more to cast doubt on a column.
    """
    names, is_listed = header.names, header.table.expected.is_listed
    labels = next((row for row in header.below if key(row.first) in ("label", "labels")), None)
    labelled = {n for n in range(1, len(names)) if labels and labels.cell(n) and n not in taken}
    columns = numeric_columns(header, taken)
    if is_listed and (listed := {n for n in columns if is_listed(names[n])}):
        return {n: names[n] for n in sorted(listed | labelled.intersection(columns))}
    columns = sorted({*(columns if spectra else _without_empty(header, columns))})
    doubtful = {*_named_like_descriptors(header, columns), *_unlike_the_rest(header, columns, spectra)}
    _refuse(header, sorted(doubtful - labelled))
    return {n: names[n] for n in columns}


def unused_columns(layout: SamplesInColumns, empty: Collection[int]) -> set[int]:
    """Of the columns that proved `empty`, those that are not named like the samples."""
    header = layout.header
    builds = {build_of(header.names[n]) for n in layout.samples.keys() - empty} - {"a"}
    return set() if layout.facts else {n for n in empty if not _is_like_sample(header, n, builds)}


def _is_like_sample(header: Header, position: int, builds: Collection[str]) -> bool:
    name, is_listed = header.names[position], header.table.expected.is_listed
    return (
        build_of(name) in builds
        or is_control(name)
        or is_raw_file(name)
        or bool(is_listed and is_listed(name))
    )


def _without_empty(header: Header, columns: list[int]) -> list[int]:
    """A column that starts empty is an unused descriptor if its name or place sets it apart from the samples.

    Otherwise it may be a sample with few peaks, which only the whole column can show.
    """
    names = header.names
    filled = [n for n in columns if any(map(is_number, header.column(n)))] or columns
    builds = {build_of(names[n]) for n in filled} - {"a"}
    are_numbered = all(re.search(r"\d", names[n]) for n in filled)
    apart = {
        n for n in columns if may_be_descriptor(names[n]) or (are_numbered and not re.search(r"\d", names[n]))
    }
    plausible = set(columns) - apart | set(filled)
    beside = {n for run in runs_of(plausible) if not set(run).isdisjoint(filled) for n in run}
    return [
        n
        for n in columns
        if filled[0] <= n <= filled[-1] or n in beside or _is_like_sample(header, n, builds)
    ]


def _named_like_descriptors(header: Header, columns: list[int]) -> list[int]:
    """A word that most of the names have, as in `Total_1`, `Total_2`, is no sign of a descriptor."""
    names = header.names
    found = [n for n in columns if may_be_descriptor(names[n]) and not is_raw_file(names[n])]
    builds = Counter(build_of(names[n]) for n in columns)
    most = max(builds.values(), default=0)
    common = 2 * len(found) > len(columns) > 2
    return [n for n in found if not (common and 2 * builds[build_of(names[n])] >= most)]


def _unlike_the_rest(header: Header, columns: list[int], in_both: bool) -> set[int]:
    """The columns that stand out by their name or the size of their values, or else `in_both` ways."""
    if not columns:
        return set()
    by_name, by_size = _named_unlike_the_rest(header, columns), _sized_unlike_the_rest(header, columns)
    odd = by_name & by_size if in_both else by_name | by_size
    return {n for n in odd if not is_control(header.names[n]) and not is_raw_file(header.names[n])}


def _named_unlike_the_rest(header: Header, columns: list[int]) -> set[int]:
    names, block = header.names, _longest_run(columns)
    builds = {build_of(names[n]) for n in block}
    odd = {n for n in columns if n not in block and build_of(names[n]) not in builds - {"a"}}
    for has_trait in (is_raw_file, re.compile(r"\d").search):
        lacking = {n for n in columns if not has_trait(names[n])}
        odd |= lacking if 3 * len(lacking) <= len(columns) else set()
    return odd


def _sized_unlike_the_rest(header: Header, columns: list[int]) -> set[int]:
    levels = np.array([_level(header.column(n)) for n in columns])
    if np.isnan(levels).all():
        return set()
    return set(np.array(columns)[abs(levels - np.nanmedian(levels)) > _MOST_DECADES].tolist())


def _level(cells: list[str]) -> float:
    values = [abs(read_number(cell.replace(",", "."), ".")) for cell in cells]
    positive = [value for value in values if 0 < value < np.inf]
    return float(np.log10(positive).mean()) if len(positive) >= 5 else np.nan


def _refuse(header: Header, doubtful: list[int]) -> None:
    if doubtful:
        raise DoubtfulTableError(
            f"{some(repr(header.names[n]) for n in doubtful)} may describe the features and be no sample; "
            "give a sheet that lists the samples with the table, or remove the column"
        )

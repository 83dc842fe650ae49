"""Tables of no known dialect: which way the samples lie, and where the intensities are."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables import names as named
from msimg_cli.tables.feature_names import find_family, is_damaged_mz
from msimg_cli.tables.names import FILE_NAMES, ID_NAMES, heads_samples, is_mz_name, key, standard_names
from msimg_cli.tables.numbers import is_number
from msimg_cli.tables.plain_sheets import sheet_in_columns, sheet_of_files, sheet_of_ids, unknown_numeric
from msimg_cli.tables.sample_columns import DoubtfulTableError, plain_sample_columns, runs_of
from msimg_cli.tables.spectrum import peak_list
from msimg_cli.tables.table import Header, Layout, SamplesInColumns, SamplesInRows, Table, are_words

_LEADING_COLUMNS = 200  # among which descriptors are looked for
_LEAST_COMPOUNDS = 3  # names amid numbered features that make it a table of compounds
_LEAST_NUMBERED_AXIS, _LEAST_STRETCH = 50, 20


class UnknownTableError(MsimgError):
    """The text is none of the tables that we know."""


def plain_layout(table: Table) -> Layout:
    if layout := sheet_of_files(table) or peak_list(table):
        return layout
    header = table.widest_header()
    if not table.expected.is_no_sheet and (sheet := sheet_in_columns(header) or sheet_of_ids(header)):
        return sheet
    _check_is_table(header)
    for in_rows, in_columns in _signs_of_direction(header):
        if in_rows != in_columns:
            return _samples_in_rows(header) if in_rows else _samples_in_columns(header)
    raise DoubtfulTableError(
        "nothing says whether its samples are in rows or in columns; give a sheet that lists them with it, "
        "add a `label` column or row, or write `feature` in the corner cell if they are in columns"
    )


def _check_is_table(header: Header) -> None:
    names = header.names
    if not header.below and any(map(is_mz_name, names)):
        raise MsimgError("it has a header but no data; export it again")
    if len(names) > 1 and all(map(is_number, header.row.cells)) and names[0] and not _is_axis(header):
        raise MsimgError(
            f"ambiguous: {len(names)} columns of numbers with no header; add one that names the columns "
            "(mz, intensity), and use semicolons between them if the numbers have decimal commas"
        )
    if not named.is_corner(names[header.corner]) and _is_like_its_rows(header):
        raise DoubtfulTableError(
            f"line {header.row.number} holds intensities, and no header is just above it; add one"
        )
    has_numbers = any(is_number(row.cell(n)) for n in range(1, len(names)) for row in header.below[:5])
    if not has_numbers and not header.family.is_likely:
        raise UnknownTableError(
            "not a sample sheet (no `file` column), a spectrum (two columns of numbers) "
            "or a table of intensities; check its header"
        )


def _is_like_its_rows(header: Header) -> bool:
    """Whether the supposed header is an id like those below it, and numbers that are in no order."""
    is_id = any(named.build_of(header.names[0]) == named.build_of(row.first) for row in header.below[:3])
    return is_id and header.family.manner == "mz" and not header.family.is_in_order


def _is_axis(header: Header) -> bool:
    """Whether a first row of nothing but numbers is a header of m/z, and not the first point of a list."""
    first_column = find_family([header.row.first, *(row.first for row in header.below)])
    is_list = len(first_column.positions) > len(header.below) and first_column.is_in_order
    return bool(header.below) and header.family.is_in_order and (len(header.names) >= 10 or not is_list)


def _signs_of_direction(header: Header) -> Iterator[tuple[bool, bool]]:
    """Pairs of signs that the samples are in rows and that they are in columns, the surest first."""
    across, expected, family = list(header.names), header.table.expected, header.family
    corner, down = across.pop(header.corner), [row.cell(header.corner) for row in header.below]
    yield False, _mz_column(header) is not None
    if expected.is_listed:
        ids = header.column(header.find(*ID_NAMES[:-2], *FILE_NAMES) or 0)
        yield any(map(expected.is_listed, ids + down)), any(map(expected.is_listed, across))
    yield not expected.features.isdisjoint(across), not expected.features.isdisjoint(down)
    yield "label" in standard_names(across), "label" in standard_names(down)
    lists_compounds = named.are_compounds(down)
    yield (
        family.is_certain,
        find_family(down).is_certain or (lists_compounds and named.heads_features(corner)),
    )
    yield any(map(named.is_raw_file, down)), any(map(named.is_raw_file, across))
    yield False, any(map(named.tells_of_features, header.names[:_LEADING_COLUMNS]))
    yield _has_fact(across), _has_fact(down)
    if heads_samples(corner) and across and down:  # then words are facts, and no descriptors
        yield key(across[0]) == "class", key(down[0]) == "class"
        yield are_words(header.column(1)), are_words(header.below[0].cells[1:])
    heads_ids = heads_samples(corner) or not named.is_corner(corner) or key(corner) == "id"
    if not lists_compounds:  # or else the numbers in the header may well be those of samples
        yield family.is_likely and (heads_ids or len(family.positions) >= _LEAST_NUMBERED_AXIS), False


def _has_fact(names: Sequence[str]) -> bool:
    """`class` is said of compounds too, and a sample may be called X."""
    return any(len(name) > 1 and key(name) != "class" and named.is_fact(name) for name in names)


def _mz_column(header: Header) -> int | None:
    names = header.names[:_LEADING_COLUMNS]
    found = [n for n, name in enumerate(names) if is_mz_name(name)]
    if header.family.is_certain or "label" in standard_names(names):  # then it is a body's mass
        found = [n for n in found if not n or "mass" not in key(names[n])]
    found.sort(key=lambda n: "mz" not in key(names[n]))
    return next((n for n in found if any(header.column(n)) and not are_words(header.column(n))), None)


def _samples_in_rows(header: Header) -> SamplesInRows:
    """The features are a family of names, or else the longest stretch of numbers that no fact interrupts."""
    names, family, known = header.names, header.family, header.table.expected.features
    members, taken = set(family.positions), {header.corner, *family.positions}
    others = unknown_numeric(header, [n for n, name in enumerate(names) if name and n not in taken])
    amid = [n for n in others if members and family.positions[0] < n < family.positions[-1]]
    is_plausible = family.is_likely or len(others) <= max(2, len(members) // 10) < len(members)
    if is_plausible and len(amid) < _LEAST_COMPOUNDS and known.isdisjoint(names[n] for n in others):
        for n in others if family.manner != "serial" else ():
            if is_damaged_mz(names[n]) or (n in amid and re.search(r"\d", names[n])):
                raise DoubtfulTableError(
                    f"column {names[n]!r} is not an m/z like the others; correct or rename it"
                )
        return SamplesInRows(header, family.positions)
    runs = runs_of({*members, *others} - {header.corner})
    if (role := header.find("role")) is not None:  # `msimg export` ends the facts with it, however many
        runs = [run for run in runs if run[:1] > [role] and len(run) > 1] or runs
    longest = max(reversed(runs), key=len)
    # Other long stretches are compounds too, cut off by one that is named like a fact or is seldom found.
    first = next((run for run in runs if len(run) >= max(_LEAST_STRETCH, len(longest) / 4)), longest)
    stretches = (run for run in runs if run is longest or (run >= first and len(run) >= _LEAST_STRETCH))
    features = sorted({*chain(*stretches), *(n for n, name in enumerate(names) if name in known)})
    if not features:
        raise DoubtfulTableError("it has no column of intensities; export it again")
    return SamplesInRows(header, features)


def _samples_in_columns(header: Header) -> SamplesInColumns:
    names, mz, firsts = header.names, _mz_column(header), header.column(0)
    times = [n for n, name in enumerate(names) if named.is_rt_name(name)]
    rt = min(times, key=lambda n: key(names[n]) == "rtmin", default=None)  # beside `rt`, that is a minimum
    headed = [n for n, name in enumerate(names) if named.heads_features(name) or key(name) == "name"]
    worded = [n for n in (*headed, header.corner) if are_words(header.column(n))]
    name = next(iter(worded), None) if mz is not None else min(worded, default=header.corner)
    is_serial = key(names[0]).endswith(("id", "no", "nr", "number")) or not key(names[0])
    is_serial |= firsts in ([str(n) for n in range(first, first + len(firsts))] for first in (0, 1))
    spectra = rt is None and (mz == 0 or (mz is None and not worded))
    samples = plain_sample_columns(header, {mz, rt, name, 0 if is_serial else None}, spectra)
    if not samples and (name is None or mz is None):  # or else it may describe another table's features
        raise DoubtfulTableError("it has no column of intensities; export the peak areas of each sample")
    return SamplesInColumns(header, samples, mz, rt, name)

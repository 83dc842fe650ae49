"""Feature tables from MZmine and XCMS: which columns are samples, and which describe the feature."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.names import RT_NAMES, Axis, find_column, is_annotation, is_mz_name, key, read_mz
from msimg_cli.tables.numbers import UNREADABLE, is_number, proven_mark, read_number
from msimg_cli.tables.rows import Row

_MZMINE = (
    re.compile(r"datafile:(.+):area", re.IGNORECASE),
    re.compile(r"datafile:(.+):height", re.IGNORECASE),
    re.compile(r"(.+?)(?: filtered)? peak area", re.IGNORECASE),
    re.compile(r"(.+?)(?: filtered)? peak height", re.IGNORECASE),
)


@dataclass(frozen=True)
class Export:
    """Positions in the header."""

    mz: int
    rt: int | None
    samples: dict[int, str]
    certain: bool  # the header itself says which columns are samples


def read_export_header(names: Sequence[str], below: Sequence[Row]) -> Export:
    """`below` is the first rows, which show the columns that hold text or counts."""
    mz = find_column(names, ["mzmed", "rowmz", "mz"])
    mz = next(n for n, name in enumerate(names) if is_mz_name(name)) if mz is None else mz
    rt = find_column(names, RT_NAMES)
    for pattern in _MZMINE:
        if samples := {n: found[1] for n, name in enumerate(names) if (found := pattern.fullmatch(name))}:
            return Export(mz, rt, samples, certain=True)
    if find_column(names, ["sample", "into", "maxo"]) not in (None, 0):
        raise MsimgError(
            "it lists peaks sample by sample; export the grouped features, with one column for each sample"
        )
    features = [row for row in below if is_number(row.at([mz])[0])]
    described = {mz, rt, *_counts(names, features)} | ({0} if _is_serial(names[0], features) else set())
    samples = {
        position: name
        for position, name in enumerate(names)
        if name and position not in described
        if not is_annotation(name) and not holds_text(position, features)
    }
    if not samples:
        raise MsimgError("it has no column of intensities; export it with the peak areas of each sample")
    return Export(mz, rt, samples, certain=False)


def _is_serial(name: str, rows: Sequence[Row]) -> bool:
    """Whether the first column numbers the features."""
    cells = [row.first for row in rows]
    if key(name).endswith(("id", "no", "nr", "number")):
        return all(map(str.isdecimal, cells))
    return cells in ([str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def holds_text(position: int, rows: Sequence[Row]) -> bool:
    """Whether a column is mostly words. An error such as #REF! stands where a number was."""
    cells = [row.at([position])[0] for row in rows[:50]]
    words = [cell for cell in cells if not is_number(cell) and not cell.startswith("#")]
    return sum(read_number(cell, ".") == UNREADABLE for cell in words) > sum(map(is_number, cells))


def _counts(names: Sequence[str], rows: Sequence[Row]) -> Iterator[int]:
    """Beside `npeaks`, XCMS counts the samples of each class that have the peak. Those are no intensities."""
    total = find_column(names, ["npeaks"])
    if total is None:
        return
    left = np.array([read_number(row.at([total])[0], ".") for row in rows])
    for positions in (range(total + 1, len(names)), range(total - 1, -1, -1)):
        for position in positions:
            cells = [re.sub(r"[.,]0+$", "", row.at([position])[0]) for row in rows]
            if not all(map(str.isdecimal, cells)) or (np.array(cells, float) > left).any():
                break
            left -= np.array(cells, float)
            yield position


def read_export_axis(
    export: Export, columns: Mapping[int, Sequence[str]], delimiter: str, hint: str | None
) -> Axis:
    """Features are named m/z@time, because several may share an m/z."""
    if export.rt is None:
        return Axis(read_mz(columns[export.mz], delimiter, hint))
    hint = hint or proven_mark("\n".join([*columns[export.mz], *columns[export.rt]]))
    mz, times = (read_mz(columns[position], delimiter, hint) for position in (export.mz, export.rt))
    seen: Counter[str] = Counter()
    names = []
    for mass, time in zip(mz, times, strict=True):
        name = f"{mass:.10g}@{time:.10g}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return Axis(mz, tuple(names))

"""The m/z and time that features carry in their names, and the names that they get from an m/z and time."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_MZ
from msimg_cli.tables.names import key
from msimg_cli.tables.numbers import NUMBER, decimal_mark, read_number

_N = r"\d+(?:[.,]\d+)?"
_MASS, _TIME = rf"(?P<mz>{_N}) ?(?:m[/.]?z|n|Da)", rf"(?P<rt>{_N}) ?(?P<unit>min|s)"
_UNSIGNED = rf"(?P<mz>{_N})(?:/|@|__?)(?P<rt>{_N})"  # nothing says which is which
_POLARITY = r"(?:pos|neg|[pn])_?(?=M|\d+[.,])"  # P1T2 would be a patient at a time point
_PAIRS = [
    re.compile(rf"X?(?:{pair})(?:_\d+)?(?:_pos|_neg)?", re.IGNORECASE)
    for pair in (
        _UNSIGNED,
        rf"(?:{_POLARITY})?M?(?P<mz>{_N})T(?P<rt>{_N})(?P<unit>min|s)?",  # XCMS: M326T3400
        rf"(?P<rt>{_N})_{_MASS}",  # Progenesis: 9.60_129.2909m/z
        rf"(?:M|mz_?)?(?P<mz>{_N})(?:T|/|@|_|mz_?|_?rt_?)(?P<rt>{_N})(?P<unit>min|s)?",
        rf"(?:\d+/)?{_MASS}[ /_]{_TIME}(?:[ /].*)?",  # MZmine: 7/326.25mz/5.6min; MetaboScape: 182.08 Da 72 s
        rf"{_TIME} ?[:_] ?{_MASS}",
    )
]
_UNSIGNED_PAIR, _XCMS_PAIR, _PROGENESIS_PAIR = _PAIRS[:3]
_NUMBERED = re.compile(rf"(\D*?)({NUMBER.replace('[-+]?', '', 2)})(\D*)")
_DAMAGED = re.compile(r"(?<![a-z\d])\d+[.,．]\d|^(?:nan|n/a|(?-i:NA)|inf|#\S+[!?]|#n/a)$", re.IGNORECASE)
_MZ_PREFIXES, _MZ_UNITS = ("", "mz", "mass", "x"), ("", "da", "mz", "th")
_SERIAL_PREFIX = re.compile("ft|v|var|variable|feat|feature|peak|bin|met|metabolite|compound|cmpd|hmdb")
_LEAST_NUMBERED = 10  # fewer columns such as score1 and score2 are facts about the sample
_LEAST_MZ, _LEAST_MEDIAN_MZ = 20, 50
_MOST_UNSORTED_MZ = 20_000  # larger whole numbers in no order are a database's ids
_LONGEST_RUN_MINUTES, _SHORTEST_RUN_SECONDS = 60, 150  # a run that ends between these could be in either


@dataclass(frozen=True)
class Features:
    """The features of a table, in the file's order. An m/z or a time that is not known is NaN."""

    names: tuple[str, ...]  # empty where the m/z alone name the features
    mz: np.ndarray
    rt_s: np.ndarray
    rt_doubt: str = ""  # what the user should know of times that came without a unit

    def on_axis(self) -> tuple[np.ndarray, np.ndarray]:
        """The order that sorts them by m/z, or else by number, and the rising axis that they then lie on."""
        if not np.isnan(self.mz).any():
            order = np.lexsort((np.array(self.names), self.mz) if self.names else (self.mz,))
            return order, self.mz[order]
        family, order = find_family(self.names), np.arange(len(self.names))
        if len(family.positions) == len(self.names):
            order = np.argsort(family.values, kind="stable")
        return order, np.arange(len(order)) + 1.0


@dataclass(frozen=True)
class Family:
    """Names that are built alike: an m/z, a pair of m/z and time (M326T3400), or a serial name (FT0001)."""

    manner: Literal["mz", "pair", "serial"]
    prefix: str
    positions: list[int]
    numbers: list[str]  # the m/z in each name, or its serial number

    @cached_property
    def values(self) -> np.ndarray:
        """Good enough to compare, whichever the decimal mark is."""
        text = "\n".join(self.numbers).replace(",", ".")
        return np.array(re.sub(r"[^\d.eE+\n-]|[.](?=\d*[.])", "", text).split(), float)

    @property
    def is_in_order(self) -> bool:
        steps = np.diff(self.values)
        return bool((steps > 0).all() or (steps < 0).all())

    @property
    def is_certain(self) -> bool:
        """Whether no samples would be named so. They may be called 101, 2024_1, M1T2 or S01."""
        if self.manner == "serial" or len(self.positions) < 2:
            return self.prefix == "ft" and len(self.positions) > 1
        has_fractions = bool((self.values != np.floor(self.values)).any())
        if self.manner == "pair" and not has_fractions:  # M21T2 may be a mouse at a time point
            return self.prefix == "mz" and bool(np.median(self.values) >= _LEAST_MEDIAN_MZ)
        return (self.prefix == "mz" or has_fractions) and self.values.max() >= _LEAST_MZ

    @property
    def is_likely(self) -> bool:
        """Whether these are features, given that the samples lie the other way."""
        if self.manner == "serial":
            return _SERIAL_PREFIX.fullmatch(self.prefix) is not None
        return len(self.positions) > 1 and (
            self.is_certain or self.values.max() < _MOST_UNSORTED_MZ or self.is_in_order
        )


def _pair(name: str) -> re.Match[str] | None:
    return next(filter(None, (pair.fullmatch(name) for pair in _PAIRS)), None)


def find_family(names: Sequence[str]) -> Family:
    """The largest family among `names`."""
    return _find_family(tuple(names))


@lru_cache(4)  # a table is looked at several times, and may have 100,000 names
def _find_family(names: tuple[str, ...]) -> Family:
    families: dict[tuple[str, str, str], Family] = {}
    for position, name in enumerate(names):
        if found := _NUMBERED.fullmatch(name):
            prefix, number, unit = key(found[1]), found[2], key(found[3])
            kind = ("mz" if prefix in _MZ_PREFIXES and unit in _MZ_UNITS else "serial", prefix, unit)
        elif found := _pair(name):
            either = found.group("mz", "rt") if found.re is _UNSIGNED_PAIR else (found["mz"],)
            number = max(either, key=lambda text: float(text.replace(",", ".")))
            kind = ("pair", "mz" if len(either) == 1 else "", "")
        else:
            continue
        if kind not in families:
            families[kind] = Family(kind[0], kind[1], [], [])  # type: ignore[arg-type]
        families[kind].positions.append(position)
        families[kind].numbers.append(number)
    usable = (
        family
        for family in families.values()
        if family.manner != "serial" or family.prefix == "ft" or len(family.positions) >= _LEAST_NUMBERED
    )
    return max(usable, key=lambda family: len(family.positions), default=Family("mz", "", [], []))


def is_damaged_mz(name: str) -> bool:
    """Whether a name that is no m/z was probably one: NaN, #REF!, 100.5.1 or "about 100.5"."""
    return _DAMAGED.search(name) is not None


def read_column(cells: Sequence[str], delimiter: str, hint: str | None) -> np.ndarray:
    """The m/z or times in `cells`; NaN where there is none. `hint` is the file's decimal mark, if proven."""
    mark = decimal_mark("\n".join(cells), delimiter, hint)
    values = np.array([read_number(cell, mark) for cell in cells])
    return np.where(np.isfinite(values) & (values >= 0), values, np.nan)


def check_mz(mz: np.ndarray, cells: Sequence[str]) -> None:
    for position in np.flatnonzero(~(mz <= MAX_MZ))[:1]:
        cause = (
            f"over the limit of {MAX_MZ:,} for an m/z" if mz[position] > 0 else "not an m/z like the others"
        )
        raise MsimgError(f"{cells[position][:40]!r} is {cause}; correct it")


def in_seconds(times: np.ndarray, unit_s: float | None) -> tuple[np.ndarray, str]:
    """The times in seconds, and any doubt of them. With no unit, the length of the run has to show it."""
    known = times[~np.isnan(times)]
    if unit_s or not len(known) or known.max() > _SHORTEST_RUN_SECONDS:
        return times * (unit_s or 1), ""
    remedy = "name the column `rt (s)` or `rt (min)`, or end the features' names in `s` or `min`"
    if known.max() <= _LONGEST_RUN_MINUTES and (known % 1).any():
        return times * 60, f"its times have no unit, and are taken as minutes; to say otherwise, {remedy}"
    return np.full(len(times), np.nan), f"its times may be seconds or minutes, and are left out; {remedy}"


def xcms_unit(times: np.ndarray) -> float | None:
    """XCMS writes seconds, but XCMS Online and Workflow4Metabolomics may have turned them into minutes."""
    return 1 if (times > _LONGEST_RUN_MINUTES).any() else None


def unit_in(name: str) -> float | None:
    """The seconds in the unit of time that a column's name ends with."""
    return 60 if key(name).endswith(("min", "minutes")) else 1 if re.search("(s|sec)$", key(name)) else None


def made_unique(names: Iterable[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        while seen.update([name]) or seen[name] > 1:
            name = f"{name}_{seen[name]}"
        unique.append(name)
    return tuple(unique)


def read_names(names: Sequence[str], delimiter: str, hint: str | None) -> Features:
    """What the names of features say of them. `hint` is the decimal mark of the intensities."""
    family, unknown = find_family(names), np.full(len(names), np.nan)
    if family.manner == "mz" and len(family.positions) == len(names):
        mz = read_column(family.numbers, delimiter, hint)
        check_mz(mz, names)
        return Features((), mz, unknown)
    pairs = {n: pair for n, name in enumerate(names) if (pair := _pair(name))}
    mz, times = (
        read_column([pairs[n][part] if n in pairs else "" for n in range(len(names))], delimiter, hint)
        for part in ("mz", "rt")
    )
    patterns = {pair.re for pair in pairs.values()}
    if patterns == {_UNSIGNED_PAIR} and (mz < _LEAST_MZ).any():
        mz, times = (unknown, unknown) if (times < _LEAST_MZ).any() else (times, mz)
    units = {pair.groupdict().get("unit") or "" for pair in pairs.values()}
    unit_s = unit_in(max(units, default=""))
    if patterns == {_PROGENESIS_PAIR}:
        unit_s = 60
    elif patterns == {_XCMS_PAIR}:
        unit_s = unit_s or xcms_unit(times)
    return Features(made_unique(names), np.where(mz <= MAX_MZ, mz, np.nan), *in_seconds(times, unit_s))

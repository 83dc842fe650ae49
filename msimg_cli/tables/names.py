"""What the name of a column says: a standard column, an m/z or a feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.numbers import NUMBER, decimal_mark, proven_mark, read_number

STANDARD = ("sample", "file", "label", "group", "batch", "split", "polarity")
FACTS = (*STANDARD[2:], "class")  # what is said of a sample, beside its name and its file
FILE_NAMES = ("file", "filename", "filepath", "path", "files")
ID_NAMES = ("sample", "sampleid", "samplename", "samples", "id", "name", "", "unnamed0")
SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "median", "stdev"})
RT_NAMES = ("rtmed", "rowretentiontime", "rt", "rtmin", "rts", "rtsec", "retentiontime", "retentiontimemin")

_PLURALS = {"labels": "label", "groups": "group", "batches": "batch", "splits": "split"}
_MZ = re.compile(
    r"(row|peak|centroid|meas|measured|observed|x)?(mz|mass|masses|moverz|masstocharge|masscharge|thomp?sons)"
    r"(med|da|th|u|amu|mz|values?|array)?"
)
_INTENSITY = re.compile(
    r"(abs|absolute|rel|relative|peak|y)?(int|i|intens|intensity|intensities|abund|abundance|counts?|signal"
    r"|height|area)(au|cps|counts|arbu|values?|array)?"
)
_ANNOTATION = re.compile(
    r"(mz|rt)(min|max|med)|npeaks|peakidx|mslevel|isotopes?|adducts?|pcgroup|featuregroup|metlin|fold|tstat"
    r"|[pq]value|anova|charge|z|ccs|(drift)?time|id|no|index|point|row(id|number)?|name|featureid|formula"
    r"|compound|annotation|score|mean|median|sd|rsd|cv|snr?|noise|baseline|res|resolution|fwhm|width|relative"
    r"|area|height|"
)
_PAIR = re.compile(r"[MX]?(\d+(?:[.,]\d+)?)(?:T|/|@|_|mz_?)(\d+(?:[.,]\d+)?)(?:min|s)?(?:_\d+)?")
_NUMBERED = re.compile(rf"(\D*?)({NUMBER.replace('[-+]?', '', 2)})(\D*)")
_DAMAGED = re.compile(r"(?<![a-z\d])\d+[.,．]\d|^(?:nan|n/a|(?-i:NA)|inf|#\S+[!?]|#n/a)$", re.IGNORECASE)
_MZ_PREFIXES, _MZ_UNITS = ("", "mz", "mass", "x"), ("", "da", "mz", "th")
_LEAST_NUMBERED = 10  # fewer columns such as score1 and score2 are facts about the sample


@lru_cache(1024)
def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def standard_name(name: str) -> str | None:
    """The standard column that `name` spells, if any."""
    plain = _PLURALS.get(key(name), key(name))
    return plain if plain in STANDARD else None


def is_annotation(name: str) -> bool:
    """Whether a column beside the m/z describes the peak, and is no sample."""
    return _ANNOTATION.fullmatch(key(name)) is not None


def is_corner(name: str) -> bool:
    """Whether `name` can stand where the row of ids meets the column of m/z, or the other way round."""
    return is_mz_name(name) or key(name) in (*ID_NAMES, "feature", "features", "featureid")


def is_mz_name(name: str) -> bool:
    return _MZ.fullmatch(key(name)) is not None


def is_intensity_name(name: str) -> bool:
    return _INTENSITY.fullmatch(key(name)) is not None


def find_column(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The position of the first of the `wanted` keys that is among `names`."""
    keys = [key(name) for name in names]
    return next((keys.index(name) for name in wanted if name in keys), None)


@dataclass(frozen=True)
class Features:
    """The cells of a header, or of a first column, that name features in one manner."""

    positions: list[int]
    numbers: list[str]  # the m/z in each name, or else its serial number
    manner: str  # "mz", "pair" (m/z and time, as M326T3400), "xcms" (FT0001) or "serial" (V1)

    @property
    def certainty(self) -> int:
        """Samples are numbered too, so serial names count for less than an m/z."""
        return 0 if len(self.positions) < 2 else 1 if self.manner == "serial" else 2


def find_features(names: Sequence[str]) -> Features:
    """The largest family of names that are built alike around a number."""
    families: dict[tuple[str, str, str], Features] = {}
    for position, name in enumerate(names):
        if found := _NUMBERED.fullmatch(name):
            prefix, number, unit = key(found[1]), found[2], key(found[3])
            is_mz = prefix in _MZ_PREFIXES and unit in _MZ_UNITS
            family = ("mz" if is_mz else "xcms" if prefix == "ft" else "serial", prefix, unit)
        elif found := _PAIR.fullmatch(name):
            number, family = found[1], ("pair", "", "")
        else:
            continue
        members = families.get(family) or families.setdefault(family, Features([], [], family[0]))
        members.positions.append(position)
        members.numbers.append(number)
    usable = [f for f in families.values() if f.manner != "serial" or len(f.positions) >= _LEAST_NUMBERED]
    return max(usable, key=lambda family: len(family.positions), default=Features([], [], "mz"))


@dataclass(frozen=True)
class Axis:
    """The features of a table in the file's order."""

    mz: np.ndarray
    names: tuple[str, ...] = ()

    def rising(self) -> tuple["Axis", np.ndarray | None]:
        """Sorted by m/z and then by name, and the order that does it, unless nothing moves."""
        order = (
            np.lexsort((np.array(self.names), self.mz)) if self.names else np.argsort(self.mz, kind="stable")
        )
        if (order[1:] > order[:-1]).all():
            return self, None
        return Axis(self.mz[order], tuple(self.names[n] for n in order) if self.names else ()), order


def is_damaged_mz(name: str) -> bool:
    """Whether a name that is no m/z was probably one: NaN, #REF!, 100.5.1 or "about 100.5"."""
    return _DAMAGED.search(name) is not None


def read_mz(cells: Sequence[str], delimiter: str, hint: str | None) -> np.ndarray:
    mark = decimal_mark("\n".join(cells), delimiter, hint)
    mz = np.array([read_number(cell, mark) for cell in cells])
    unusable = ~np.isfinite(mz) | (mz < 0)
    if unusable.any():
        raise MsimgError(
            f"{cells[int(unusable.argmax())]!r} is not an m/z written like the others; correct it"
        )
    return mz


def read_axis(names: Sequence[str], features: Features, delimiter: str, hint: str | None) -> Axis:
    """The m/z of the `features` among `names`. `hint` is the decimal mark of the intensities."""
    chosen = set(features.positions)
    for position, name in enumerate(names):
        among = features.positions[0] < position < features.positions[-1]
        if position not in chosen and (is_damaged_mz(name) or (among and re.search(r"\d", name))):
            raise MsimgError(f"column {name!r} is not an m/z written like the others; correct or rename it")
    mz = read_mz(features.numbers, delimiter, hint)
    if features.manner == "mz":
        return Axis(mz)
    if features.manner != "pair":
        mz = np.argsort(np.argsort(mz, kind="stable")) + 1.0
    return Axis(mz, tuple(names[position] for position in features.positions))


def mark_of(features: Features) -> str | None:
    return proven_mark("\n".join(features.numbers))

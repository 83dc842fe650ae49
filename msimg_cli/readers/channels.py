"""Which scans to take from a file that holds several series of them, which are its channels.

Scans of two FAIMS voltages, analysers, m/z windows or Waters functions hold different ions, so they must not
be binned as if they followed each other. Readers only say what each scan is; `ChannelChoice` decides.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from msimg_cli.readers.scans import FULL, Channel, Scans
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError

UNMARKED_FUNCTIONS = (
    "it comes from several Waters functions, and mzXML does not say which scans are the lock mass; give the "
    ".raw folder, or convert it to mzML. If it holds the scans of one function only, pass --channel all"
)
_NOUNS = {
    "kind": "kinds of scan",
    "analyser": "analysers",
    "voltage": "FAIMS voltages",
    "source_cid": "in-source fragmentation voltages",
    "window": "m/z windows",
    "function": "functions, of which one may be the lock mass or a high collision energy",
}
_WHEN_EMPTY = {"kind": "full", "voltage": "noFAIMS", "source_cid": "sid0V"}  # other fields are then unknown
# The evident channel is chosen from the start of the file: this many full scans, or this many points.
_FIRST_SCANS, _FIRST_POINTS = 16, 1 << 21

_NUMBER = r"[-+]?\d+(?:\.\d*)?"
_RANGES = re.compile(r"\[\s*(\d[\d.,]*)-(?:.*-)?(\d[\d.,]*)\]")

Key = tuple[int, Channel]  # with the polarity, which `--polarity` chooses


def volts(value: str | bytes) -> str:
    return f"{float(value):g}V" if value else ""


@lru_cache(256)
def mz_window(low: str | bytes, high: str | bytes) -> str:
    return f"{float(low):g}-{float(high):g}"


@lru_cache(256)
def with_filter(channel: Channel, scan_filter: str) -> Channel:
    """Add what a Thermo filter says, such as `FTMS + p NSI cv=-45.00 SIM ms [493.00-495.00]`."""
    words, ranges = scan_filter.split(), _RANGES.search(scan_filter)
    voltages = dict(re.findall(rf"\b(cv|sid)=({_NUMBER})", scan_filter))
    return channel._replace(
        kind="SIM" if "SIM" in words else "zoom" if "Z" in words else channel.kind,
        analyser=next((word for word in words if word in ("FTMS", "ITMS", "ASTMS")), channel.analyser),
        voltage=channel.voltage or volts(voltages.get("cv", "")),
        source_cid=f"sid{volts(voltages['sid'])}" if "sid" in voltages else "",
        window=mz_window(*(end.replace(",", ".") for end in ranges.groups())) if ranges else channel.window,
    )


def analyser_name(description: str) -> str:
    """Thermo's short name for an analyser, so that a channel has one name in every format."""
    patterns = {"ASTMS": "astral|asymmetric", "FTMS": "orbitrap|fourier|ftms|icr", "ITMS": "trap|itms"}
    return next((name for name, pattern in patterns.items() if re.search(pattern, description.lower())), "")


def _plain(word: str) -> str:
    """So that `-45V`, `-45.0` and `CV=-45` are one word, and so are `function2` and `Function 2`."""
    word = re.sub(r"[\s=]", "", word.lower())
    number = re.fullmatch(rf"(?:cv)?({_NUMBER})v?", word)
    return f"{float(number[1]):g}" if number else word


def _word(channel: Channel, field: str) -> str:
    return getattr(channel, field) or _WHEN_EMPTY.get(field, "")


@lru_cache(256)
def _words(channel: Channel) -> set[str]:
    numbers = re.findall(r"\d+", channel.function + channel.plane)
    return {*numbers, *(_plain(_word(channel, field)) for field in Channel._fields)}


def _differences(channels: Collection[Channel]) -> list[str]:
    return [field for field in Channel._fields if len({_word(one, field) for one in channels} - {""}) > 1]


def _named(channel: Channel, fields: list[str]) -> str:
    return ",".join(filter(None, (_word(channel, field) for field in fields))) or "unknown"


@dataclass
class _Series:
    scans: int = 0
    first_s: float = math.inf
    last_s: float = -math.inf

    def overlaps(self, other: "_Series") -> bool:
        is_timed = self.first_s <= self.last_s and other.first_s <= other.last_s
        return not is_timed or (self.first_s <= other.last_s and other.first_s <= self.last_s)


def _outranks(one: Channel, other: Channel) -> bool:
    """Beside a high-resolution scan the ion trap's is a preview, and beside a wide scan a narrow one."""
    fields = _differences([one, other])
    if "analyser" in fields:
        return other.analyser == "ITMS" and one.analyser in ("FTMS", "ASTMS")
    if fields != ["window"]:
        return False
    (low, high), (inner_low, inner_high) = (map(float, each.window.split("-")) for each in (one, other))
    return low <= inner_low and inner_high <= high


class ChannelChoice:
    """Takes the channel that `asked` names, such as `-45V` or `FTMS,SIM`, or else the evident one.

    Where none is evident, the last block's `ambiguity` names the choices. The word `all` takes every channel.
    """

    def __init__(self, asked: str | None = None) -> None:
        self._asked = asked
        words = {_plain(word) for word in (asked or "").split(",") if word.strip()}
        self._wanted, self._takes_all = words - {"all"}, "all" in words
        self._series: dict[Key, _Series] = {}
        self._outranked: set[Key] = set()
        self._full_only = False

    def blocks(self, read: Iterable[Scans], every_full_scan: bool = False) -> Iterator[Scans]:
        """With `every_full_scan`, only SIM and zoom scans are set aside: the totals of `msimg info`."""
        counted = map(self._count, read)
        first = self._decide(counted)
        held, ambiguity = None, ""
        for block, keys in chain(first, counted):
            ambiguity = ambiguity or block.ambiguity
            kept = {key for key in set(keys) if self._is_candidate(key)}
            kept -= set() if every_full_scan else self._outranked
            if kept:
                if held is not None:
                    yield held
                held = block.select(np.array([key in kept for key in keys]))
        if held is None and self._series:
            choices = f"its channels are {some(self.counts(), 8)}" if self.counts() else "it has only one"
            raise MsimgError(f"has no channel {self._asked!r}; {choices}")
        if held is not None:
            ambiguity = "" if self._takes_all and ambiguity == UNMARKED_FUNCTIONS else ambiguity
            yield replace(held, ambiguity=ambiguity or self._ambiguity(), notice=self._notice())

    def counts(self, taken_only: bool = False) -> dict[str, int]:
        """The scans of each channel, by the words that tell it from the others. Empty if there is one."""
        fields, found = _differences([channel for _, channel in self._series]), Counter[str]()
        for key in self._taken() if taken_only else self._series:
            found[_named(key[1], fields)] += self._series[key].scans
        return dict(found) if fields else {}

    def _count(self, block: Scans) -> tuple[Scans, list[Key]]:
        keys = list(zip(block.polarity.tolist(), block.channels or [Channel()] * len(block), strict=True))
        times: dict[Key, list[float]] = {}
        for key, time in zip(keys, block.rt_seconds.tolist(), strict=True):
            times.setdefault(key, []).append(time)
        for key, own in times.items():
            series = self._series.setdefault(key, _Series())
            series.scans += len(own)
            # NaN loses every comparison, so a scan with no time changes neither.
            series.first_s, series.last_s = min(series.first_s, *own), max(series.last_s, *own)
        return block, keys

    def _decide(self, counted: Iterator[tuple[Scans, list[Key]]]) -> list[tuple[Scans, list[Key]]]:
        """Read the first blocks, and settle from them what is set aside."""
        first, points = [], 0
        full: dict[Key, _Series] = {}
        for block, keys in counted:
            first.append((block, keys))
            points += len(block.mz) + len(block)
            full = {key: self._series[key] for key in self._taken() if key[1].kind == FULL}
            scans = sum(series.scans for series in full.values())
            if not block.channels or scans >= _FIRST_SCANS or points >= _FIRST_POINTS:
                break
        if not self._takes_all:
            self._full_only = bool(full)
            for key, series in full.items():
                rivals = [other for other in full if other[0] == key[0] and full[other].overlaps(series)]
                if any(_outranks(other, key[1]) for _, other in rivals):
                    self._outranked.add(key)
        return first

    def _is_candidate(self, key: Key) -> bool:
        return self._wanted <= _words(key[1]) and (key[1].kind == FULL or not self._full_only)

    def _taken(self) -> list[Key]:
        return [key for key in self._series if self._is_candidate(key) and key not in self._outranked]

    def _ambiguity(self) -> str:
        taken = [] if self._takes_all else self._taken()
        for polarity in {polarity for polarity, _ in taken}:
            series = {key[1]: self._series[key] for key in taken if key[0] == polarity}
            fields = [field for field in _differences(series) if field != "plane"]
            known = [found for channel, found in series.items() if any(_word(channel, f) for f in fields)]
            if fields and not _are_time_segments(known, fields):
                counts = self.counts(taken_only=True)
                choices = some((f"{name} ({n:,} scan{'s' * (n > 1)})" for name, n in counts.items()), 8)
                return (
                    f"it mixes scans of several {' and '.join(_NOUNS[field] for field in fields)}; "
                    f"choose one with --channel: {choices}"
                )
        return ""

    def _notice(self) -> str:
        if not self._outranked:
            return ""
        fields = _differences([channel for _, channel in (*self._taken(), *self._outranked)])
        taken, left = (
            some(sorted({_named(channel, fields) for _, channel in keys}))
            for keys in (self._taken(), self._outranked)
        )
        nouns = " and ".join(_NOUNS.get(field, "planes") for field in fields)
        return f"has scans of several {nouns}; took {taken} and left out {left} (see --channel)"


def _are_time_segments(series: list[_Series], fields: list[str]) -> bool:
    """Windows or functions that follow each other make one run. A single scan may be a lock mass."""
    least_scans = 2 if "function" in fields else 1
    in_order = sorted(series, key=lambda one: one.first_s)
    return (
        set(fields) <= {"window", "function"}
        and all(one.scans >= least_scans for one in series)
        and not any(one.overlaps(following) for one, following in pairwise(in_order))
    )

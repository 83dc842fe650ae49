"""Numbers as spreadsheets write them, with either decimal mark and with thousands separators."""

import math
import re

from msimg_cli.system.errors import MsimgError

DECIMAL = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_SPACERS = " \xa0\u202f\u2009'’"
NUMBER = rf"(?:[-+]?\d{{1,3}}(?:[.,{_SPACERS}]\d{{3}})+(?:[.,]\d+)?|{DECIMAL})"
MISSING, UNREADABLE = math.nan, math.inf

_NUMBER = re.compile(NUMBER)
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "nd", "n.d.", "-"})
_OTHER = {".": ",", ",": "."}
# What shows that a mark is decimal: it cannot be grouping thousands, or the other mark clearly is.
_PROOF = re.compile(
    "|".join(
        rf"([{mark}](?=\d)(?:(?!\d{{3}}(?![\deE]))|(?<=\d{{4}}.)|(?<!\d.)|(?<=0.)(?<!\d0.))"
        rf"|[{other}{_SPACERS[1:]}]\d{{3}}[{mark}]\d|[{other}]\d{{3}}[{other}]\d)"
        for mark, other in _OTHER.items()
    )
)
_GROUPED = {
    mark: re.compile(rf"([-+]?[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+)(?:[{mark}](\d+))?")
    for mark, other in _OTHER.items()
}
_BARE_INTEGER = re.compile(r"(?<![\d.])[1-9]\d*(?![\d.])")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def proven_mark(text: str) -> str | None:
    """The decimal mark, if the numbers in `text` leave no doubt of it. The earliest proof counts."""
    found = _PROOF.search(text) if "." in text or "," in text else None
    return None if found is None else "." if found[1] else ","


def decimal_mark(text: str, delimiter: str, hint: str | None = None) -> str | None:
    """The decimal mark of the numbers in `text`, which no commas separate; None if they are all whole.

    `hint` is the mark that is proven elsewhere in the file. Where 1,234 could be either, this refuses.
    """
    seen = "".join(mark for mark in ".," if mark in text)
    if not seen:
        return None
    if seen == "." and delimiter != ";" and hint != ",":
        return "."
    if proven := proven_mark(text):
        return proven
    if seen == "." and hint != "," and (hint or not _BARE_INTEGER.search(text)):
        return "."
    if seen == "," and (hint == "," or (hint is None and delimiter == ";")):
        return ","
    if seen == "," and hint == "." and delimiter != ";":
        return "."
    example = re.search(r"\d*[.,]\d*", text)
    raise MsimgError(
        f"{example and example.group()} is ambiguous: its mark may be a decimal mark or a thousands "
        "separator; save the numbers with a decimal point and no thousands separator"
    )


def read_number(cell: str, mark: str | None) -> float:
    """A cell's value, `MISSING` if it says that there is none, or `UNREADABLE`."""
    if not cell:
        return MISSING
    if "_" in cell:  # Python would read 1_0 as 10
        return UNREADABLE
    try:
        if mark != ",":
            return float(cell)
        if "." not in cell:
            return float(cell.replace(",", "."))
    except ValueError:
        pass
    if grouped := _GROUPED[mark or "."].fullmatch(cell):
        return float(f"{re.sub(r'[^-0-9]', '', grouped[1])}.{grouped[2] or 0}")
    return MISSING if cell.lower() in _NO_VALUE else UNREADABLE

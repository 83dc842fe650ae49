"""Numbers as spreadsheets write them, with either decimal mark and with thousands separators."""

import math
import re

import numpy as np
import simdjson

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.rows import SPACES

DECIMAL = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_SPACERS = " \xa0\u202f\u2009'’"
NUMBER = rf"(?:[-+]?\d{{1,3}}(?:[.,{_SPACERS}]\d{{3}})+(?:[.,]\d+)?|{DECIMAL})"
MISSING, UNREADABLE = math.nan, math.inf

_NUMBER = re.compile(NUMBER)
_NO_VALUE = re.compile(r"n[./]?[adfq]\.?|#n/a|nan|null|none|-+|<\s*(l?lo[dq]|[\d.,]+)|lod|b[dl][lq]", re.I)
_GAP = 1.7e308  # stands for a missing value in JSON, which has no NaN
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
    if seen == "." and hint == ",":
        return ","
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
    return MISSING if _NO_VALUE.fullmatch(cell) else UNREADABLE


def parse_block(text: str, delimiter: str, mark: str | None, width: int) -> np.ndarray | None:
    """Lines of `width` numbers as float64 (lines, width), or None if any cell needs a closer look.

    The last line has no line break. An empty or NA cell may come back as NaN.
    """
    strays = "[" + ("." if mark == "," else "" if delimiter == "," else ",")
    if (
        not text.isascii()
        or not text
        or text.isspace()
        or mark == delimiter
        or any(s in text for s in strays)
    ):
        return None
    if (block := _as_json(text.encode(), delimiter.encode(), width)) is not None:
        return block
    lines = (text.replace(",", ".") if mark == "," else text).split("\n")
    try:
        block = np.loadtxt(
            lines, delimiter=None if delimiter == SPACES else delimiter, comments=None, ndmin=2
        )
    except ValueError:
        return None
    return block if block.shape[1] == width else None


def _as_json(content: bytes, delimiter: bytes, width: int) -> np.ndarray | None:
    """simdjson is several times as fast as NumPy, but takes only JSON's spellings: not .5, +1 or 007."""
    borders = content.translate(None, bytes(range(128)).translate(None, delimiter + b"\n")) + b"\n"
    if borders != (delimiter * (width - 1) + b"\n") * (len(borders) // width):
        return None
    cells = content.translate(bytes.maketrans(b"," + delimiter + b"\n", b".,,"))
    block = _json_numbers(cells)
    if block is None:
        cells = b",%b," % cells
        for gap in (b",,", b",NA,", b",NaN,", b",nan,", b",null,"):
            for _ in range(2 * (gap in cells)):  # neighbouring gaps share a comma
                cells = cells.replace(gap, b",%r," % _GAP)
        if (block := _json_numbers(cells[1:-1])) is not None:
            block = np.where(block == _GAP, MISSING, block)
    return block.reshape(-1, width) if block is not None and len(block) == len(borders) else None


def _json_numbers(cells: bytes) -> np.ndarray | None:
    try:
        return np.frombuffer(simdjson.Parser().parse(b"[%b]" % cells).as_buffer(of_type="d"))  # type: ignore
    except (ValueError, TypeError, RuntimeError):
        return None

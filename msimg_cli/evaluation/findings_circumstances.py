"""How, when and where each sample was measured, from the sheet and from the raw files' headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np
from dateutil import parser

from msimg_cli.datasets.dataset import Dataset

Scale = Literal["names", "days", "order", "amount"]

_ACT = "(acquisition|acquired|acq|run|injection|inj|analysis|analytical|measurement|measured|ms|sample)"
_WHEN = "(date|day|datetime|timestamp|datetimestamp)"
_PLACE = "(batch|plate|instrument|machine|site|centre|center|hospital|lab|laboratory|operator)"
# Matched against a column's name in lower case, without spaces or punctuation.
_COLUMNS: tuple[tuple[Scale, re.Pattern[str]], ...] = (
    ("names", re.compile(f"({_ACT}|extraction|prep|collection)?{_PLACE}(id|no|number|name)?")),
    ("days", re.compile(f"({_ACT}|collection|sampling)?{_WHEN}|{_WHEN}(of)?{_ACT}")),
    ("days", re.compile("(acquired|measured)(at|on)?|(acquisition|acq|injection)time")),
    ("order", re.compile(f"{_ACT}?(order|sequence)|(run|injection|inj)(no|nr|number|index)|injection")),
)
_MISSING = {"", "na", "n/a", "nan", "none", "null", "-", "?", "unknown"}
_DAY_SECOND = re.compile(r"\d\d?[/.-](1[3-9]|[23]\d)[/.-]")
_DAY_FIRST = re.compile(r"(1[3-9]|[23]\d)[/.-]\d\d?[/.-]")
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Circumstance:
    column: str  # as the sheet or the dataset names it
    title: str  # for a sentence
    scale: Scale
    texts: np.ndarray  # for each sample; empty where it is not known
    numbers: np.ndarray  # float64, NaN where it is not known; for "days", in days


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def _days(text: str, month_first: bool) -> float:
    if re.fullmatch(r"\d{1,5}([.,]\d+)?", text):  # a day's number, or a spreadsheet's serial date
        return float(text.replace(",", "."))
    year_first = text[:4].isdigit()
    moment = parser.parse(text, default=_EPOCH, ignoretz=True, dayfirst=not (month_first or year_first))
    return (moment - _EPOCH).total_seconds() / 86400


def _numbers(texts: Sequence[str], scale: Scale, month_first: bool) -> np.ndarray:
    distinct = set(texts) - {""}
    if scale == "days":
        known = {text: _days(text, month_first) for text in distinct}
    else:  # "inj_012" is the twelfth
        known = {text: float(re.sub(r"^\D+", "", text).replace(",", ".")) for text in distinct}
    return np.array([known.get(text, np.nan) for text in texts])


def _readings(column: str, title: str, scale: Scale, cells: Sequence[str]) -> list[Circumstance]:
    """One, or two where dates such as 03/04/2024 do not show which is the month."""
    texts = ["" if cell.strip().lower() in _MISSING else cell.strip() for cell in cells]
    as_names = Circumstance(column, title, "names", np.array(texts), np.full(len(texts), np.nan))
    if scale == "names":
        return [as_names]
    shown = [any(map(pattern.match, set(texts))) for pattern in (_DAY_FIRST, _DAY_SECOND)]
    orders = [shown[1]] if any(shown) or scale != "days" else [False, True]
    try:
        found = [replace(as_names, scale=scale, numbers=_numbers(texts, scale, order)) for order in orders]
    except (ValueError, OverflowError):  # "week two" still tells samples apart
        return [as_names]
    if np.array_equal(found[0].numbers, found[-1].numbers, equal_nan=True):
        return found[:1]
    return [
        replace(reading, title=f"{title}, whose dates are ambiguous, if they are {order}")
        for reading, order in zip(found, ("day/month", "month/day"), strict=True)
    ]


def circumstances_of(dataset: Dataset) -> Iterator[Circumstance]:
    """A sheet's row order is not among them: people sort sheets by class."""
    entries = dataset.entries
    for column in dict.fromkeys(["batch", *(name for entry in entries for name in entry.sample.columns)]):
        scale = next((scale for scale, name in _COLUMNS if name.fullmatch(plain_name(column))), None)
        cells = [entry.sample.column(column) for entry in entries]
        if scale and cells != dataset.labels:  # under --label-column, the column is the label itself
            title = "the batch" if column == "batch" else f"the sheet's column {column!r}"
            yield from _readings(column, title, scale, cells)
    yield from _readings(
        "acquired_at", "the acquisition date in the raw files", "days", [e.acquired_at for e in entries]
    )
    yield from _readings(
        "instrument", "the instrument named in the raw files", "names", [e.instrument for e in entries]
    )
    yield from _readings("n_scans", "the number of scans", "amount", [str(e.n_scans) for e in entries])

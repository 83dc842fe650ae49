"""What else is known of each sample beside its target, from the sheet and from the raw files' headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np
from dateutil import parser

from msimg_cli.datasets.study_facts import ACT, ORDER, cells_of, columns_of, fact_columns, plain_name
from msimg_cli.evaluation.settling import Settled

Scale = Literal["names", "days", "order", "amount"]

_WHEN = "(date|day|datetime|timestamp|datetimestamp)"
_PLACE = "(batch|plate|instrument|machine|site|centre|center|hospital|lab|laboratory|operator)"
# Matched against a column's `plain_name`.
_COLUMNS: tuple[tuple[Scale, re.Pattern[str]], ...] = (
    ("names", re.compile(f"({ACT}|extraction|prep|collection)?{_PLACE}(id|no|number|name)?")),
    ("days", re.compile(f"({ACT}|collection|sampling)?{_WHEN}|{_WHEN}(of)?{ACT}")),
    ("days", re.compile("(acquired|measured)(at|on)?|(acquisition|acq|injection)time")),
    ("order", re.compile(ORDER)),
)
# Columns that describe the class itself, or only tell samples apart.
_NO_CONFOUNDER = re.compile(
    ".*(label|class|group|diagnos|disease|condition|status|outcome|stage|grade|subtype|phenotype|genotype"
    "|treatment|species|genus|strain|isolate|histolog|patholog|comment|note|description|file|path|role).*"
    "|.*(id|name|code)|sample.*|type|x|y|z|no|nr|number|index|row|column1|mask|spot"
)
_MOST_LEVELS = 0.5  # of the samples: a column with more names them, and does not sort them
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
    within: np.ndarray | None = None  # a number for each sample: labels are shuffled only among equal ones
    is_trait: bool = False  # whether it is a fact of the subject, such as age, and not of the measurement


def mid_ranks(numbers: np.ndarray) -> np.ndarray:
    """From 0.5 to the count less 0.5. Ties share their mean."""
    ordered = np.sort(numbers)
    return (np.searchsorted(ordered, numbers) + np.searchsorted(ordered, numbers, "right")) / 2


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
        prefix = r"^\D+" if scale == "order" else "^[<>]"
        known = {text: float(re.sub(prefix, "", text).replace(",", ".")) for text in distinct}
    return np.array([known.get(text, np.nan) for text in texts])


def _readings(column: str, title: str, scale: Scale, texts: Sequence[str]) -> list[Circumstance]:
    """One, or two where dates such as 03/04/2024 do not show which is the month."""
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


def _of_columns(dataset: Settled) -> Iterator[Circumstance]:
    samples = [entry.sample for entry in dataset.entries]
    labels, batches = dataset.labels, [sample.batch for sample in samples]
    columns = {column: cells_of(samples, column) for column in columns_of(samples)}
    if batches not in columns.values():
        columns = {"batch": batches, **columns}
    for column, cells in columns.items():
        scale = next((scale for scale, name in _COLUMNS if name.fullmatch(plain_name(column))), None)
        title = "the batch" if column == "batch" else f"the sheet's column {column!r}"
        if cells == labels or column == dataset.target:  # under --label-column, it is the label itself
            continue
        if scale:
            yield from _readings(column, title, scale, cells)
        elif not (column in dataset.subject_columns or _NO_CONFOUNDER.fullmatch(plain_name(column))):
            (trait,) = _readings(column, title, "amount", cells)
            spells_label = all(
                label and label.casefold() in cell.casefold()
                for label, cell in zip(labels, cells, strict=True)
                if cell
            )
            if trait.scale == "amount" or not (spells_label or len(set(cells)) > _MOST_LEVELS * len(cells)):
                yield replace(trait, is_trait=True)


def _order_within_batches(dataset: Settled) -> Iterator[Circumstance]:
    """An order that starts again in each batch, or runs through all, hides blocks of one class in each."""
    order, batches = dataset.study.order, np.unique(dataset.study.batches, return_inverse=True)[1]
    known, shares = np.isfinite(order), np.full(len(order), np.nan)
    if not (batches.any() and known.any()):
        return
    for batch in np.unique(batches[known]):
        own = known & (batches == batch)
        shares[own] = mid_ranks(order[own]) / own.sum()
    texts = np.array([f"{share:.0%} into its batch" if np.isfinite(share) else "" for share in shares])
    column = fact_columns([entry.sample for entry in dataset.entries]).get("order", "acquired_at")
    yield Circumstance(column, "the run order within each batch", "order", texts, shares, batches)


def circumstances_of(dataset: Settled) -> Iterator[Circumstance]:
    """A sheet's row order is not among them: people sort sheets by class."""
    entries = dataset.entries
    yield from _order_within_batches(dataset)
    yield from _of_columns(dataset)
    yield from _readings(
        "acquired_at", "the acquisition date in the raw files", "days", [e.acquired_at for e in entries]
    )
    yield from _readings(
        "instrument", "the instrument named in the raw files", "names", [e.instrument for e in entries]
    )
    yield from _readings("n_scans", "the number of scans", "amount", [str(e.n_scans) for e in entries])

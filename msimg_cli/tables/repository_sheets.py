"""What SDRF and ISA-Tab share: finding our standard columns among a repository's."""

import re
from collections.abc import Iterable, Sequence

from msimg_cli.tables.feature_names import made_unique
from msimg_cli.tables.names import key
from msimg_cli.tables.sheet import read_sheet
from msimg_cli.tables.table import Header, Record

_NOT_KNOWN = re.compile("^not (available|applicable)$", re.IGNORECASE)
_WRAPPING = "^(factorvalue|parametervalue|characteristics|comment)"
_FACTS: dict[str, Sequence[str]] = {
    "batch": ["(analytical|analysis|acquisition|ms)?batch(id|identifier|number)?"],
    "order": ["(run|injection|acquisition)order"],
    "sample type": ["sampletype"],
}
FACTORS = r"factor ?value ?\[(?!.*(batch|order)\b).*"  # the columns that may hold the classes
SUBJECT = "(individual|patient|subject|donor|participant)(id|identifier|number)?"


def read_repository_sheet(
    header: Header, positions: Iterable[int], **standard: Sequence[str]
) -> list[Record]:
    """A repository's sheet, whose names may repeat, and may be wrapped as in `Factor Value[Batch]`.

    `standard` has patterns for the keys of the columns that can stand for each of ours, the best first.
    """
    chosen = list(positions)
    records = read_sheet(header, dict(zip(chosen, made_unique(header.names[n] for n in chosen), strict=True)))
    columns = {name: [_NOT_KNOWN.sub("", r.cells[name]) for r in records] for name in records[0].cells}
    keys = {name: re.sub(_WRAPPING, "", key(name)) for name in columns}
    for ours, patterns in (_FACTS | standard).items():
        names = [name for pattern in patterns for name in keys if re.fullmatch(pattern, keys[name])]
        if cells := _best_column(ours, [columns[name] for name in names]):
            columns[ours] = cells
    return [
        Record(r.place, {name: cells[n] for name, cells in columns.items()}) for n, r in enumerate(records)
    ]


def _best_column(ours: str, found: list[list[str]]) -> list[str]:
    """Ids must all differ. A sample of no subject, such as a pool, gets its group from the next column."""
    if ours == "sample":
        return next((cells for cells in found if len(set(cells) - {""}) == len(cells)), [])
    if ours == "group":
        varied = [cells for cells in found if len(set(cells) - {""}) > 1]
        return [next(filter(None, names), "") for names in zip(*varied, strict=True)]
    if ours == "sample type":  # without QCs or blanks it says only serum or urine
        found = [cells for cells in found if re.search("(?i)qc|quality|pool|blank", " ".join(cells))]
    return next(filter(all, found), None) or next(filter(any, found), [])

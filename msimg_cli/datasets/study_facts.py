"""Reading each sample's subject, batch, run order and role from the columns of its sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from msimg_cli.datasets.samples import Sample
from msimg_cli.system.errors import MsimgError

# The patterns are matched against `plain_name`. Where a fact has several, the first that matches wins.
ACT = "(acquisition|acquired|acq|run|injection|inj|analysis|analytical|measurement|measured|ms|sample)"
ORDER = f"{ACT}?(order|sequence)|(run|injection|inj)(no|nr|number|index)|injection"
_ID = "(id|no|nr|number|name|code|identifier)"
_SUBJECT = (
    "(patient|subj(?:ect)?|donor|participant|volunteer|individual|person|case"
    "|animal|mouse|rat|biopsy|colony|specimen)"
)
_SPELLINGS = {
    "batch": (
        *(f"{ACT}?{place}{_ID}?" for place in ("batch", "plate")),
        "(run|acquisition|analysis|measurement)day",
        f"(instrument|site|centre|center|hospital|lab|laboratory){_ID}?",
    ),
    "order": ("order", ORDER),
    "role": ("role", "sample(role|type)|injectiontype|type"),
}
_ROLES = {
    "qc": re.compile(r"(pool|pooled)?(qcs?|qualitycontrol)(pool|pooled|sample)?|pool(ed)?(sample)?"),
    "blank": re.compile(r"(solvent|extraction|process|procedural|method|reagent|system)?blanks?(sample)?"),
    "sample": re.compile("(study)?samples?"),
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "?", "unknown"}


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def _meaning(column: str) -> str:
    """The name without the prefix that GNPS and MZmine give their columns."""
    return re.sub("^(attribute|mzmine)(?=.)", "", plain_name(column))


def cells_of(samples: Sequence[Sample], column: str) -> list[str]:
    """A column's text for each sample. Spellings of "not known", such as NA, become empty."""
    cells = (sample.column(column).strip() for sample in samples)
    return ["" if cell.lower() in _MISSING else cell for cell in cells]


def columns_of(samples: Sequence[Sample]) -> list[str]:
    """The names of the sheet's columns beside the standard ones."""
    return list(dict.fromkeys(name for sample in samples for name in sample.columns))


def subject_columns(samples: Sequence[Sample]) -> list[str]:
    """The columns that name patients or the like. `animal` with only cow and sheep in it names none."""
    few = max(2, len({sample.label for sample in samples}))
    found = []
    for column in columns_of(samples):
        if match := re.fullmatch(f"{_SUBJECT}{_ID}?", _meaning(column)):
            n_names = len(set(cells_of(samples, column)) - {""})
            if n_names > (0 if match.group(2) else few):
                found.append(column)
    return found


def fact_columns(samples: Sequence[Sample]) -> dict[str, str]:
    """For `group`, `batch`, `order` and `role`, the sheet's other column that gives it, if one does."""
    labels = [sample.label for sample in samples]
    columns, found = columns_of(samples), {}
    if not any(sample.group for sample in samples) and (subjects := subject_columns(samples)):
        found["group"] = subjects[0]
    for fact, spellings in _SPELLINGS.items():
        for column in (name for one in spellings for name in columns if re.fullmatch(one, _meaning(name))):
            cells = cells_of(samples, column)
            if fact == "role":
                tells = any(map(_role, set(cells)))
            else:  # under --label-column, a column may be the label itself
                tells = any(cells) and cells != labels and (fact == "batch" or any(map(_place, set(cells))))
            if tells and not (fact == "batch" and any(sample.batch for sample in samples)):
                found.setdefault(fact, column)
    return found


def _role(text: str) -> str:
    return next((role for role, words in _ROLES.items() if words.fullmatch(plain_name(text))), "")


def _place(text: str) -> float | None:
    """Of the run sequence: "inj_012" is the twelfth."""
    match = re.fullmatch(r"\D*(\d+([.,]\d+)?)", text)
    return float(match.group(1).replace(",", ".")) if match else None


def with_facts(samples: Sequence[Sample], acquired_at: Sequence[str] = ()) -> list[Sample]:
    """The samples with `group`, `batch`, `order` and `role` filled in from their columns and labels.

    With no column for the order, it is the rank of each sample's `acquired_at` (ISO text; empty if unknown).
    """
    columns = fact_columns(samples)
    groups, batches, orders, roles = (
        cells_of(samples, columns.get(fact, own))
        for fact, own in (("group", "group"), ("batch", "batch"), ("order", "order"), ("role", "role"))
    )
    places = list(map(_place, orders)) if "order" in columns else [None] * len(samples)
    if "order" not in columns and len(set(acquired_at) - {""}) > 1:
        ranks = np.unique(["", *acquired_at], return_inverse=True)[1][1:]
        places = [float(rank) or None for rank in ranks]
    meanings = {text: _role(text) for text in {*roles, *(sample.label for sample in samples)}}
    if plain_name(columns.get("role", "role")) == "role":
        for sample, text in zip(samples, roles, strict=True):
            if text and not meanings[text] and any(map(meanings.get, set(roles))):
                raise MsimgError(f"{sample.id}: its role is {text!r}; write sample, qc or blank")
    roles = [
        meanings[role] or meanings[one.label] or "sample" for one, role in zip(samples, roles, strict=True)
    ]
    return [
        sample
        if (sample.group, sample.batch, sample.order, sample.role) == (group, batch, place, role)
        else replace(sample, group=group, batch=batch, order=place, role=role)
        for sample, group, batch, place, role in zip(samples, groups, batches, places, roles, strict=True)
    ]

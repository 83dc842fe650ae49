"""Labels: --label-column, --relabel and --exclude, and the checks on their spelling."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from msimg_cli.datasets.samples import Sample
from msimg_cli.system.console import some, warn
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.tables.names import STANDARD, key

SHEET_LABEL = "sheet_label"  # where the `label` column is kept when another gives the labels

_SPACING = re.compile(r"[\s\u200b]|(?<=[^\W\d_])[-_](?=[^\W\d_])")


@dataclass(frozen=True)
class Labelling:
    """How labels are taken from a sheet. Exclusion looks at a label both before and after relabelling."""

    column: str = "label"
    relabel: Mapping[str, str] = field(default_factory=dict)
    exclude: frozenset[str] = frozenset()


def parse_labelling(column: str, relabel: list[str] | None, exclude: list[str] | None) -> Labelling:
    """Read the options as they were typed. Quotes protect a label that holds a comma."""
    renamed: dict[str, str] = {}
    for rule in relabel or []:
        old, _, new = rule.rpartition("=")
        if not _listed(old) or not new.strip():
            raise UsageError(f"--relabel {rule}: write it as OLD=NEW or A,B=NEW")
        if len(_listed(new)) > 1 or ("=" in old and "," in old.partition("=")[2]):
            raise UsageError(f"--relabel {rule}: one new label only; give --relabel once for each")
        for name in _listed(old):
            if renamed.setdefault(name, _listed(new)[0]) != _listed(new)[0]:
                raise UsageError(f"--relabel gives {name!r} two new labels; keep one")
    if not key(column):
        raise UsageError("--label-column needs the name of a column")
    excluded = frozenset(name for names in exclude or [] for name in _listed(names))
    return Labelling(column.strip(), renamed, excluded)


def _listed(text: str) -> list[str]:
    names = next(
        csv.reader([unicodedata.normalize("NFC", text).replace("\n", " ")], skipinitialspace=True), []
    )
    return [name.strip() for name in names if name.strip()]


def label_from_column(sample: Sample, column: str) -> Sample:
    """The sample, labelled by `column` if that is not `label`."""
    if key(column) == "label":
        return sample
    columns = dict(sample.columns)
    name = column if column in columns else next((name for name in columns if key(name) == key(column)), None)
    if name is not None:
        label = columns.pop(name)
    elif key(column) in STANDARD[:-1]:
        label = sample.column(key(column))
        if key(column) in ("group", "batch"):  # as MetaboAnalyst names its classes; no split could part them
            sample = replace(sample, group="") if key(column) == "group" else replace(sample, batch="")
    else:
        known = [name for name in STANDARD[2:-1] if sample.column(name)] + list(columns)
        remedy = f"it has {some(known, 12)}" if known else "labels from a column need a sample sheet"
        raise MsimgError(f"no column {column!r} for --label-column; {remedy}")
    if sample.label:
        columns[SHEET_LABEL] = sample.label
    return replace(sample, label=label, columns=columns)


def relabelled(sample: Sample, labelling: Labelling) -> Sample | None:
    """The sample with its final label, or None if it is excluded."""
    label = labelling.relabel.get(sample.label, sample.label)
    if sample.label in labelling.exclude or label in labelling.exclude:
        return None
    return sample if label == sample.label else replace(sample, label=label)


def check_named_labels(labels: Collection[str], labelling: Labelling) -> None:
    """A name in the options that no sample has is a slip if a label is nearly like it, else only unused."""
    named = {*labelling.relabel, *labelling.exclude}
    if not named:
        return
    from difflib import get_close_matches

    unnamed = {_plain(label): label for label in labels if label and label not in named}
    made = {new for old, new in labelling.relabel.items() if old in labels}
    for option, names in (("--relabel", labelling.relabel), ("--exclude", labelling.exclude)):
        for name in sorted(names):
            twin = unnamed.get(_plain(name))
            if option == "--exclude" and twin is not None and name in labels:
                raise MsimgError(
                    f"labels {name!r} and {twin!r} differ only in case or spacing; "
                    "spell them alike, or name both in --exclude"
                )
            if name in labels or (option == "--exclude" and name in made):
                continue
            cause = f"{option} names {name!r}, which is no sample's label"
            others = [plain for plain, label in unnamed.items() if label not in labelling.relabel.values()]
            for close in get_close_matches(_plain(name), others, 1, 0.8):
                raise MsimgError(f"{cause}; did you mean {unnamed[close]!r}?")
            warn(f"{cause} (labels: {some(sorted(filter(None, labels)), 12) or 'none'})")


def _plain(name: str) -> str:
    """A hyphen or an underscore between letters is spacing too; that of ER- or 1-2 is not."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


def check_spelling(noun: str, names: Iterable[str]) -> None:
    """Refuse labels or groups that would pass for two where one was meant."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        spellings.setdefault(_plain(name), []).append(name)
    clashes = [" and ".join(map(repr, alike)) for alike in spellings.values() if len(alike) > 1]
    if clashes:
        remedy = "spell them alike" + (", or merge them with --relabel" if noun.endswith("labels") else "")
        raise MsimgError(f"{noun} {some(clashes)} differ only in case or spacing; {remedy}")

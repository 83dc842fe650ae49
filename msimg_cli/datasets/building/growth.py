"""What becomes of a dataset's samples when `bin` runs on it again.

A sample that the inputs give again is replaced, and one that they do not touch stays. Where it cannot be told
whether a sample was meant to go, the command is refused.
"""

import os
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.input_files import identity
from msimg_cli.datasets.inputs.labelling import Labelling, check_spelling
from msimg_cli.datasets.inputs.resolve import Origins
from msimg_cli.datasets.layout import Entry
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import stem
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError

_AFRESH = "--force bins only these inputs"
_UNNAMED = "unknown"  # in place of the path of a sheet
_FACTS = "group", "batch", "split"


@dataclass(frozen=True)
class Growth:
    """The dataset as it was, and what the command says beside its samples."""

    earlier: Dataset
    origins: Origins
    labelling: Labelling
    keep_absent: bool = False

    def refusal(self, cause: str) -> MsimgError:
        return MsimgError(f"{self.earlier.path}: left as it was, because {cause}")

    @cached_property
    def _entries(self) -> Sequence[Entry]:
        """Format 1 does not name its sheets, but the facts of a sample show that it had one."""
        if self.earlier.asked is not None:
            return self.earlier.entries
        return [replace(e, sheet=_UNNAMED * _shows_a_sheet(e.sample)) for e in self.earlier.entries]

    def _relabelled(self, entry: Entry) -> Entry | None:
        """A rule is applied to the label as it was first given, so that repeating it changes nothing."""
        rules, label = self.labelling.relabel, entry.sample.label
        given = entry.given_label or label
        new = rules.get(given, rules.get(label, label))
        if {given, label, new} & self.labelling.exclude:
            return None
        if new != label and label in rules.values():
            raise self.refusal(
                f"--relabel would also turn its earlier {label!r} samples into {new!r}; if that is meant, "
                "give their sheet or folder too, and if not, correct the new labels in their sheet"
            )
        return replace(entry, sample=replace(entry.sample, label=new), given_label=given * (new != given))

    def _updated(self, old: Entry, new: Entry, is_row: bool) -> Entry | None:
        """A file, or a row of a table, that is now given without a sheet keeps what the sheet said of it."""
        if new.sheet or not old.sheet:
            return new
        was, now = old.sample, new.sample
        # What seemed to be a sheet's may have been the table's own, and then the table has the last word.
        table_leads = is_row and old.sheet == _UNNAMED
        is_moved = not is_row and identity(was.file) != identity(now.file)
        is_in_other_class = is_moved and f"/{new.given_label or now.label}/" not in Path(was.file).as_posix()
        labelled = new if now.label and (table_leads or is_in_other_class) else self._relabelled(old)
        if labelled is None:
            return None
        first, second = (now, was) if table_leads else (was, now)
        facts: dict[str, Any] = {name: first.column(name) or second.column(name) for name in _FACTS}
        sample = replace(
            now,
            id=now.id if was.id == stem(Path(was.file)) else was.id,
            label=labelled.sample.label,
            columns={**was.columns, **now.columns},
            **facts,
        )
        return replace(new, sample=sample, sheet=old.sheet, given_label=labelled.given_label)

    def merge(self, new: Sequence[Entry], failed: Sequence[Sample]) -> tuple[list[Entry], list[Entry]]:
        """The `new` entries with what they inherit, and the earlier ones that stay beside them."""
        old, where = self._entries, cache(identity)
        successors = _successors(old, new, self.origins.tables, where)
        self._check_tables([(old[at], new[own]) for at, own in successors.items()], where)
        updated: list[Entry | None] = list(new)
        for at, own in successors.items():
            updated[own] = self._updated(
                old[at], new[own], where(new[own].sample.file) in self.origins.tables
            )

        sheets_of_file = {(where(e.sample.file), e.sheet) for e in new}
        raw_files = {file for file, _ in sheets_of_file} - self.origins.tables
        excluded, failing = (
            _finder(samples, self.origins, where) for samples in (self.origins.excluded, failed)
        )
        continued = {self.origins.input_of(old[at]) for at in successors}
        kept, absent = [], []
        for entry in (entry for at, entry in enumerate(old) if at not in successors):
            file, source = where(entry.sample.file), self.origins.input_of(entry)
            is_other_region = entry.pixel and entry.sheet and (file, entry.sheet) not in sheets_of_file
            if (file in raw_files and not is_other_region) or excluded(entry):
                continue
            if (row := failing(entry)) and not os.path.exists(file):  # noqa: PTH110
                # The sheet still lists it, so it follows the sheet although its raw file is gone.
                given = self.origins.given_labels.get(row.id, "")
                sample = row if row.id in self.origins.sheets and not entry.pixel else entry.sample
                kept.append(replace(entry, sample=replace(sample, file=entry.sample.file), given_label=given))
            elif stays := self._relabelled(entry):
                is_gone = source is not None and (source in self.origins.listings or not os.path.exists(file))  # noqa: PTH110
                if not (entry.outlived or self.keep_absent) and (row or (is_gone and source in continued)):
                    absent.append(entry.sample.id)
                kept.append(replace(stays, outlived=bool(entry.outlived or row or is_gone)))
        if absent:
            raise self.refusal(
                f"its inputs no longer give {some(absent)}; --keep-absent keeps such samples, and {_AFRESH}"
            )
        entries = [entry for entry in updated if entry]
        if taken := {entry.sample.id for entry in kept} & {entry.sample.id for entry in entries}:
            raise self.refusal(
                f"it already has other samples named {some(sorted(taken))}; "
                f"give the new ones other names in a sample column, or {_AFRESH}"
            )
        for column in ("label", "group"):
            spellings = (entry.sample.column(column) for entry in [*kept, *entries])
            check_spelling(f"with those that the dataset has, the {column}s", spellings)
        return entries, kept

    def _check_tables(self, pairs: Sequence[tuple[Entry, Entry]], where: Callable[[str], str]) -> None:
        """A few changed rows are corrections. More are another table, whose ids merely repeat."""
        rows = [(where(new.sample.file), old.digest != new.digest) for old, new in pairs]
        counts = Counter(row for row in rows if row[0] in self.origins.tables)
        for table, is_changed in counts:
            if is_changed and counts[table, True] > counts[table, False]:
                raise self.refusal(
                    f"{Path(table).name} now has other values under the ids of {counts[table, True]:,} "
                    f"earlier samples; give new samples new ids, or {_AFRESH}"
                )

    def in_order(self, entries: Sequence[Entry]) -> list[Entry]:
        """Earlier samples in their places, then the new ones."""
        place = {name: number for number, name in enumerate(self.earlier.ids)}
        return sorted(entries, key=lambda entry: place.get(entry.sample.id, len(place)))


def _shows_a_sheet(sample: Sample) -> bool:
    return any(map(sample.column, _FACTS)) or bool(sample.columns) or stem(Path(sample.file)) not in sample.id


def _successors(
    old: Sequence[Entry], new: Sequence[Entry], tables: Collection[str], where: Callable[[str], str]
) -> dict[int, int]:
    """For each earlier sample that is given again, under whatever name, its position among the new."""
    n_samples = Counter(where(entry.sample.file) for entry in [*old, *new])
    exists = cache(os.path.exists)
    keys: list[Callable[[Entry, bool], Hashable]] = [
        lambda entry, _: (entry.sample.id, where(entry.sample.file), entry.digest),
        lambda entry, _: (where(entry.sample.file), entry.digest),
        lambda entry, _: (entry.sample.id, entry.digest),
        lambda entry, _: (entry.sample.id, where(entry.sample.file)),
        lambda entry, is_new: entry.digest if is_new or not exists(entry.sample.file) else None,
        lambda entry, _: (
            None if (file := where(entry.sample.file)) in tables or n_samples[file] > 2 else file
        ),
    ]
    found: dict[int, int] = {}
    for key in keys:
        taken = set(found.values())
        free = {key(entry, True): own for own, entry in enumerate(new) if own not in taken}
        free.pop(None, None)
        for at, entry in enumerate(old):
            if at not in found and (own := free.pop(key(entry, False), None)) is not None:
                found[at] = own
    return found


def _finder(
    samples: Sequence[Sample], origins: Origins, where: Callable[[str], str]
) -> Callable[[Entry], Sample | None]:
    """What gives the one of `samples`, which were not binned, that stands for an earlier entry."""
    by_id = {sample.id: sample for sample in samples}
    by_file = {where(sample.file): sample for sample in samples if "#" not in sample.id}

    def find(entry: Entry) -> Sample | None:
        file, namesake = where(entry.sample.file), by_id.get(entry.sample.id)
        if namesake and (where(namesake.file) == file or not os.path.exists(file)):  # noqa: PTH110
            return namesake
        return None if file in origins.tables else by_file.get(file)

    return find

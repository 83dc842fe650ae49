"""Merging newly binned samples into those that a dataset already has."""

from collections.abc import Sequence
from dataclasses import replace

from msimg_cli.datasets.inputs.labelling import Labelling, check_spelling
from msimg_cli.datasets.layout import Entry
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError


def _relabelled(entries: Sequence[Entry], labelling: Labelling) -> list[Entry]:
    kept = []
    for entry in entries:
        label = labelling.relabel.get(entry.sample.label, entry.sample.label)
        if not {entry.sample.label, label} & labelling.exclude:
            kept.append(replace(entry, sample=replace(entry.sample, label=label)))
    return kept


def _check_names(old: Sequence[Entry], new: Sequence[Entry]) -> None:
    by_id = {entry.sample.id: entry for entry in old}
    taken = [
        entry.sample.id
        for entry in new
        if (had := by_id.get(entry.sample.id))
        and had.sample.file != entry.sample.file
        and had.digest != entry.digest
    ]
    if taken:
        raise MsimgError(
            f"the dataset already has other samples named {some(taken)}; "
            "give the new ones other names in a sample column, or rebuild with --force"
        )


def merged_entries(old: Sequence[Entry], new: Sequence[Entry], labelling: Labelling) -> list[Entry]:
    """A sample that is given again takes its own old place. If all are, the order is the new inputs'."""
    _check_names(old, new)
    by_id = {entry.sample.id: entry for entry in new}
    renamed = {(entry.sample.file, entry.digest) for entry in new}
    split_files = {
        (entry.sample.file, entry.sample.id.rpartition("#")[0]) for entry in new if "#" in entry.sample.id
    }
    others = [
        entry
        for entry in old
        if entry.sample.id not in by_id
        and (entry.sample.file, entry.digest) not in renamed
        and (entry.sample.file, entry.sample.id.rpartition("#")[0]) not in split_files
    ]
    kept = {entry.sample.id: entry for entry in _relabelled(others, labelling)}
    if not kept:
        return list(new)
    note(f"kept {len(kept)} earlier samples that these inputs do not give; --force starts afresh")
    everything = kept | by_id
    for column in ("label", "group"):
        spellings = (entry.sample.column(column) for entry in everything.values())
        check_spelling(f"with those that the dataset has, the {column}s", spellings)
    order = dict.fromkeys(entry.sample.id for entry in [*old, *new])
    return [everything[name] for name in order if name in everything]

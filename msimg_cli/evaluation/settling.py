"""Making the study, once for each command: what is predicted, and which samples belong together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.shared_range import shared_axes
from msimg_cli.datasets.spatial_blocks import spatial_blocks
from msimg_cli.datasets.study import joined_groups
from msimg_cli.datasets.study_facts import (
    cells_of,
    columns_of,
    fact_columns,
    plain_name,
    subject_columns,
    with_facts,
)
from msimg_cli.evaluation.replicates import find_replicates, subject_names
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.splits import batch_folds
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError


@dataclass(frozen=True, eq=False)
class Settled(Dataset):
    """A dataset whose samples carry their final facts. Its subsets are settled too."""

    target: str = ""  # the column of the number to predict
    subject_columns: tuple[str, ...] = ()  # those that name a sample's subject
    name_rule: str = ""  # how the subject was read from a sample's id, if it was
    parted: Sequence[str] = ()  # the ids of a few samples that seem to belong together, and are not grouped
    is_one_section: bool = False  # whether the groups are spatial blocks of a single imaging section
    folds_by_batch: bool = False  # whether the main folds are to leave batches out


def _column(dataset: Dataset, option: str, name: str) -> str:
    """The column that an option names, in any letter case."""
    samples = [entry.sample for entry in dataset.entries]
    known = ["label", "group", "batch", *columns_of(samples)]
    for column in sorted(known, key=lambda column: column != name):
        if plain_name(column) == plain_name(name) and any(cells_of(samples, column)):
            return column
    filled = some((column for column in known if any(cells_of(samples, column))), 20)
    raise MsimgError(
        f"{dataset.path}: {option} {name}: the sheet has no such column, or it is empty; it has {filled}"
    )


def _with_samples(dataset: Settled, samples: Sequence[Sample]) -> Settled:
    pairs = zip(dataset.entries, samples, strict=True)
    entries = [entry if sample is entry.sample else replace(entry, sample=sample) for entry, sample in pairs]
    return replace(dataset, entries=entries)


def _without_controls(dataset: Settled) -> Settled:
    controls = [entry for entry in dataset.entries if entry.sample.role != "sample"]
    if len(controls) == len(dataset):
        raise MsimgError(f"{dataset.path}: holds only QCs and blanks; a `role` of sample makes them classes")
    if controls:
        n_qcs = sum(entry.sample.role == "qc" for entry in controls)
        counts = [f"{n} {kind}" for n, kind in ((n_qcs, "QCs"), (len(controls) - n_qcs, "blanks")) if n]
        note(f"{' and '.join(counts)} are not a class, and are not scored")
    samples = [entry for entry in dataset.entries if entry.sample.role == "sample"]
    return replace(dataset, entries=samples, controls=[*dataset.controls, *controls])


def _with_values(dataset: Settled, target: str) -> Settled:
    """Each sample with its number in place of a label. Those that have none are left out."""
    column, samples = _column(dataset, "--target", target), [entry.sample for entry in dataset.entries]
    entries, lacking = [], []
    for entry, cell in zip(dataset.entries, cells_of(samples, column), strict=True):
        if not cell:
            lacking.append(entry.sample.id)
            continue
        try:
            value = float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = np.nan
        if not np.isfinite(value):
            raise MsimgError(
                f"{dataset.path}: {column} of {entry.sample.id} is {cell!r}; write a number or nothing"
            )
        entries.append(replace(entry, sample=replace(entry.sample, label="", value=value)))
    if lacking:
        note(f"left out, as they have no {column}: {some(lacking)}")
    return replace(dataset, entries=entries, target=column)


def _grouped(dataset: Settled, subjects: Sequence[Sequence[str]], batches: Sequence[str] = ()) -> Settled:
    """Samples that share a subject's name in any list, or one of `batches`, form a group."""
    lists = [*subjects, batches] if batches else subjects
    if not (lists or any(entry.sample.group for entry in dataset.entries)):
        return dataset
    groups = list(range(len(dataset)))
    for cells in lists:
        groups = joined_groups(groups, [cell or index for index, cell in enumerate(cells)]).tolist()
    names: dict[int, str] = {}
    used: set[str] = set()
    for cells in reversed(lists):
        for cell, group in sorted(zip(cells, groups, strict=True)):
            if cell and group not in names:
                names[group] = f"{cell} ({group})" if cell in used else cell
                used.add(cell)
    samples = [
        replace(entry.sample, group=names.get(group, ""), subjects=tuple(filter(None, own)))
        for entry, group, *own in zip(dataset.entries, groups, *subjects, strict=True)
    ]
    return _with_samples(dataset, samples)


def _subjects_by_name(dataset: Settled, plan: Plan, may_stop: bool) -> tuple[Settled, list[list[str]]]:
    """For a sheet that names no subjects: those that the samples' ids show, if they show any."""
    found = find_replicates(dataset)
    if found and found.rule and not plan.ignore_groups:
        note(f"samples named like {some(found.example, 3)} are grouped as replicates of one subject")
        return replace(dataset, name_rule=found.rule), [subject_names(found.rule, dataset.ids)]
    if found and found.is_clear and may_stop:
        raise MsimgError(
            f"{dataset.path}: samples such as {some(found.example, 3)} look like replicates, which would "
            "inflate the score; add a column `group` that names each one's patient, biopsy or colony, or "
            "give --ignore-groups if they are independent"
        )
    return replace(dataset, parted=found.example if found else ()), []


def _by_batch(dataset: Settled, plan: Plan, subjects: list[list[str]]) -> Settled:
    """Under --group-by batch. Batches that mix classes are no subjects: they are left out, and not merged."""
    study, own = dataset.study, _grouped(dataset, subjects)
    is_cv = plan.protocol == "cv" or not (plan.protocol or dataset.has_test_part)
    are_mixed = len(set(zip(study.batches, own.study.strata, strict=True))) > len(set(study.batches))
    if is_cv and are_mixed and all(study.batches) and batch_folds(own.study, plan.folds, plan.seed):
        return replace(own, folds_by_batch=True)
    return _grouped(dataset, subjects, study.batches.tolist())


def _with_groups(dataset: Settled, plan: Plan, columns: list[str]) -> Settled:
    """Group by `columns`, by what the plan asks for, and by the samples' names if nothing else tells."""
    samples = [entry.sample for entry in dataset.entries]
    asked = [_column(dataset, "--group-by", plan.group_by)] if plan.group_by else []
    by_batch = bool(asked) and cells_of(samples, asked[0]) == [sample.batch for sample in samples]
    asked = [] if by_batch else asked
    subjects = [cells for column in columns if any(cells := cells_of(samples, column))]
    if not (subjects or asked):
        may_stop = not (plan.ignore_groups or by_batch or plan.protocol == "external")
        dataset, subjects = _subjects_by_name(dataset, plan, may_stop)
    elif plan.ignore_groups:
        dataset, subjects = replace(dataset, parted=_some_replicates(dataset.ids, subjects)), []
    dataset = replace(dataset, subject_columns=(*columns, *asked), parted=() if by_batch else dataset.parted)
    subjects += [cells_of(samples, column) for column in asked]
    return _by_batch(dataset, plan, subjects) if by_batch else _grouped(dataset, subjects)


def _some_replicates(ids: Sequence[str], subjects: Sequence[Sequence[str]]) -> list[str]:
    for cells in subjects:
        name, count = Counter(filter(None, cells)).most_common(1)[0]
        if count > 1:
            return [own for own, cell in zip(ids, cells, strict=True) if cell == name]
    return []


def settle(dataset: Dataset, plan: Plan) -> Settled:
    """The dataset as every later stage must see it. One that is settled already is returned as it is.

    QCs and blanks move to `controls`. Each `Sample` gets its final group, batch, order and value, so
    `dataset.study` is the same for the splits, the intervals, the outlier limits and the findings.
    """
    if isinstance(dataset, Settled):
        return dataset
    given = [entry.sample for entry in dataset.entries]
    subjects = subject_columns(given)
    for fact, column in fact_columns(given).items():
        if fact not in ("group", column):
            note(f"the sheet's column {column!r} is taken as the {fact}")
    for column in () if plan.ignore_groups else subjects:
        note(f"samples that share a value in the sheet's column {column!r} are grouped")
    study = Settled(**{field.name: getattr(dataset, field.name) for field in fields(dataset)})
    study = _with_samples(study, with_facts(given, [entry.acquired_at for entry in dataset.entries]))
    study = _without_controls(study)
    if plan.target:
        study = _with_values(study, plan.target)
    if plan.protocol != "external":
        if plan.target and len({entry.sample.value for entry in study.entries}) < 2:
            raise MsimgError(f"{dataset.path}: every sample has the same {study.target}; nothing to predict")
        training = study.subset(np.flatnonzero(study.study.splits != "test"))
        study = study.on_axes(shared_axes(training if len(training) else study))
    study = _with_groups(study, plan, [*subjects, "group"])
    blocks = None if plan.protocol == "external" or plan.ignore_groups else spatial_blocks(study)
    return replace(blocks, is_one_section=True) if blocks else study

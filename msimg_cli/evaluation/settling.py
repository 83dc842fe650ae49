"""Making the study, once for each command: what is predicted, and which samples belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import joined_groups
from msimg_cli.datasets.study_facts import (
    cells_of,
    columns_of,
    fact_columns,
    plain_name,
    subject_columns,
    with_facts,
)
from msimg_cli.evaluation.result import Plan
from msimg_cli.system.console import note, some
from msimg_cli.system.errors import MsimgError


@dataclass(frozen=True, eq=False)
class Settled(Dataset):
    """A dataset whose samples carry their final facts. Its subsets are settled too."""

    group_columns: tuple[str, ...] = ()  # those that the groups came from
    splits_groups: bool = False  # whether --ignore-groups has parted samples that belong together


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
    return replace(dataset, entries=[replace(entry, sample=sample) for entry, sample in pairs])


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
    if len({entry.sample.value for entry in entries}) < 2:
        raise MsimgError(
            f"{dataset.path}: every sample has the same {column}, so there is nothing to predict"
        )
    if lacking:
        note(f"left out, as they have no {column}: {some(lacking)}")
    return replace(dataset, entries=entries)


def _grouped(dataset: Settled, columns: Sequence[str]) -> Settled:
    """Samples that share a value in any of the columns form a group, named by the first value it has."""
    samples = [entry.sample for entry in dataset.entries]
    groups, table = np.arange(len(samples)), [cells_of(samples, column) for column in columns]
    for cells in table:
        groups = joined_groups(groups.tolist(), [cell or index for index, cell in enumerate(cells)])
    names: dict[int, str] = {}
    used: set[str] = set()
    for column, cells in zip(columns, table, strict=True):
        for cell, group in sorted(zip(cells, groups.tolist(), strict=True)):
            if cell and group not in names:
                names[group] = f"{column} {cell}" if cell in used else cell
                used.add(cell)
    named = [
        replace(one, group=names.get(group, "")) for one, group in zip(samples, groups.tolist(), strict=True)
    ]
    return replace(_with_samples(dataset, named), group_columns=tuple(columns))


def settle(dataset: Dataset, plan: Plan) -> Settled:
    """The dataset as every later stage must see it. One that is settled already is returned as it is.

    QCs and blanks move to `controls`. Each `Sample` gets its final group, batch, order and value, so
    `dataset.study` is the same for the splits, the intervals, the outlier limits and the findings.
    """
    if isinstance(dataset, Settled):
        return dataset
    given = [entry.sample for entry in dataset.entries]
    for fact, column in fact_columns(given).items():
        if column != fact and not (fact == "group" and plan.ignore_groups):
            note(f"the sheet's column {column!r} is taken as `{fact}`")
    study = Settled(**{field.name: getattr(dataset, field.name) for field in fields(dataset)})
    study = _with_samples(study, with_facts(given, [entry.acquired_at for entry in dataset.entries]))
    study = _without_controls(study)
    columns = [] if plan.ignore_groups else [*subject_columns(given), "group"]
    if plan.group_by:
        columns.insert(0, _column(study, "--group-by", plan.group_by))
    if plan.target:
        study = _with_values(study, plan.target)
    grouped = _grouped(study, columns)
    n_parts = len(set(zip(grouped.groups, study.groups, strict=True)))
    return replace(grouped, splits_groups=n_parts > len(set(study.groups)))

"""The three protocols, as lists of who trains, who picks the epoch, and who is scored."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import joined_groups
from msimg_cli.evaluation.result import Plan, Protocol
from msimg_cli.evaluation.splits import groups_per_class, k_folds, split_off
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError

TEST_FRACTION = 0.2


@dataclass(frozen=True)
class Fold:
    """Positions in the dataset."""

    title: str
    training: np.ndarray
    scored: np.ndarray
    validation: np.ndarray | None = None
    ships: bool = False


def classes_of(dataset: Dataset) -> list[str]:
    unlabelled = [name for name, label in zip(dataset.ids, dataset.labels, strict=True) if not label]
    if unlabelled:
        raise MsimgError(
            f"{dataset.path}: no label for {some(unlabelled)}; training needs one for every sample, "
            "so bin again from a sheet with a label column"
        )
    classes = sorted(set(dataset.labels))
    if len(classes) < 2:
        raise MsimgError(
            f"{dataset.path}: has only one class, {some(classes)}; a classifier needs two or more"
        )
    return classes


def protocol_of(dataset: Dataset, plan: Plan) -> Protocol:
    return plan.protocol or cast(Protocol, "holdout" if dataset.has_test_part else "cv")


def regrouped(dataset: Dataset, plan: Plan) -> Dataset:
    """The dataset with the groups that the plan asks for. Identical samples stay together in any case."""
    if plan.ignore_groups:
        dataset = dataset.with_samples(lambda sample: replace(sample, group=""))
    if plan.group_by is None:
        return dataset
    known = {"group", "batch", *(name for entry in dataset.entries for name in entry.sample.columns)}
    column = next((name for name in sorted(known) if name.casefold() == plan.group_by.casefold()), "")
    values = [entry.sample.column(column) for entry in dataset.entries]
    if not any(values):
        raise MsimgError(
            f"{dataset.path}: --group-by {plan.group_by}: the sheet has no such column, or it is empty"
        )
    links = [value or index for index, value in enumerate(values)]
    groups = dict(zip(dataset.ids, joined_groups(dataset.groups.tolist(), links), strict=True))
    return dataset.with_samples(lambda sample: replace(sample, group=f"{groups[sample.id]:09}"))


def declared_test_part(dataset: Dataset) -> np.ndarray:
    """Whether the split column sets each sample aside. One identical to a training sample trains too."""
    samples = [entry.sample for entry in dataset.entries]
    is_test = np.array([sample.split == "test" for sample in samples])
    tested = {sample.group for sample in samples if sample.split == "test" and sample.group}
    crossing = [sample.id for sample in samples if sample.split != "test" and sample.group in tested]
    if crossing:
        raise MsimgError(
            f"{dataset.path}: the split column trains on {some(crossing)} and tests on others of the same "
            "group, which inflates the score; keep each group on one side"
        )
    twins = is_test & np.isin(dataset.groups, dataset.groups[~is_test])
    if twins.any():
        names = some(np.array(dataset.ids)[twins])
        warn(f"not tested, as they or others of their group are identical to training samples: {names}")
    return is_test & ~twins


def _holdout(dataset: Dataset, plan: Plan, classes: list[str], free: np.ndarray) -> list[Fold]:
    targets, groups = dataset.targets(classes), dataset.groups
    if dataset.has_test_part:
        test = np.intersect1d(np.flatnonzero(declared_test_part(dataset)), free)
    else:
        test = free[split_off(targets[free], groups[free], TEST_FRACTION, plan.seed)[1]]
    rest = np.setdiff1d(np.arange(len(dataset)), test)
    untrained = set(classes) - {classes[target] for target in targets[rest]}
    if untrained:
        raise MsimgError(
            f"{dataset.path}: the split leaves no sample of {some(sorted(untrained))} to train on"
        )
    splits = k_folds(targets[rest], groups[rest], plan.folds, plan.seed)
    return [
        Fold(f"fold {number}/{len(splits)}", rest[training], test, rest[validation], ships=True)
        for number, (training, validation) in enumerate(splits, 1)
    ] or [Fold("fold 1/1", rest, test, ships=True)]


def _repeat(targets: np.ndarray, groups: np.ndarray, free: np.ndarray, plan: Plan, number: int) -> Fold:
    """Seddiki's 60/20/20."""
    seed = plan.seed * plan.repeats + number
    test = free[split_off(targets[free], groups[free], TEST_FRACTION, seed)[1]]
    rest = np.setdiff1d(np.arange(len(targets)), test)
    training, validation = split_off(targets[rest], groups[rest], 0.25, seed)
    title = f"repeat {number}/{plan.repeats}"
    return Fold(title, rest[training], test, rest[validation] if len(validation) else None)


def plan_folds(dataset: Dataset, plan: Plan, classes: list[str], unscored: np.ndarray) -> list[Fold]:
    """The folds that score. Samples whose digests are `unscored`, and their groups, only ever train."""
    targets, groups, everyone = dataset.targets(classes), dataset.groups, np.arange(len(dataset))
    free = np.flatnonzero(~np.isin(groups, groups[np.isin(dataset.digests, unscored)]))
    if len(free) == 0:
        raise MsimgError(
            f"{dataset.path}: the source model has learnt from every sample, so none can score it"
        )
    protocol = protocol_of(dataset, plan)
    if protocol == "holdout":
        folds = _holdout(dataset, plan, classes, free)
    elif protocol == "repeated":
        folds = [_repeat(targets, groups, free, plan, number + 1) for number in range(plan.repeats)]
    else:
        splits = k_folds(targets[free], groups[free], plan.folds, plan.seed)
        folds = [
            Fold(f"fold {number}/{len(splits)}", np.setdiff1d(everyone, free[held]), free[held])
            for number, (_, held) in enumerate(splits, 1)
        ]
    scored = {int(target) for fold in folds for target in targets[fold.scored]}
    if len(scored) < 2:
        lone = [name for name, n in zip(classes, groups_per_class(targets, groups), strict=True) if n < 2]
        cause = f"{some(lone)} has a single group" if lone else "the test part holds fewer than two classes"
        raise MsimgError(f"{dataset.path}: cannot be validated: {cause}; add samples from other groups")
    return folds


def set_aside(dataset: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset]:
    """The training part and the test part. A split column wins over `fraction`."""
    if dataset.has_test_part:
        is_test = declared_test_part(dataset)
        training, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    else:
        training, test = split_off(
            dataset.targets(sorted(set(dataset.labels))), dataset.groups, fraction, seed
        )
        if fraction and not len(test):
            note("no group can be spared for a test part")
    if not len(training):
        raise MsimgError(f"{dataset.path}: the split column leaves no run to choose patches from")
    return dataset.subset(training), dataset.subset(test)

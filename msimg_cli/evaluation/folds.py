"""The three protocols, as lists of who trains, who picks the epoch, and who is scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.result import Plan, Protocol
from msimg_cli.evaluation.settling import Settled, settle
from msimg_cli.evaluation.splits import batch_folds, groups_per_class, k_folds, split_off
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError

TEST_FRACTION = 0.2
_FEWEST_GROUPS_FOR_VALUES = 5


@dataclass(frozen=True)
class Fold:
    """Positions in the dataset."""

    title: str
    training: np.ndarray
    scored: np.ndarray
    validation: np.ndarray | None = None
    in_ensemble: bool = False  # under holdout
    by_batch: bool = False  # whether it was made to leave batches out
    ships: bool = False


def classes_of(dataset: Dataset) -> list[str]:
    """None if a number is to be predicted."""
    if dataset.study.has_values:
        return []
    unlabelled = [name for name, label in zip(dataset.ids, dataset.labels, strict=True) if not label]
    if unlabelled:
        raise MsimgError(
            f"{dataset.path}: no label for {some(unlabelled)}; training needs one for every sample, "
            "so bin again from a sheet with a label column, or predict a number with --target COLUMN"
        )
    classes = sorted(set(dataset.labels))
    if len(classes) < 2:
        raise MsimgError(
            f"{dataset.path}: has only one class, {some(classes)}; a classifier needs two or more"
        )
    return classes


def protocol_of(dataset: Dataset, plan: Plan) -> Protocol:
    return plan.protocol or cast(Protocol, "holdout" if dataset.has_test_part else "cv")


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
    targets, groups = dataset.study.strata, dataset.groups
    if dataset.has_test_part:
        test = np.intersect1d(np.flatnonzero(declared_test_part(dataset)), free)
    else:
        test = free[split_off(targets[free], groups[free], TEST_FRACTION, plan.seed)[1]]
    rest = np.setdiff1d(np.arange(len(dataset)), test)
    if untrained := sorted(set(classes) - {dataset.labels[index] for index in rest}):
        raise MsimgError(f"{dataset.path}: the split leaves no sample of {some(untrained)} to train on")
    if not len(rest):
        raise MsimgError(f"{dataset.path}: the split leaves no sample to train on")
    splits = k_folds(targets[rest], groups[rest], plan.folds, plan.seed)
    return [
        Fold(f"fold {number}/{len(splits)}", rest[training], test, rest[validation], in_ensemble=True)
        for number, (training, validation) in enumerate(splits, 1)
    ] or [Fold("fold 1/1", rest, test, in_ensemble=True)]


def _repeat(targets: np.ndarray, groups: np.ndarray, free: np.ndarray, plan: Plan, number: int) -> Fold:
    """Seddiki's 60/20/20."""
    seed = plan.seed * plan.repeats + number
    test = free[split_off(targets[free], groups[free], TEST_FRACTION, seed)[1]]
    rest = np.setdiff1d(np.arange(len(targets)), test)
    training, validation = split_off(targets[rest], groups[rest], 0.25, seed)
    title = f"repeat {number}/{plan.repeats}"
    return Fold(title, rest[training], test, rest[validation] if len(validation) else None)


def _free(dataset: Dataset, unscored: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isin(dataset.groups, dataset.groups[np.isin(dataset.digests, unscored)]))


def plan_folds(dataset: Settled, plan: Plan, classes: list[str], unscored: np.ndarray) -> list[Fold]:
    """The folds that score. Samples whose digests are `unscored`, and their groups, only ever train."""
    targets, groups, everyone = dataset.study.strata, dataset.groups, np.arange(len(dataset))
    if plan.positive and plan.positive not in classes:
        raise MsimgError(f"{dataset.path}: --positive {plan.positive}: its classes are {some(classes, 20)}")
    free = _free(dataset, unscored)
    if len(free) == 0:
        raise MsimgError(
            f"{dataset.path}: the source model has learnt from every sample, so none can score it"
        )
    protocol = protocol_of(dataset, plan)
    if protocol == "holdout":
        folds = _holdout(dataset, plan, classes, free)
    elif protocol == "repeated":
        folds = [_repeat(targets, groups, free, plan, number + 1) for number in range(plan.repeats)]
    elif dataset.folds_by_batch:
        folds = plan_batch_folds(dataset, plan, [], unscored)
    else:
        splits = k_folds(targets[free], groups[free], plan.folds, plan.seed)
        folds = [
            Fold(f"fold {number}/{len(splits)}", np.setdiff1d(everyone, free[held]), free[held])
            for number, (_, held) in enumerate(splits, 1)
        ]
    scored = np.concatenate([everyone[:0], *(fold.scored for fold in folds)])
    if not classes and (len(set(groups)) < _FEWEST_GROUPS_FOR_VALUES or len(set(scored)) < 2):
        cause = f"a number needs {_FEWEST_GROUPS_FOR_VALUES} independent samples, and two to test on"
    elif classes and len(set(targets[scored])) < 2:
        lone = [name for name, n in zip(classes, groups_per_class(targets, groups), strict=True) if n < 2]
        cause = f"{some(lone)} has a single group" if lone else "the test part holds fewer than two classes"
    else:
        return folds
    raise MsimgError(f"{dataset.path}: cannot be validated: {cause}; add samples from other groups")


def outside_test_part(dataset: Dataset, folds: Sequence[Fold]) -> np.ndarray:
    """The positions of all samples but those that holdout `folds` set aside."""
    return np.setdiff1d(np.arange(len(dataset)), folds[0].scored if folds and folds[0].in_ensemble else [])


def plan_batch_folds(dataset: Dataset, plan: Plan, folds: Sequence[Fold], unscored: np.ndarray) -> list[Fold]:
    """Folds that leave whole batches out, if those allow it. The test part of holdout `folds` is in none."""
    used, free = outside_test_part(dataset, folds), _free(dataset, unscored)
    splits = batch_folds(dataset.study[used], plan.folds, plan.seed)
    splits = [(used[rest], np.intersect1d(used[held], free)) for rest, held in splits]
    if len({dataset.labels[index] for _, held in splits for index in held}) < min(
        2, len(set(dataset.labels))
    ):
        return []
    return [
        Fold(f"batch fold {number}/{len(splits)}", rest, held, by_batch=True)
        for number, (rest, held) in enumerate(splits, 1)
        if len(held)
    ]


def leave_batches_out(dataset: Dataset, folds: Sequence[Fold]) -> bool:
    """Whether every scored sample is of a known batch of which its fold has seen nothing."""
    batches = dataset.study.batches
    seen = (
        fold.training if fold.validation is None else np.append(fold.training, fold.validation)
        for fold in folds
    )
    return not any(
        {"", *batches[own]} & set(batches[fold.scored]) for fold, own in zip(folds, seen, strict=True)
    )


def set_aside(dataset: Dataset, fraction: float, seed: int) -> tuple[Dataset, Dataset]:
    """The training part and the test part. A split column wins over `fraction`."""
    dataset = settle(dataset, Plan("external"))
    if dataset.has_test_part:
        is_test = declared_test_part(dataset)
        training, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    else:
        training, test = split_off(dataset.study.strata, dataset.groups, fraction, seed)
        if fraction and not len(test):
            note("no group can be spared for a test part")
    if not len(training):
        raise MsimgError(f"{dataset.path}: the split column leaves no run to choose patches from")
    return dataset.subset(training), dataset.subset(test)

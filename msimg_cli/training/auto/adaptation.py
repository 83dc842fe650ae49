"""Updating a member from a few labelled samples of a new batch or a new class, without its training data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Member
from msimg_cli.plugins import State
from msimg_cli.steps.batch_correction import BatchCorrection
from msimg_cli.steps.batch_effects import shrunk
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.system.json_files import Json
from msimg_cli.training.auto.classifier import DiscriminantClassifier, targets_of
from msimg_cli.training.auto.discriminant import noise_of_means
from msimg_cli.training.auto.statistics import Statistics

_STEP, _ROUNDS = "batch_correction", 20


def can_adapt(member: Json) -> bool:
    """Whether a member, as config.json describes it, has stored what `adapt_member` needs."""
    return "coding" in member["classifier"]


def _with_classes(
    old: DiscriminantClassifier, names: Sequence[str], wanted: Sequence[str]
) -> DiscriminantClassifier:
    """With its classes in their new places, and no sample of the new ones."""
    if not names:
        return old
    places = np.eye(len(wanted), dtype=np.float32)[:, [list(wanted).index(name) for name in names]]
    counts, means = places @ old.statistics.counts @ places.T, places @ old.statistics.means
    statistics, coding = (
        replace(old.statistics, counts=counts, means=means),
        replace(old.coding, n_classes=len(wanted)),
    )
    return replace(old, statistics=statistics, coding=coding, noise=places @ old.noise)


def _shift(
    old: DiscriminantClassifier, values: np.ndarray, memberships: np.ndarray, n_groups: int
) -> np.ndarray:
    """What must be taken from these samples to bring them, on average, to the means of their classes."""
    embedding, width = replace(old.embedding, kernel=None), values.shape[1]
    wanted, shift = memberships.mean(axis=0) @ old.statistics.means[:, :width], np.zeros(width, np.float32)
    for _ in range(_ROUNDS):  # the embedding limits each step to a few standard deviations
        shift += embedding.limited(values - shift).mean(axis=0) - wanted
    variance = old.statistics.relevance().spread[:width] ** 2
    return shrunk(shift, variance * (1 / n_groups + float(memberships.mean(axis=0) ** 2 @ old.noise)))


def adapt_member(
    preparation: Preparation,
    state: State,
    labelled: Dataset,
    old_classes: Sequence[str],
    classes: Sequence[str],
) -> Member:
    """The member as if it had also been trained on `labelled`, and set to the batch that those come from.

    `classes` are `old_classes` and any new ones, in any order. For a number both are empty.
    """
    old = _with_classes(DiscriminantClassifier.restore(state), old_classes, classes)
    columns, targets, groups = old.embedding.columns, targets_of(labelled, classes), labelled.groups
    uncorrected = replace(
        preparation, steps={name: s for name, s in preparation.steps.items() if name != _STEP}
    )
    values = old.pooling.apply(prepare(uncorrected, labelled))[:, columns]
    memberships, sizes = old.coding.memberships(targets), old.statistics.counts.sum(axis=0)
    known = sizes[targets] > 0 if classes else np.ones(len(targets), bool)
    if len(old.pooling.shape) == 1:
        unused = BatchCorrection(
            columns, old.embedding.center, old.embedding.width**2, 0 * old.embedding.center
        )
        step = cast(BatchCorrection, preparation.steps.get(_STEP, unused))
        shift, places = step.shift.copy(), np.searchsorted(step.columns, columns)
        if known.any():
            n_groups = len(np.unique(groups[known]))
            shift[places] += _shift(old, values[known] - shift[places], memberships[known], n_groups)
        if not known.all():  # centring would take a plate of the new class for a batch effect
            step = replace(step, centres=False, mix=None)
        preparation, values = preparation.with_step(_STEP, replace(step, shift=shift)), values - shift[places]
    new, noise = Statistics.of(old.embedding.limited(values), memberships), old.noise
    if classes:
        added = new.counts.sum(axis=0)
        own = np.pad(noise_of_means(targets, groups), (0, len(classes) - 1 - targets.max()))
        noise = (noise * sizes**2 + own * added**2) / (sizes + added) ** 2
    return Member(preparation, replace(old, statistics=old.statistics.joined(new), noise=noise))

"""Trying the discriminant models on one view of the samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from msimg_cli.evaluation.learner import Task
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import picked
from msimg_cli.system.algebra import softmax
from msimg_cli.training.auto.class_balance import Lift, noise_of_means
from msimg_cli.training.auto.discriminant import fit_discriminants
from msimg_cli.training.auto.discriminant_fit import DiscriminantFit, Tuning, vectors_of
from msimg_cli.training.auto.distance_discount import Damping
from msimg_cli.training.auto.embedding import Design, Embedder
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.search_space import MODELS
from msimg_cli.training.auto.trial import Trial
from msimg_cli.training.losses import best_scale

PENALTIES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
_PENALTY_SPREAD = 1.5  # of a log-normal prior


def _usual(design: Design) -> Tuning:
    """Markers picked from many vary less in training than they will later, which calls for more shrinkage."""
    return Tuning(design, 3 if design.markers else 0.1)


def _log_prior(tuning: Tuning, n_designs: int) -> float:
    """An unusual penalty, or one design of many, must earn its place with more evidence."""
    surprise = math.log(tuning.penalty / _usual(tuning.design).penalty) / _PENALTY_SPREAD
    return -(surprise**2) / 2 - math.log(n_designs)


def _held_out_scores(
    vectors: Sequence[Any], designs: Sequence[Design], folds: InnerFolds, seed: int
) -> dict[Design, tuple[np.ndarray, np.ndarray]]:
    """Scores as (penalties, held-out samples, classes), and their divisors. Each fold screens anew."""
    scores: dict[Design, list[Any]] = {design: [] for design in designs}
    divisors: dict[Design, list[Any]] = {design: [] for design in designs}
    for kept, held in folds.splits:
        embedder = Embedder(picked(vectors, kept), folds.targets[kept], seed)
        for design in designs:
            embedding, matrix = embedder.embed(design)
            unseen = embedding.apply(picked(vectors, held))
            heads = fit_discriminants(matrix, embedder.targets, PENALTIES)
            scores[design].append([head.logits(unseen) for head in heads])
            divisors[design].append(Damping.fit(matrix, embedder.targets).divisors(unseen))
    return {
        design: (np.concatenate(scores[design], 1), np.concatenate(divisors[design])) for design in designs
    }


def _calibrated(
    tuning: Tuning, scores: np.ndarray, divisors: np.ndarray, noise: np.ndarray, folds: InnerFolds
) -> tuple[float, float, Tuning]:
    """The evidence and the accuracy of held-out scores, with the lift and the scale that give them."""
    lift = Lift.fit(scores, folds.truth, noise)
    lifted = (scores + lift.at(noise)) / divisors
    scale = best_scale(lifted, folds.truth, folds.n_groups)[1]
    return *folds.judge(softmax(scale * lifted)), replace(tuning, scale=scale, lift=lift)


def try_discriminants(
    models: Sequence[str], preparation: Preparation, task: Task, folds: InnerFolds
) -> list[Trial]:
    pooling, vectors = vectors_of(preparation, folds.samples)
    final = DiscriminantFit(preparation, task, pooling)
    if folds.samples is task.training:
        final.start_from(folds.samples, vectors)
    if not folds.splits:
        return [Trial(0, None, partial(final.member, name, _usual(MODELS[name][0]))) for name in models]
    designs = [design for name in models for design in MODELS[name]]
    held_out = _held_out_scores(vectors, designs, folds, task.seed)
    noise = np.concatenate(
        [
            np.tile(noise_of_means(folds.targets[kept], folds.groups[kept]), (len(held), 1))
            for kept, held in folds.splits
        ]
    )

    def trials(name: str) -> Iterator[Trial]:
        for design in MODELS[name]:
            scores, divisors = held_out[design]
            for penalty, own in zip(PENALTIES, scores, strict=True):
                evidence, accuracy, tuning = _calibrated(Tuning(design, penalty), own, divisors, noise, folds)
                evidence += _log_prior(tuning, len(MODELS[name]))
                yield Trial(evidence, accuracy, partial(final.member, name, tuning))

    return [max(trials(name), key=lambda trial: trial.evidence) for name in models]

"""Trying the discriminant models on one view of the samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from msimg_cli.preparation import Preparation
from msimg_cli.training.automatic.candidates import MODELS
from msimg_cli.training.automatic.damping import Damping
from msimg_cli.training.automatic.discriminant import fit_discriminants, noise_of_means
from msimg_cli.training.automatic.discriminant_fit import DiscriminantFit, Tuning, vectors_of
from msimg_cli.training.automatic.embedding import Design, Embedder
from msimg_cli.training.automatic.inner_folds import InnerFolds
from msimg_cli.training.automatic.trial import Trial
from msimg_cli.training.learner import Task
from msimg_cli.training.linear import softmax
from msimg_cli.training.losses import balanced_weights, best_scale

PENALTIES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01)
_USUAL_PENALTY, _PENALTY_SPREAD = 0.1, 1.5  # of a log-normal prior


def _log_prior(model: str, penalty: float) -> float:
    """An unusual penalty, or one design of many, must earn its place with more evidence."""
    return -((math.log(penalty / _USUAL_PENALTY) / _PENALTY_SPREAD) ** 2) / 2 - math.log(len(MODELS[model]))


def _held_out_scores(
    vectors: Sequence[Any], designs: Sequence[Design], folds: InnerFolds, seed: int
) -> dict[Design, tuple[np.ndarray, np.ndarray]]:
    """Scores as (penalties, held-out samples, classes), and their divisors. Each fold screens anew."""
    scores: dict[Design, list[Any]] = {design: [] for design in designs}
    divisors: dict[Design, list[Any]] = {design: [] for design in designs}
    for kept, held in folds.splits:
        embedder = Embedder([vectors[index] for index in kept], folds.targets[kept], seed)
        for design in designs:
            embedding, matrix = embedder.embed(design)
            unseen = embedding.apply([vectors[index] for index in held])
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
    # The lead of the true class is 1 in training. What held-out samples lose of it was noise in the
    # class means, and half of that is in each class's bias.
    leads = scores[np.arange(len(scores)), folds.truth] - scores.mean(axis=1)
    lost = np.clip(1 - np.average(leads, weights=balanced_weights(folds.truth)), 0, 1)
    lift = float(lost / 2 / noise.mean())
    lifted = (scores + lift * noise) / divisors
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
        usual = {name: Tuning(MODELS[name][0], _USUAL_PENALTY) for name in models}
        return [Trial(0, None, partial(final.member, name, usual[name])) for name in models]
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
                yield Trial(
                    evidence + _log_prior(name, penalty), accuracy, partial(final.member, name, tuning)
                )

    return [max(trials(name), key=lambda trial: trial.evidence) for name in models]

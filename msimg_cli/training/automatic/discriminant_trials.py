"""Trying the discriminant models on one view of the samples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.preparation import Preparation
from msimg_cli.training.automatic.candidates import MODELS
from msimg_cli.training.automatic.classifier import DiscriminantClassifier
from msimg_cli.training.automatic.discriminant import fit_discriminants, noise_of_means
from msimg_cli.training.automatic.embedding import Design, Embedder
from msimg_cli.training.automatic.inner_folds import InnerFolds
from msimg_cli.training.automatic.pooling import Pooling
from msimg_cli.training.automatic.trial import Trial
from msimg_cli.training.features import keep, prepare
from msimg_cli.training.learner import Member, Task
from msimg_cli.training.linear import softmax
from msimg_cli.training.losses import balanced_weights, best_scale

PENALTIES = (100, 10, 2.5, 0.6, 0.15, 0.04, 0.01)


@dataclass(frozen=True)
class _Tuning:
    design: Design
    penalty: float = 1.0
    scale: float = 1.0  # from the discriminant's scores to logits
    lift: float = 0.0  # a class's score is raised by this times the noise of its mean


class DiscriminantTrials:
    def __init__(self, preparation: Preparation, task: Task, folds: InnerFolds) -> None:
        self._preparation, self._task, self._folds = preparation, task, folds
        self._pooling, self._vectors = self._pooled(folds.samples)

    def _pooled(self, dataset: Dataset) -> tuple[Pooling, Sequence[Any]]:
        features = prepare(self._preparation, dataset)
        pooling = Pooling(tuple(features[0].shape))
        return pooling, features if len(pooling.shape) == 1 else keep(map(pooling.apply, features))

    def run(self, models: Sequence[str]) -> list[Trial]:
        folds = self._folds
        if not folds.splits:
            return [Trial(0, None, partial(self._finish, name, _Tuning(MODELS[name][0]))) for name in models]
        scores = self._held_out_scores([design for name in models for design in MODELS[name]])
        noise = np.concatenate(
            [
                np.tile(noise_of_means(folds.targets[kept], folds.groups[kept]), (len(held), 1))
                for kept, held in folds.splits
            ]
        )
        trials = []
        for name in models:
            tuned = [
                self._calibrate(_Tuning(design, penalty), own, noise)
                for design in MODELS[name]
                for penalty, own in zip(PENALTIES, scores[design], strict=True)
            ]
            loss, accuracy, tuning = min(tuned, key=lambda outcome: outcome[0])
            trials.append(Trial(loss, accuracy, partial(self._finish, name, tuning)))
        return trials

    def _held_out_scores(self, designs: Sequence[Design]) -> dict[Design, np.ndarray]:
        """(penalties, held-out samples, classes). Screening and weighting are redone in each fold."""
        parts: dict[Design, list[Any]] = {design: [] for design in designs}
        for kept, held in self._folds.splits:
            targets = self._folds.targets[kept]
            embedder = Embedder([self._vectors[index] for index in kept], targets)
            for design in designs:
                embedding, matrix = embedder.embed(design, self._task.seed)
                unseen = embedding.apply([self._vectors[index] for index in held])
                parts[design].append(
                    [head.logits(unseen) for head in fit_discriminants(matrix, targets, PENALTIES)]
                )
        return {design: np.concatenate(own, axis=1) for design, own in parts.items()}

    def _calibrate(
        self, tuning: _Tuning, scores: np.ndarray, noise: np.ndarray
    ) -> tuple[float, float, _Tuning]:
        truth = self._folds.truth
        # The lead of the true class is 1 in training. What held-out samples lose of it was noise in the
        # class means, and half of that is in each class's bias.
        leads = scores[np.arange(len(truth)), truth] - scores.mean(axis=1)
        lost = np.clip(1 - np.average(leads, weights=balanced_weights(truth)), 0, 1)
        lift = float(lost / 2 / noise.mean())
        lifted = scores + lift * noise
        scale = best_scale(lifted, truth, self._folds.n_groups)[1]
        return *self._folds.judge(softmax(scale * lifted)), replace(tuning, scale=scale, lift=lift)

    def _finish(self, name: str, tuning: _Tuning) -> Member:
        training = self._task.training
        vectors = self._vectors if training is self._folds.samples else self._pooled(training)[1]
        targets = training.targets(self._task.classes)
        embedding, matrix = Embedder(vectors, targets).embed(tuning.design, self._task.seed)
        [head] = fit_discriminants(matrix, targets, [tuning.penalty])
        bias = head.bias + tuning.lift * noise_of_means(targets, training.groups)
        head = replace(head, weights=tuning.scale * head.weights, bias=tuning.scale * bias)
        settings = {"name": f"{name} LDA", "penalty": tuning.penalty, **asdict(tuning.design)}
        return Member(self._preparation, DiscriminantClassifier(self._pooling, embedding, head, settings))

"""The folds, within one fit's training samples, on which candidates are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.splits import Split, inner_folds
from msimg_cli.training.auto.classifier import Coding, targets_of
from msimg_cli.training.losses import balanced_log_loss, balanced_weights

FOLDS, MOST_SAMPLES, MOST_MEMBERS = 5, 1000, 4
_FOLDS_OF_MANY, _MANY_IN_BATCHES = 3, 200  # a study with batches is fitted twice as often
NEARLY_PERFECT = 0.99  # an inner score that leaves nothing to gain
_TEMPERING = 4  # inner losses are noisy, and chosen for being low: they count as a quarter of the evidence
_LEAST_WEIGHT = 0.1  # of the best candidate's


@dataclass(frozen=True)
class InnerFolds:
    samples: Dataset  # all that the task trains on or, if those are many, a part
    targets: np.ndarray
    n_classes: int
    splits: list[Split]  # none if no group can be spared

    @classmethod
    def of(cls, task: Task) -> "InnerFolds":
        samples = thinned(task.training, MOST_SAMPLES, task.seed)
        are_many = samples is not task.training or (task.new_batches and len(samples) >= _MANY_IN_BATCHES)
        n_folds = _FOLDS_OF_MANY if are_many else FOLDS
        splits = inner_folds(samples.study, n_folds, task.seed, task.new_batches)
        if len(splits) > FOLDS + 1:  # batches crossed with subjects, of which the diagonal holds each once
            splits = splits[:: (len(splits) - 1) // 2]
        return cls(samples, targets_of(samples, task.classes), len(task.classes), splits)

    @cached_property
    def held(self) -> np.ndarray:
        """The positions of the held-out samples, fold after fold."""
        return np.concatenate([held for _, held in self.splits])

    @cached_property
    def truth(self) -> np.ndarray:
        return self.targets[self.held]

    @cached_property
    def n_groups(self) -> int:
        """A group counts once for each of its classes, as a tissue section shows several."""
        classes = self.targets if self.n_classes else 0
        return len(np.unique(self.samples.groups * max(1, self.n_classes) + classes))

    @cached_property
    def leave_batches_out(self) -> bool:
        batches = self.samples.study.batches
        return bool(self.splits) and all(not set(batches[a]) & set(batches[b]) for a, b in self.splits)

    def coding(self, kept: np.ndarray) -> Coding:
        return Coding.of(self.targets[kept], self.n_classes)

    def evidence(self, loss: np.ndarray) -> np.ndarray:
        """The log-likelihood, in which a group counts once, from the mean log loss."""
        return -loss * self.n_groups / _TEMPERING

    def judge(self, answers: np.ndarray) -> tuple[float, float]:
        """The evidence, and the balanced accuracy or R², of answers in the order of `truth`."""
        if not self.n_classes:
            unexplained = np.mean((answers[:, 0] - self.truth) ** 2) / (self.truth.var() or 1)
            return float(self.evidence(np.log(unexplained + 1e-9) / 2)), float(1 - unexplained)
        loss = balanced_log_loss(answers[np.arange(len(answers)), self.truth], self.truth, self.n_groups)
        accuracy = np.average(answers.argmax(axis=1) == self.truth, weights=balanced_weights(self.truth))
        return float(self.evidence(loss)), float(accuracy)


def shares(evidence: Sequence[float], most: int = MOST_MEMBERS) -> np.ndarray:
    """Each candidate's part of a blend of at `most` so many.

    With few groups the evidence is weak, so the shares are nearly equal. With many, the best gets most.
    """
    weights = np.exp(np.array(evidence) - max(evidence))
    weights[np.argsort(-weights, kind="stable")[most:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()

"""The grouped folds, within one fit's training samples, on which candidates are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.splits import Split, k_folds
from msimg_cli.training.losses import balanced_log_loss, balanced_weights

FOLDS = 5
MOST_SAMPLES = 1000
_TEMPERING = 4  # inner losses are noisy, and chosen for being low: they count as a quarter of the evidence


@dataclass(frozen=True)
class InnerFolds:
    samples: Dataset  # all that the task trains on or, if those are many, a part
    targets: np.ndarray
    groups: np.ndarray
    splits: list[Split]  # none if no group can be spared

    @classmethod
    def of(cls, task: Task) -> "InnerFolds":
        samples = thinned(task.training, MOST_SAMPLES, task.seed)
        targets, groups = samples.targets(task.classes), samples.groups
        return cls(samples, targets, groups, k_folds(targets, groups, FOLDS, task.seed))

    @cached_property
    def truth(self) -> np.ndarray:
        """The targets of the held-out samples, fold after fold."""
        return np.concatenate([self.targets[held] for _, held in self.splits])

    @cached_property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    def judge(self, probabilities: np.ndarray) -> tuple[float, float]:
        """The evidence and the balanced accuracy of predictions in the order of `truth`.

        Evidence is their log-likelihood, in which every class counts alike and a group counts once.
        """
        hits = probabilities[np.arange(len(self.truth)), self.truth]
        right = probabilities.argmax(axis=1) == self.truth
        accuracy = float(np.average(right, weights=balanced_weights(self.truth)))
        return -balanced_log_loss(hits, self.truth, self.n_groups) * self.n_groups / _TEMPERING, accuracy

"""The grouped folds, within one fit's training samples, on which candidates are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.splits import Split, k_folds
from msimg_cli.training.learner import Task
from msimg_cli.training.losses import balanced_log_loss, balanced_weights

FOLDS = 5
MOST_SAMPLES = 1000
_FEWEST_OF_A_CLASS = 10


def _rank_within(keys: np.ndarray) -> np.ndarray:
    """For each key, how many before it are equal to it."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def thinned(targets: np.ndarray, groups: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The positions of up to `most` samples, dealt in turn from each class, and in it from each group."""
    order = np.random.default_rng(seed).permutation(len(targets))
    order = order[np.argsort(_rank_within((groups * (targets.max() + 1) + targets)[order]), kind="stable")]
    return np.sort(order[np.argsort(_rank_within(targets[order]), kind="stable")[:most]])


@dataclass(frozen=True)
class InnerFolds:
    samples: Dataset  # all that the task trains on or, if those are many, a part
    targets: np.ndarray
    groups: np.ndarray
    splits: list[Split]  # none if no group can be spared

    @classmethod
    def of(cls, task: Task) -> "InnerFolds":
        targets, groups = task.training.targets(task.classes), task.training.groups
        kept = thinned(targets, groups, max(MOST_SAMPLES, _FEWEST_OF_A_CLASS * len(task.classes)), task.seed)
        samples = task.training if len(kept) == len(targets) else task.training.subset(kept)
        targets, groups = targets[kept], groups[kept]
        return cls(samples, targets, groups, k_folds(targets, groups, FOLDS, task.seed))

    @cached_property
    def truth(self) -> np.ndarray:
        """The targets of the held-out samples, fold after fold."""
        return np.concatenate([self.targets[held] for _, held in self.splits])

    @cached_property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    def judge(self, probabilities: np.ndarray) -> tuple[float, float]:
        """The log loss and the accuracy, both balanced, of predictions in the order of `truth`."""
        hits = probabilities[np.arange(len(self.truth)), self.truth]
        right = probabilities.argmax(axis=1) == self.truth
        accuracy = float(np.average(right, weights=balanced_weights(self.truth)))
        return balanced_log_loss(hits, self.truth, self.n_groups), accuracy

"""How an evaluation is asked for, and what comes of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from msimg_cli.datasets.layout import Entry
from msimg_cli.models.calibration import Calibration, decide
from msimg_cli.system.errors import UsageError
from msimg_cli.system.json_files import Json

Protocol = Literal["cv", "holdout", "repeated", "external"]  # "external" is a finished model on a new cohort


@dataclass(frozen=True)
class Plan:
    protocol: Protocol | None = None  # None is holdout if the dataset has a split column, else cv
    folds: int = 5
    repeats: int = 10
    seed: int = 0
    ignore_groups: bool = False
    group_by: str | None = None
    permutations: int = 0
    target: str | None = None  # the column of a number to predict, in place of the label
    positive: str | None = None  # the class that the next three are about
    sensitivity: float | None = None
    specificity: float | None = None
    prevalence: float | None = None

    def __post_init__(self) -> None:
        for name in ("sensitivity", "specificity", "prevalence"):
            if (share := getattr(self, name)) is None:
                continue
            if not 0 < share < 1:
                raise UsageError(f"--{name} {share:g}: give a share between 0 and 1, such as 0.9 for 90 %")
            if not self.positive:
                raise UsageError(f"--{name} needs --positive CLASS, to say which class it is about")
        if self.sensitivity and self.specificity:
            raise UsageError("give --sensitivity or --specificity: a threshold set for one fixes the other")
        if self.target and self.positive:
            raise UsageError("--positive names a class, and --target predicts a number; give one of them")

    @property
    def sets_threshold(self) -> bool:
        return bool(self.sensitivity or self.specificity)


@dataclass(frozen=True)
class Scored:
    """Predictions for samples that the predicting model never saw. Under `repeated` a sample recurs."""

    classes: Sequence[str]  # none if a number is predicted
    entries: Sequence[Entry]
    targets: np.ndarray  # the true class of each as int64, or the true value as float64
    groups: np.ndarray  # int64: each counts once in an interval
    folds: np.ndarray  # int64: the fold or repeat that scored each, from 1; all 1 under holdout
    probabilities: np.ndarray  # float64 (samples, classes), or the predicted values as (samples, 1)
    threshold: Json | None = None  # as in config.json, but its probability may be an array, one for each row
    bounds: np.ndarray | None = None  # (samples, 2): the 90 % interval of each predicted value
    new_batches: bool = False  # whether the predicting models had seen nothing of these samples' batches

    @cached_property
    def calls(self) -> np.ndarray:
        """The class that each sample is given."""
        return decide(self.probabilities, self.classes, self.threshold)

    def by_group(self) -> Scored:
        """One row for each group, with the mean of its predictions. A group with several targets has more."""
        targets = np.unique(self.targets, return_inverse=True)[1]
        _, firsts, rows = np.unique(self.groups * (targets.max() + 1) + targets, True, True)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.stack([np.bincount(rows, column) / np.bincount(rows) for column in values.T], axis=1)

        threshold = self.threshold
        if threshold and np.ndim(threshold["probability"]):
            threshold = threshold | {"probability": mean(threshold["probability"][:, None])[:, 0]}
        return replace(
            self,
            entries=[self.entries[row] for row in firsts],
            targets=self.targets[firsts],
            groups=self.groups[firsts],
            folds=self.folds[firsts],
            probabilities=mean(self.probabilities),
            threshold=threshold,
            bounds=None if self.bounds is None else mean(self.bounds),
        )


@dataclass(frozen=True)
class Evaluation:
    protocol: str  # a `Protocol`
    scored: Scored
    details: Sequence[Json] = ()  # `Fit.details` of each fold, then of the final fit if there is one
    members: Sequence[Json] = ()  # as in config.json: what ships
    calibration: Calibration = field(default_factory=Calibration)  # of what ships
    trained_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # digests
    fold_scores: Sequence[Scored] = ()  # each fold's model on its own, for the papers' mean and spread
    batches_left_out: Scored | None = None

    @property
    def headline(self) -> Scored:
        """The predictions to lead with."""
        return self.batches_left_out or self.scored


def headline(metrics: Json) -> Json:
    """The figures to lead with: those with whole batches left out, if there are any."""
    return metrics.get("batches_left_out") or metrics


def main_score(metrics: Json) -> str:
    """The key of the score by which a model is judged."""
    return "r2" if "r2" in metrics else "balanced_accuracy"

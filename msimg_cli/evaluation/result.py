"""How an evaluation is asked for, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from msimg_cli.datasets.layout import Entry
from msimg_cli.system.json_files import Json

Protocol = Literal["cv", "holdout", "repeated"]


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


@dataclass(frozen=True)
class Scored:
    """Predictions for samples that the predicting model never saw. Under `repeated` a sample recurs."""

    classes: Sequence[str]
    entries: Sequence[Entry]
    targets: np.ndarray  # int64: the true class of each
    groups: np.ndarray  # int64: intervals are bootstrapped over these
    folds: np.ndarray  # int64: the fold or repeat that scored each, from 1; all 1 under holdout
    probabilities: np.ndarray  # float64 (samples, classes)


@dataclass(frozen=True)
class Evaluation:
    protocol: str  # a `Protocol`, or "external" for a new cohort
    scored: Scored
    details: Sequence[Json] = ()  # `Fit.details` of each fold, then of the final fit if there is one
    members: Sequence[Json] = ()  # as in config.json: what ships
    temperature: float = 1.0
    trained_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # digests
    fold_scores: Sequence[Scored] = ()  # each fold's model on its own, for the papers' mean and spread

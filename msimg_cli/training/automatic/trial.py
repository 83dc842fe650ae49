"""What came of trying one candidate, and how the trials share the final model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.training.learner import Member

MOST_MEMBERS = 5
_LEAST_WEIGHT = 0.1  # of the best trial's
_TEMPERING = 3  # inner losses are noisy, and chosen for being low: they count as a third of the evidence


@dataclass(frozen=True)
class Trial:
    loss: float
    score: float | None  # balanced accuracy on the inner folds, if there are any
    finish: Callable[[], Member]  # fits the candidate on every training sample


def shares(losses: Sequence[float], n_groups: int) -> np.ndarray:
    """Weigh candidates by the likelihood of their held-out predictions.

    A few groups cannot tell candidates apart, and give an even blend; many single out the best.
    """
    weights = np.exp((min(losses) - np.array(losses)) * n_groups / _TEMPERING)
    weights[np.argsort(-weights, kind="stable")[MOST_MEMBERS:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()

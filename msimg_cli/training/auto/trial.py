"""What came of trying one candidate, and how the trials share the final model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.evaluation.learner import Member

MOST_MEMBERS = 5
_LEAST_WEIGHT = 0.1  # of the best trial's


@dataclass(frozen=True)
class Trial:
    evidence: float  # the log of its probability, given the inner folds, up to a constant
    score: float | None  # balanced accuracy on the inner folds, if there are any
    finish: Callable[[], Member]  # fits the candidate on every training sample


def shares(evidence: Sequence[float]) -> np.ndarray:
    """A few groups cannot tell candidates apart, and give an even blend; many single out the best."""
    weights = np.exp(np.array(evidence) - max(evidence))
    weights[np.argsort(-weights, kind="stable")[MOST_MEMBERS:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()

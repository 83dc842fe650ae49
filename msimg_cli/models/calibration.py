"""What is fitted to held-out predictions: a temperature, a threshold, or the interval around a number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.system.algebra import softmax
from msimg_cli.system.json_files import Json

UNCERTAIN_BELOW = 0.75  # the best class must be three times as likely as all the others together
COVERAGE = 0.9  # of the interval around a predicted number
_TEMPERATURES, _REFINEMENTS = np.geomspace(1 / 8, 64, 10), np.geomspace(1 / 2, 2, 25)
_MOST_ROWS = 10_000  # more add nothing to the estimate of one temperature


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    threshold: Json | None = None  # {"positive": class, "probability": the least at which it is called}
    margin: float = np.nan  # a predicted number's interval reaches this far to either side


def _logits(probabilities: np.ndarray) -> np.ndarray:
    logits = np.log(np.maximum(probabilities, 1e-30))
    return logits - logits.max(axis=1, keepdims=True)


def soften(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Divide the log-probabilities by `temperature`. The order of the classes does not change."""
    return softmax(_logits(probabilities) / temperature)


def fit_temperature(probabilities: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """The temperature with the least log loss on held-out predictions.

    Targets are smoothed by the rule of succession, as in Platt's method: n groups that were all
    classified correctly support a confidence of (n + 1) / (n + 2), not of 1. Replicates add nothing to n, but
    a large group, such as a tissue region, counts one more for each doubling beyond eight samples.
    """
    sizes = np.unique(groups * probabilities.shape[1] + targets, return_counts=True)[1]
    doubt = 1 / (np.sum(1 + np.log2(np.maximum(sizes / 8, 1))) + 2)
    rows = np.random.default_rng(0).permutation(len(targets))[:_MOST_ROWS]
    logits = _logits(probabilities[rows])
    right = np.eye(probabilities.shape[1], dtype=bool)[targets[rows]]

    def loss(temperature: float) -> float:
        odds = np.exp(logits / temperature)
        hit, miss = odds[right] + 1e-300, np.where(right, 0, odds).sum(axis=1) + 1e-300
        return float(np.mean(np.log(hit + miss) - (1 - doubt) * np.log(hit) - doubt * np.log(miss)))

    rough = min(_TEMPERATURES, key=loss)
    return float(min(np.clip(rough * _REFINEMENTS, *_TEMPERATURES[[0, -1]]), key=loss))


def decide(probabilities: np.ndarray, classes: Sequence[str], threshold: Json | None = None) -> np.ndarray:
    """For each row of calibrated (samples, classes), the position of the class that it is given.

    That is the likeliest, or under a threshold the positive class if it reaches it, else the likeliest other.
    """
    if not threshold:
        return probabilities.argmax(axis=1)
    positive, votes = list(classes).index(threshold["positive"]), probabilities.copy()
    votes[:, positive] = np.where(probabilities[:, positive] >= threshold["probability"], 2, -1)
    return votes.argmax(axis=1)


def ok_threshold(balanced_accuracy: float) -> float:
    """The least confidence of an `ok` answer. A weak model's answers crowd just above any threshold.

    For two normal classes, about one in eight of the calibrated answers above it is wrong.
    """
    return round(float(np.clip(1.5 - balanced_accuracy, UNCERTAIN_BELOW, 0.9)), 2)


def _exceeded_rarely(values: np.ndarray, groups: np.ndarray, share: float) -> float:
    """The value below which `share` of new samples are expected to lie. Each group counts once."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(values)
    weights = 1 / sizes[members][order]
    # A new group is one more among them: the k-th of n independent values stands at k / (n + 1).
    places = (np.cumsum(weights) - weights / 2 + 0.5) / (len(sizes) + 1)
    return float(np.interp(share, places, values[order]))


def fit_threshold(probabilities: np.ndarray, groups: np.ndarray, rate: float, of_positives: bool) -> float:
    """The threshold that calls `rate` of new samples like these rightly.

    `probabilities` are those of the positive class, for held-out positives (a sensitivity) or for the others
    (a specificity). Falling short is the worse miss, so it aims half a standard error above `rate`.
    """
    aim = rate + 0.5 * np.sqrt(rate * (1 - rate) / len(np.unique(groups)))
    # The slack keeps ties on the right side, whatever the rounding in ONNX Runtime.
    if of_positives:
        return -_exceeded_rarely(-probabilities, groups, aim) * (1 - 1e-6)
    return min(1.0, _exceeded_rarely(probabilities, groups, aim) * (1 + 1e-6) + 1e-12)


def fit_margin(errors: np.ndarray, groups: np.ndarray) -> float:
    """The half-width that holds `COVERAGE` of new errors, from held-out ones: a conformal interval."""
    from scipy.special import stdtrit

    margin, n_groups = _exceeded_rarely(np.abs(errors), groups, COVERAGE), len(np.unique(groups))
    if n_groups / (n_groups + 1) < COVERAGE:  # too few to show their own tail: Student's bound stands in
        margin = max(margin, stdtrit(n_groups, (1 + COVERAGE) / 2) * np.sqrt(np.mean(errors**2)))
    return float(margin)

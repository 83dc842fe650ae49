"""Temperature scaling, and the rule for when an answer is uncertain."""

import numpy as np

from msimg_cli.system.algebra import softmax

UNCERTAIN_BELOW = 0.75  # the best class must be three times as likely as all the others together
_TEMPERATURES, _REFINEMENTS = np.geomspace(1 / 8, 64, 10), np.geomspace(1 / 2, 2, 25)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    logits = np.log(np.maximum(probabilities, 1e-30))
    return logits - logits.max(axis=1, keepdims=True)


def soften(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Divide the log-probabilities by `temperature`. The order of the classes does not change."""
    return softmax(_logits(probabilities) / temperature)


def fit_temperature(probabilities: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """The temperature with the least log loss on held-out predictions.

    Targets are smoothed by the rule of succession, as in Platt's method: n groups that were all
    classified correctly support a confidence of (n + 1) / (n + 2), not of 1.
    """
    doubt = 1 / (len(np.unique(groups)) + 2)
    logits = _logits(probabilities)
    right = np.eye(probabilities.shape[1], dtype=bool)[targets]

    def loss(temperature: float) -> float:
        odds = np.exp(logits / temperature)
        hit, miss = odds[right] + 1e-300, np.where(right, 0, odds).sum(axis=1) + 1e-300
        return float(np.mean(np.log(hit + miss) - (1 - doubt) * np.log(hit) - doubt * np.log(miss)))

    rough = min(_TEMPERATURES, key=loss)
    return float(min(np.clip(rough * _REFINEMENTS, *_TEMPERATURES[[0, -1]]), key=loss))

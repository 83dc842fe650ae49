"""Temperature scaling, and the rule for when an answer is uncertain."""

import numpy as np

UNCERTAIN_BELOW = 0.75  # the best class must be three times as likely as all the others together
_TEMPERATURES = np.geomspace(1 / 8, 64, 109)


def soften(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Divide the log-probabilities by `temperature`. The order of the classes does not change."""
    logits = np.log(np.maximum(probabilities, 1e-30)) / temperature
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """The temperature with the least log loss on held-out predictions.

    Targets are smoothed by the rule of succession, as in Platt's method: n groups that were all
    classified correctly support a confidence of (n + 1) / (n + 2), not of 1.
    """
    n_classes = probabilities.shape[1]
    doubt = 1 / (len(np.unique(groups)) + 2)
    right = np.eye(n_classes, dtype=bool)[targets]
    losses = []
    for temperature in _TEMPERATURES:
        softened = soften(probabilities, temperature)
        hit, miss = softened[right], np.where(right, 0, softened).sum(axis=1)
        losses.append(-np.mean((1 - doubt) * np.log(hit + 1e-300) + doubt * np.log(miss + 1e-300)))
    return float(_TEMPERATURES[np.argmin(losses)])

"""Judging held-out predictions so that every class counts alike."""

import numpy as np

_SCALES = np.geomspace(0.25, 256, 31)


def class_weights(targets: np.ndarray) -> np.ndarray:
    counts = np.bincount(targets)
    return len(targets) / (np.count_nonzero(counts) * np.maximum(counts, 1))


def balanced_weights(targets: np.ndarray) -> np.ndarray:
    """A weight for each sample, with mean 1 and the same sum in every class."""
    return class_weights(targets)[targets]


def balanced_log_loss(hits: np.ndarray, targets: np.ndarray, n_groups: int) -> float:
    """`hits` are the probabilities given to the true classes.

    The targets are smoothed by the rule of succession, so that few groups cannot justify certainty.
    """
    doubt, hits = 1 / (n_groups + 2), hits.clip(1e-12, 1 - 1e-12)
    return -float(np.mean(balanced_weights(targets) * ((1 - doubt) * np.log(hits) + doubt * np.log1p(-hits))))


def best_scale(scores: np.ndarray, targets: np.ndarray, n_groups: int) -> tuple[float, float]:
    """The least loss that a multiple of `scores` reaches as logits, and that multiple."""
    leads = scores.astype(np.float64) - scores[np.arange(len(targets)), targets, None]
    best = np.inf, 1.0
    for scale in _SCALES:
        loss = balanced_log_loss(1 / np.exp((scale * leads).clip(-60, 60)).sum(axis=1), targets, n_groups)
        best = min(best, (loss, float(scale)))
    return best

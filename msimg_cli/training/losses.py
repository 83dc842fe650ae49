"""Judging held-out predictions so that every class counts alike."""

from typing import Any

import numpy as np

from msimg_cli.system.algebra import softmax

_MIDDLE_SCALE = 8.0  # scales from 1/4 to 256 are searched


def class_weights(targets: np.ndarray) -> np.ndarray:
    counts = np.bincount(targets)
    return len(targets) / (np.count_nonzero(counts) * np.maximum(counts, 1))


def balanced_weights(targets: np.ndarray) -> np.ndarray:
    """A weight for each sample, with mean 1 and the same sum in every class."""
    return class_weights(targets)[targets]


def balanced_log_loss(hits: np.ndarray, targets: np.ndarray, n_groups: int) -> np.ndarray:
    """`hits` (..., samples) are the probabilities given to the true classes.

    The targets are smoothed by the rule of succession, so that few groups cannot justify certainty.
    """
    doubt, hits = 1 / (n_groups + 2), hits.astype(np.float64).clip(1e-12, 1 - 1e-12)
    return -((1 - doubt) * np.log(hits) + doubt * np.log1p(-hits)) @ balanced_weights(targets) / len(targets)


def best_scale(scores: np.ndarray, targets: np.ndarray, n_groups: int) -> tuple[Any, Any]:
    """The least loss that a multiple of (..., samples, classes) reaches as logits, and that multiple."""
    rows, weights, doubt = np.arange(len(targets)), balanced_weights(targets), 1 / (n_groups + 2)
    # Classes come first, as sums along a short last axis are slow.
    leads = np.moveaxis(scores.astype(np.float64) - scores[..., rows, targets, None], -1, 0).copy()
    is_other = np.expand_dims(np.arange(len(leads))[:, None] != targets, tuple(range(1, leads.ndim - 1)))
    scale = np.full(scores.shape[:-2], _MIDDLE_SCALE)
    for step in 2 ** (2.5 / 2 ** np.arange(7)):  # bisection, by the sign of the loss's slope
        odds = np.exp((scale[..., None] * leads).clip(-60, 60)) * is_other
        against, pull = odds.sum(axis=0), (odds * leads).sum(axis=0)
        slope = (pull / (1 + against) * (1 - doubt - doubt / against)) @ weights
        scale = np.where(slope < 0, scale * step, scale / step)
    hits = softmax(scale[..., None, None] * scores)[..., rows, targets]
    return balanced_log_loss(hits, targets, n_groups), scale[()]

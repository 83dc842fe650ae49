"""Samples on a plane, near those that they resemble."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from msimg_cli.datasets.stack import Stack
from msimg_cli.evaluation.fingerprints import fingerprints
from msimg_cli.system.algebra import principal_axes

_COMPONENTS, _MOST_FEATURES = 30, 8192


def feature_vectors(features: Iterable[Any]) -> np.ndarray:
    """What a representation gave for each sample, with neighbouring features summed if they are many."""
    rest = iter(features)
    first = next(rest)
    if isinstance(first, Stack):
        return fingerprints(chain([first], rest))
    starts = np.arange(0, first.size, -(-first.size // _MOST_FEATURES))
    return np.array([np.add.reduceat(feature.reshape(-1), starts) for feature in chain([first], rest)])


def principal_components(vectors: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The scores (rows, most) and those components' shares of the variance."""
    centred = vectors - vectors.mean(axis=0)
    squares, axes = principal_axes(centred, most)
    scores = np.zeros((len(vectors), most))
    scores[:, : axes.shape[1]] = centred @ axes
    return scores, np.append(squares, np.zeros(most))[:most] / (np.vdot(centred, centred) or 1)


def t_sne(vectors: np.ndarray) -> np.ndarray:
    """(rows, 2). Rows that are all alike, or too few for t-SNE, keep their principal components."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    scores = principal_components(vectors, _COMPONENTS)[0]
    if len(vectors) < 5 or not scores.any():
        return scores[:, :2]
    start = scores[:, :2] / scores[:, 0].std() * 1e-4
    perplexity = min(20, (len(vectors) - 1) / 3)
    # The rate of Belkina et al. (2019), without scikit-learn's floor, which scatters a small cohort.
    rate = max(len(vectors) / 48, 2)
    with threadpool_limits(1):  # so few points take longer on many threads
        embedding = TSNE(perplexity=perplexity, init=start, learning_rate=rate, max_iter=450, angle=0.8)
        return embedding.fit_transform(scores / scores[:, 0].std())

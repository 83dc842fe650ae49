"""A bounded part of many samples, in which every class and as many groups as possible have a say."""

import numpy as np

from msimg_cli.datasets.dataset import Dataset

_FEWEST_OF_A_CLASS = 10


def _rank_within(keys: np.ndarray) -> np.ndarray:
    """For each key, how many before it are equal to it."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def thinned(dataset: Dataset, most: int, seed: int = 0) -> Dataset:
    """The dataset itself, or `most` of its samples, dealt in turn from each class and in it from each group.

    With very many classes there are more, so that each keeps a few.
    """
    classes, targets = np.unique(dataset.labels, return_inverse=True)
    most = max(most, _FEWEST_OF_A_CLASS * len(classes))
    if len(dataset) <= most:
        return dataset
    order = np.random.default_rng(seed).permutation(len(dataset))
    order = order[np.argsort(_rank_within((dataset.groups * len(classes) + targets)[order]), kind="stable")]
    return dataset.subset(np.sort(order[np.argsort(_rank_within(targets[order]), kind="stable")[:most]]))

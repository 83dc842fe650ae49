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


def _dealt(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A random order that goes round the groups of each class, and each sample's turn in its class."""
    targets = np.unique(dataset.labels, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(len(dataset))
    order = order[
        np.argsort(_rank_within((dataset.groups * (targets.max() + 1) + targets)[order]), kind="stable")
    ]
    return order, _rank_within(targets[order])


def thinned(dataset: Dataset, most: int, seed: int = 0) -> Dataset:
    """The dataset itself, or `most` of its samples. With very many classes there are more, a few of each."""
    most = max(most, _FEWEST_OF_A_CLASS * len(set(dataset.labels)))
    if len(dataset) <= most:
        return dataset
    order, turns = _dealt(dataset, seed)
    return dataset.subset(np.sort(order[np.argsort(turns, kind="stable")[:most]]))


def balanced_draw(dataset: Dataset, most: int) -> np.ndarray:
    """Positions of about `most` samples. No class gets the share that a small one leaves."""
    if len(dataset) <= most:
        return np.arange(len(dataset))
    order, turns = _dealt(dataset, 0)
    return np.sort(order[turns < max(3, most // len(set(dataset.labels)))])

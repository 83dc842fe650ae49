"""What is known about the samples, as one record. Splits, intervals, steps and findings all read it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.samples import Sample


def joined_groups(names: Sequence[Any], links: Sequence[Hashable]) -> np.ndarray:
    """Number the groups in the order of their `names`, merging those in which a link recurs."""
    number = {name: rank for rank, name in enumerate(sorted(set(names)))}
    groups, parent = [number[name] for name in names], list(range(len(number)))

    def root(group: int) -> int:
        while parent[group] != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    first_with: dict[Hashable, int] = {}
    for group, link in zip(groups, links, strict=True):
        if (first := first_with.setdefault(link, group)) != group:
            low, high = sorted([root(group), root(first)])
            parent[high] = low
    for group in range(len(parent)):  # a parent's number is lower, so its root is known already
        parent[group] = parent[parent[group]]
    return np.unique(np.array(parent, np.int64), return_inverse=True)[1][groups]


@dataclass(frozen=True, eq=False)
class Study:
    """One array for each fact, with an element for each sample."""

    labels: np.ndarray  # text; empty for a sample with no class
    values: np.ndarray  # float64: the number to predict, or NaN
    groups: np.ndarray  # int64; samples that share one are not independent
    batches: np.ndarray  # text; empty if not known
    order: np.ndarray  # float64: the place in the run sequence, or NaN
    roles: np.ndarray  # "sample", "qc" or "blank"
    splits: np.ndarray  # "train", "test" or empty

    @classmethod
    def of(cls, samples: Sequence[Sample], digests: Sequence[Hashable] | None = None) -> Study:
        """Samples with equal `digests` have the same content, and so share a group."""
        # The ending tells a group from a sample of the same name, and leaves the order of names as it is.
        names = [f"{sample.group}\1" if sample.group else f"{sample.id}\0" for sample in samples]
        return cls(
            np.array([sample.label for sample in samples], object),
            np.array([sample.value for sample in samples], np.float64),
            joined_groups(names, digests or range(len(samples))),
            np.array([sample.batch for sample in samples], object),
            np.array([sample.order for sample in samples], np.float64),
            np.array([sample.role for sample in samples], object),
            np.array([sample.split for sample in samples], object),
        )

    @classmethod
    def unknown(cls, n_samples: int) -> Study:
        """For samples that come with no facts."""
        return cls.of([Sample(str(number)) for number in range(n_samples)])

    @property
    def has_values(self) -> bool:
        """Whether a number is to be predicted, and not a class."""
        return bool(np.isfinite(self.values).any())

    @property
    def strata(self) -> np.ndarray:
        """What splits keep in balance, numbered from 0: the classes, or up to five ranges of the values."""
        if not self.has_values:
            return np.unique(self.labels.astype(str), return_inverse=True)[1]
        # Each group lies in one range and each range has several groups, so that any can be held out.
        members = np.unique(self.groups, return_inverse=True)[1]
        means = np.bincount(members, self.values) / np.bincount(members)
        ranks = np.argsort(np.argsort(means, kind="stable"))
        return (ranks * np.clip(len(means) // 5, 1, 5) // len(means))[members]

    def without_targets(self) -> Study:
        return replace(self, labels=np.full(len(self), "", object), values=np.full(len(self), np.nan))

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, positions: np.ndarray | slice) -> Study:
        return Study(*(getattr(self, field.name)[positions] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Block:
    """Some samples with their facts. This is what passes from one step to the next."""

    samples: Any  # spectra: a float32 (samples, bins) array, with NaN where a value is missing; else a list
    study: Study

    @classmethod
    def of(cls, samples: Sequence[Any], study: Study | None = None) -> Block:
        are_vectors = len(samples) and isinstance(samples[0], np.ndarray) and samples[0].ndim == 1
        return cls(
            np.asarray(samples) if are_vectors else samples,
            Study.unknown(len(samples)) if study is None else study,
        )

    def __len__(self) -> int:
        return len(self.samples)

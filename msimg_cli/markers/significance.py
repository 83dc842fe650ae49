"""Whether each ion depends on the class, or on the number to predict: an F-test over independent groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msimg_cli.datasets.study import Study

_PRIOR_GROUPS = 2  # the weight of the typical ion's variance in each ion's own
_MOST_SHUFFLES, _FEWEST_SHUFFLES, _SHUFFLED_TERMS = 200, 20, 2000
_WORTH_SHUFFLING = 0.25  # a q-value; those above it are not checked by shuffling


def means_by(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mean of the rows with each key. The keys run from 0 without a gap."""
    counts = np.bincount(keys)
    sums = np.add.reduceat(rows[np.argsort(keys, kind="stable")], counts.cumsum() - counts)
    return sums / counts[:, None].astype(rows.dtype)


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _indicators(keys: np.ndarray) -> np.ndarray:
    return np.eye(keys.max() + 1)[keys]


def _basis(columns: np.ndarray, beside: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal columns that span `columns`, less what the orthonormal columns `beside` span."""
    size = np.linalg.norm(columns)
    if beside is not None:
        columns = columns - beside @ (beside.T @ columns)
    directions, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, lengths > 1e-6 * size]


@dataclass(frozen=True)
class Design:
    """A linear model with a row for each independent unit: a group, or if paired, one class of a group."""

    units: np.ndarray  # the row of each sample
    tested: np.ndarray  # (units, terms): the classes, or the number
    allowed_for: np.ndarray  # (units, terms), orthonormal: the batches and, if paired, the groups
    blocks: np.ndarray  # units may swap their classes only within a block
    is_fair: bool = True  # false if the class cannot be told from the batch

    @classmethod
    def of(cls, study: Study) -> "Design":
        """Paired if at least half of the groups occur in several classes."""
        outcomes = _numbered(study.values if study.has_values else study.labels.astype(str))
        tested = study.values[:, None] - study.values.mean() if study.has_values else _indicators(outcomes)
        groups, batches = _numbered(study.groups), _numbered(study.batches.astype(str))
        pairs = _numbered(groups * len(study) + outcomes)
        group_of_pair = groups[np.unique(pairs, return_index=True)[1]]
        is_paired = np.mean(np.bincount(group_of_pair) > 1) >= 0.5
        units = pairs if is_paired else groups
        tested, others = means_by(units, tested), means_by(units, _indicators(batches))
        blocks = others.argmax(axis=1)
        if is_paired:
            blocks, others = group_of_pair, np.hstack([others, _indicators(group_of_pair)])
        allowed_for = _basis(others)
        if _basis(tested, allowed_for).shape[1]:
            return cls(units, tested, allowed_for, blocks)
        return cls(units, tested, _basis(np.ones((len(tested), 1))), blocks, is_fair=False)


class Tests:
    """One test for each column of `logs`, (samples, ions). Those that are not `usable` count, and fail."""

    def __init__(self, logs: np.ndarray, design: Design, usable: np.ndarray) -> None:
        self._design, self._usable = design, usable
        allowed_for, logs = design.allowed_for.astype(np.float32), means_by(design.units, logs)
        logs -= logs.mean(axis=0)
        self._residuals = logs - allowed_for @ (allowed_for.T @ logs)
        self._total = np.einsum("ij,ij->j", self._residuals, self._residuals)
        self._terms = max(_basis(design.tested, design.allowed_for).shape[1], 1)
        self._freedom = len(logs) - allowed_for.shape[1] - self._terms
        self._between = self._between_for(design.tested)
        within = np.maximum(self._total - self._between, 0)[usable]
        self._typical = float(np.median(within)) / max(self._freedom, 1) if len(within) else 0.0

    def _between_for(self, tested: np.ndarray) -> np.ndarray:
        parts = _basis(tested, self._design.allowed_for).astype(np.float32).T @ self._residuals
        return np.einsum("ij,ij->j", parts, parts)

    def _variance(self, between: np.ndarray) -> np.ndarray:
        """Raised towards the typical ion's, since of many ions some vary little by chance; never lowered."""
        within, freedom = np.maximum(self._total - between, 0), max(self._freedom, 1)
        moderated = (within + _PRIOR_GROUPS * self._typical) / (freedom + _PRIOR_GROUPS)
        return np.maximum(np.maximum(within / freedom, moderated), 1e-12)

    def _f_ratios(self, between: np.ndarray) -> np.ndarray:
        return between / self._terms / self._variance(between) * self._usable

    @cached_property
    def explained(self) -> np.ndarray:
        """The share of each ion's variance that the class explains, beyond chance (partial omega²)."""
        variance = self._variance(self._between)
        excess = np.maximum(self._between - self._terms * variance, 0)
        return excess / (self._between + (max(self._freedom, 1) + 1) * variance)

    @cached_property
    def p_values(self) -> np.ndarray:
        """NaN where there are too few groups for a test, or where class and batch cannot be told apart."""
        from scipy.special import fdtrc

        if self._freedom < 1 or not self._design.is_fair:
            return np.full(len(self._total), np.nan)
        return fdtrc(self._terms, self._freedom, self._f_ratios(self._between).astype(np.float64))

    @cached_property
    def q_values(self) -> np.ndarray:
        """Benjamini and Hochberg's, or the false discovery rate under shuffled classes if that is greater.

        The F distribution flatters ions that are absent from many samples, and shuffling does not.
        """
        ratios = self._f_ratios(self._between)
        order, ranks = np.argsort(-ratios, kind="stable"), np.arange(1, len(ratios) + 1)
        expected = self.p_values[order] * len(ratios)  # false discoveries among the ions so far
        checked = int(ranks[expected < _WORTH_SHUFFLING * ranks].max(initial=0))
        if checked:
            expected[:checked] = np.maximum(expected[:checked], self._by_shuffling(ratios[order[:checked]]))
        rates = np.minimum(np.minimum.accumulate((expected / ranks)[::-1])[::-1], 1)
        return rates[np.argsort(order)]

    def _by_shuffling(self, ratios: np.ndarray) -> np.ndarray:
        """How many ions reach each of the falling `ratios`, on average over shuffles of the classes."""
        random, blocks = np.random.default_rng(0), self._design.blocks
        n_shuffles = int(np.clip(_SHUFFLED_TERMS // self._terms, _FEWEST_SHUFFLES, _MOST_SHUFFLES))
        in_blocks, tested, counts = np.argsort(blocks, kind="stable"), self._design.tested.copy(), 0 * ratios
        for _ in range(n_shuffles):
            tested[in_blocks] = self._design.tested[np.lexsort((random.random(len(blocks)), blocks))]
            shuffled = self._f_ratios(self._between_for(tested)) * np.float32(1.0001)  # so that a tie counts
            reached = np.sort(shuffled[shuffled >= ratios[-1]])
            counts = counts + len(reached) - np.searchsorted(reached, ratios)
        return counts / n_shuffles

"""All that linear discriminant analysis needs to know of its samples.

Targets are *memberships*, (samples, classes) with rows that sum to 1. A number is coded as a membership of
two classes, one standard deviation below and above its mean, which turns the analysis into ridge regression.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from msimg_cli.system.algebra import class_means, floored, principal_axes

_STORED_AXES = 64


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", rows, rows)


@dataclass(frozen=True)
class Relevance:
    """How well each feature, on its own, tells the classes apart."""

    ratio: np.ndarray  # the root of the analysis of variance's F, near 1 for noise
    spread: np.ndarray  # the standard deviation within classes

    @classmethod
    def of(cls, counts: np.ndarray, means: np.ndarray, squares: np.ndarray) -> "Relevance":
        """`squares` are summed within classes. For the other two, see `Statistics`."""
        n_samples, counts = float(counts.sum()), counts.astype(np.float32)
        offsets = means - counts.sum(axis=0) / n_samples @ means
        between = np.einsum("ij,ij->j", offsets, counts @ offsets).clip(0) / (len(counts) - 1)
        spread = floored(np.sqrt(squares.clip(0) / max(1, n_samples - len(counts))), 0.15)
        # Classes of one sample each have no spread but rounding errors.
        spread = np.maximum(spread, 1e-3 * np.sqrt(between.mean()))
        return cls(np.sqrt(between) / spread, spread)

    def best(self, count: int) -> np.ndarray:
        """The columns of the `count` highest ratios, in rising order of column."""
        return np.sort(np.argpartition(-self.ratio, min(count, len(self.ratio)) - 1)[:count])


@dataclass(frozen=True)
class Statistics:
    """The scatter matrix within classes is `residuals.T @ residuals + diag(rest)`."""

    counts: np.ndarray  # `memberships.T @ memberships`: for classes, their sizes on a diagonal
    means: np.ndarray  # (classes, features)
    residuals: np.ndarray  # (any number, features)
    rest: np.ndarray  # (features,); zeros, unless `summary` has dropped some of the residuals
    _relevance: dict[int, Relevance] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, matrix: np.ndarray, memberships: np.ndarray) -> "Statistics":
        means = class_means(memberships, matrix)
        residuals = memberships.astype(np.float32) @ means
        np.subtract(matrix, residuals, out=residuals)
        return cls(memberships.T @ memberships, means, residuals, np.zeros_like(means[0]))

    @classmethod
    def of_blocks(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], guess: np.ndarray) -> "Statistics":
        """From blocks of samples with their memberships, in memory that does not grow with them.

        Sums are taken about a `guess` at the means, which keeps their precision in float32.
        """
        n_classes, width = guess.shape
        counts, sums, scatter = np.zeros((n_classes,) * 2), np.zeros(guess.shape), np.zeros((width, width))
        for matrix, memberships in blocks:
            counts += memberships.T @ memberships
            memberships = memberships.astype(np.float32)
            residuals = matrix - memberships @ guess
            sums += memberships.T @ residuals
            scatter += residuals.T @ residuals
        errors = np.linalg.solve(counts, sums)
        scatter -= sums.T @ errors
        scatter[np.diag_indices(width)] += 1e-6 * scatter.trace() + 1e-30  # more than rounding takes away
        parts = guess + errors, np.linalg.cholesky(scatter).T, np.zeros(width)
        return cls(counts, *(part.astype(np.float32) for part in parts))

    @cached_property
    def squares(self) -> np.ndarray:
        """The diagonal of the scatter matrix."""
        return _squares(self.residuals) + self.rest

    def with_variation(self, rows: np.ndarray) -> "Statistics":
        """With more residuals: directions in which samples can differ whatever their class.

        Features beyond the width of `rows`, such as a kernel's, do not vary in them.
        """
        rows = np.pad(rows, [(0, 0), (0, len(self.rest) - rows.shape[1])])
        return replace(self, residuals=np.vstack([self.residuals, rows])) if len(rows) else self

    def joined(self, other: "Statistics") -> "Statistics":
        """As if they had been taken from both sets of samples."""
        counts = self.counts + other.counts
        means = np.linalg.solve(counts, self.counts @ self.means + other.counts @ other.means)
        rows = [self.residuals, other.residuals]
        for part in (self, other):
            sizes, axes = np.linalg.eigh(part.counts)
            rows.append((axes * np.sqrt(sizes.clip(0))).T @ (part.means - means))
        residuals = np.vstack(rows).astype(np.float32)
        return Statistics(counts, means.astype(np.float32), residuals, self.rest + other.rest)

    def summary(self) -> "Statistics":
        """With only the leading axes of the residuals. No sample can be worked out from those."""
        spread, n_free = self.relevance().spread, round(self.counts.sum()) - len(self.counts)
        most = min(_STORED_AXES, n_free // 2)
        squares, axes = principal_axes(self.residuals / spread, most, exact=False)
        residuals = (axes * np.sqrt(squares)).T.astype(np.float32) * spread
        return replace(self, residuals=residuals, rest=(self.squares - _squares(residuals)).clip(0))

    def relevance(self, factors: int = 0) -> Relevance:
        """Judged without so many of the main sources of variation within classes.

        Batch, dilution and the like move many features together, and hide a weak marker among them.
        """
        if factors not in self._relevance:
            means, squares = self.means, self.squares
            if factors:
                spread, most = self.relevance().spread, min(self.counts.sum(), len(self.rest)) // 4
                sizes, axes = principal_axes(self.residuals / spread, min(factors, int(most)), exact=False)
                means = means - means / spread @ axes @ axes.T * spread
                squares = squares - axes**2 @ sizes.astype(np.float32) * spread**2
            self._relevance[factors] = Relevance.of(self.counts, means, squares)
        return self._relevance[factors]

"""The amounts of ions in many simulated studies at once, for pretraining.

Every array is (studies, rows, columns). Each study draws its own settings from wide ranges, so that the
learner meets easy and hard studies, with few markers or many.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

_TRENDS, _FACTORS, _BATCHES = 8, 24, 7


@dataclass(frozen=True)
class Chance:
    """Random arrays. With no sizes, a method gives one number for each study."""

    studies: int
    generator: torch.Generator

    def normal(self, rows: int = 1, columns: int = 1) -> Tensor:
        return torch.randn(
            self.studies, rows, columns, generator=self.generator, device=self.generator.device
        )

    def uniform(self, rows: int = 1, columns: int = 1) -> Tensor:
        return torch.rand(self.studies, rows, columns, generator=self.generator, device=self.generator.device)

    def between(self, low: float, high: float, rows: int = 1) -> Tensor:
        """Even on a log scale."""
        return low * (high / low) ** self.uniform(rows)

    def happens(self, probability: float | Tensor, rows: int = 1, columns: int = 1) -> Tensor:
        """1 or 0."""
        return (self.uniform(rows, columns) < probability).float()

    def factor(self, log_spread: float | Tensor, rows: int = 1, columns: int = 1) -> Tensor:
        """Log-normal about 1."""
        return (log_spread * self.normal(rows, columns)).exp()

    def curve(self, rows: int, columns: int) -> Tensor:
        """Each row varies slowly about 0."""
        slow, quick = (
            functional.interpolate(self.normal(rows, knots), columns, mode="linear", align_corners=True)
            for knots in (5, 24)
        )
        return slow + self.between(0.05, 0.7) * quick

    def count(self, size: int) -> Tensor:
        return torch.arange(size, device=self.generator.device)


def _class_patterns(chance: Chance, membership: Tensor) -> Tensor:
    """How strongly each sample shows each pattern. Classes are unrelated, in families, or ordered stages."""
    n_samples, n_classes = membership.shape[1:]
    stage = membership @ (chance.count(n_classes)[:, None] + 0.3 * chance.normal(n_classes))
    stage = stage + chance.between(0.03, 0.4) * chance.normal(n_samples)
    trends = torch.sin(
        stage / n_classes * chance.between(1, 6, _TRENDS).mT + 6.3 * chance.uniform(1, _TRENDS)
    )
    families = membership @ chance.happens(0.35, n_classes, _TRENDS) * chance.happens(0.5)
    ordered = chance.happens(0.35) > 0
    own = membership * torch.where(ordered, chance.between(0.1, 1), 1)
    patterns = torch.cat([own, 0.7 * torch.where(ordered, trends, families)], 2)
    severity = chance.factor(chance.between(0.03, 0.4), n_samples)
    return (patterns - patterns.mean(1, keepdim=True)) * severity


def _effects(chance: Chance, n_patterns: int, n_ions: int) -> Tensor:
    """Each pattern's change of each ion, in standard deviations. The more that change, the less each does."""
    share = chance.between(0.01, 0.8).clamp(min=2 / n_ions)
    variable = share ** chance.uniform()  # the share of ions that any pattern may change
    changes = chance.happens(variable, 1, n_ions) * chance.happens(share / variable, n_patterns, n_ions)
    sizes = chance.normal(n_patterns, n_ions) * chance.factor(0.6 * chance.uniform(), 1, n_ions)
    one_way = chance.happens(0.4) * chance.between(0.1, 1.5) * chance.normal()
    return changes * (sizes + one_way) * chance.between(1, 5) * (share * n_ions / 30) ** -0.25


def _biology(chance: Chance, membership: Tensor, subjects: Tensor, n_ions: int, scatter: Tensor) -> Tensor:
    """Log amounts about 0: the classes' effects, pathways that move many ions together, and the rest."""
    n_samples, n_classes = membership.shape[1:]
    patterns = _class_patterns(chance, membership)
    effects = patterns @ _effects(chance, patterns.shape[2], n_ions) * (n_classes / 2) ** 0.2

    loadings = chance.normal(_FACTORS, n_ions) + chance.normal(_FACTORS) * chance.uniform()
    loadings = loadings * chance.happens(chance.between(0.05, 1.5, _FACTORS), _FACTORS, n_ions)
    by_class = chance.happens(0.6) * chance.between(0.2, 1.5) * chance.normal(patterns.shape[2], _FACTORS)
    scores = chance.normal(n_samples, _FACTORS)[:, subjects] + patterns @ by_class
    strengths = chance.between(0.6, 4) * (chance.count(_FACTORS) + 1) ** -chance.between(0.3, 1.2)
    own = chance.normal(n_samples, n_ions) * chance.factor(0.5 * chance.uniform(), n_samples, n_ions)
    variability = membership @ chance.factor(0.3 * chance.uniform(), n_classes)
    variation = variability * (scatter * own[:, subjects] + scores * strengths @ loadings)

    # Some peaks come and go with the class, as between strains, though not in every sample.
    switches = chance.happens(chance.between(0.003, 0.1), n_classes, n_ions) * chance.normal(
        n_classes, n_ions
    )
    switched = membership @ switches * chance.happens(0.7 + 0.4 * chance.uniform(), n_samples, n_ions)
    spread = chance.between(0.05, 0.6) * chance.factor(0.4, 1, n_ions)
    return spread * (effects + variation) + 2.5 * chance.happens(0.25) * switched


def abundances(chance: Chance, membership: Tensor, subjects: Tensor, n_ions: int) -> tuple[Tensor, Tensor]:
    """Amounts as (studies, samples, ions), and how poor each measurement is, about 1.

    `membership` is one-hot (studies, samples, classes). Replicates share a number in `subjects`.
    """
    n_samples = len(subjects)
    scatter = chance.between(0.3, 1.1)  # scales the variation that an ion shares with no other
    # Adducts and fragments follow their compound.
    parents = (chance.uniform(1, n_ions) * n_ions * chance.between(0.1, 1)).long()
    parents = torch.where(chance.happens(chance.uniform(), 1, n_ions) > 0, parents, chance.count(n_ions))
    biology = _biology(chance, membership, subjects, n_ions, scatter).gather(
        2, parents.expand(-1, n_samples, -1)
    )

    batch = (chance.uniform(n_samples) * chance.between(2, _BATCHES - 0.1)).long() == chance.count(_BATCHES)
    offsets = chance.normal(_BATCHES, n_ions) * chance.factor(0.5, 1, n_ions)
    batches = chance.happens(0.4) * chance.between(0.05, 0.6) * batch.float() @ offsets

    levels = chance.between(0.6, 2.2) * chance.normal(1, n_ions)
    poorness = chance.factor(0.3, n_samples) * (1 + 2 * chance.happens(0.08 * chance.uniform(), n_samples))
    imprecision = scatter * chance.between(0.02, 0.3) * poorness * (-0.25 * chance.uniform() * levels).exp()
    response = chance.factor(chance.between(0.01, 0.2), n_samples)  # strong ions suppress weak ones
    logs = response * levels + biology + batches + imprecision * chance.normal(n_samples, n_ions)
    return (8 * torch.tanh(logs / 8)).exp(), poorness

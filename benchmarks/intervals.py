"""How often each 95 % interval holds the truth, in simulated studies. Exit 1 if any falls below 93 %.

python benchmarks/intervals.py [STUDIES]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from msimg_cli.datasets.layout import Entry
from msimg_cli.datasets.samples import Sample
from msimg_cli.evaluation.metrics import CLASS_SCORES, measure
from msimg_cli.evaluation.result import Scored
from msimg_cli.system.algebra import softmax

LEAST_COVERAGE = 0.93
_FEATURES, _FOLDS = 20, 5
_POPULATION = {False: 100_000, True: 1500}  # samples of each class, for a fixed model and for fitted ones
_ENTRY = Entry(Sample(""), "", 0, "")
Key = tuple[str, str]  # a figure, and the class that it is about


@dataclass(frozen=True)
class Design:
    n_classes: int  # 0 for a number
    is_even: bool  # else the first class has 95 of 100 groups
    has_replicates: bool  # one to six for each group, which share most of their noise
    n_groups: int
    signal: float  # how far each class's marker stands out, in standard deviations
    is_cross_validated: bool  # nearest class means in five folds; else a fixed model, as in `evaluate`

    def targets(self) -> np.ndarray:
        """Of the groups. Every class has one, and two if it is to be cross-validated."""
        if self.is_even:
            return np.arange(self.n_groups) % self.n_classes
        each = max(1 + self.is_cross_validated, round(0.05 * self.n_groups / (self.n_classes - 1)))
        rare = np.repeat(np.arange(1, self.n_classes), each)
        return np.append(np.zeros(self.n_groups - len(rare), int), rare)

    def features(self, rng: np.random.Generator, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        features = 0.85 * rng.normal(size=(groups.max() + 1, _FEATURES))[groups]
        features += 0.53 * rng.normal(size=features.shape)
        features[:, : self.n_classes or 1] += self.signal * (
            np.eye(self.n_classes)[targets] if self.n_classes else targets[:, None]
        )
        return features

    def predict(self, means: np.ndarray, features: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return features[:, :1] * self.signal / (1 + self.signal**2)
        return softmax(features @ means.T - np.square(means).sum(axis=1) / 2)

    def study(self, rng: np.random.Generator) -> tuple[Scored, list[np.ndarray]]:
        """Its held-out predictions, and the class means of each model that made them."""
        groups = np.arange(self.n_groups).repeat(
            rng.integers(1, 7, self.n_groups) if self.has_replicates else 1
        )
        targets = (self.targets() if self.n_classes else rng.normal(size=self.n_groups))[groups]
        features, folds = self.features(rng, targets, groups), np.zeros(len(groups), int)
        models = [np.eye(self.n_classes, _FEATURES)]
        if self.is_cross_validated:
            folds = np.argsort(np.argsort(self.targets(), kind="stable"))[groups] % _FOLDS
            models = [
                np.stack(
                    [features[(folds != fold) & (targets == t)].mean(axis=0) for t in range(self.n_classes)]
                )
                for fold in range(_FOLDS)
            ]
        outputs = np.stack([self.predict(means, features) for means in models])[folds, np.arange(len(folds))]
        classes = [str(target) for target in range(self.n_classes)]
        return Scored(classes, [_ENTRY] * len(groups), targets, groups, folds, outputs), models

    def truth(
        self, study: Scored, models: list[np.ndarray], population: list[np.ndarray]
    ) -> dict[Key, float]:
        """The figures of the study's models on the `population`, an array of features for each class."""
        if not self.n_classes:
            noise = 0.85**2 + 0.53**2
            rmse = np.sqrt(1 + noise * self.signal**2) / (1 + self.signal**2)
            return {("rmse", ""): rmse, ("mae", ""): rmse * np.sqrt(2 / np.pi), ("r2", ""): 1 - rmse**2}
        outputs = []
        for target, features in enumerate(population):
            folds = np.unique(study.folds[study.targets == target])  # the models that answered for this class
            parts = zip(folds, np.array_split(features, len(folds)), strict=True)
            outputs.append(np.concatenate([self.predict(models[fold], part) for fold, part in parts]))
        shares = np.bincount(self.targets()) / self.n_groups
        calls = np.array(
            [np.bincount(own.argmax(axis=1), minlength=len(shares)) / len(own) for own in outputs]
        )
        hits, called = shares * np.diag(calls), shares @ calls
        rates = {
            "sensitivity": hits / shares,
            "specificity": 1 - (called - hits) / (1 - shares),
            "precision": hits / np.maximum(called, 1e-12),
            "f1": 2 * hits / (shares + called),
        }
        areas = []
        for target in range(self.n_classes):
            ranked = np.sort([own[:, target] for own in outputs])
            wins = np.array([np.searchsorted(other, ranked[target]).mean() / len(other) for other in ranked])
            areas.append(np.average(np.delete(wins, target), weights=np.delete(shares, target)))
        overall = hits.sum(), rates["sensitivity"].mean(), rates["f1"].mean(), np.mean(areas)
        truth = {(name, ""): value for name, value in zip(CLASS_SCORES, overall, strict=True)}
        return truth | {(name, str(t)): own[t] for name, own in rates.items() for t in range(self.n_classes)}


def designs() -> Iterator[Design]:
    both = (False, True)
    for values in product((2, 5), both, both, (10, 30, 200), (0.0, 1.5, 3.5), both):
        yield Design(*values)
    for has_replicates, n_groups, signal in product(both, (10, 30, 200), (0.5, 2.0)):
        yield Design(0, True, has_replicates, n_groups, signal, False)


def coverage(design: Design, n_studies: int) -> dict[str, tuple[float, float]]:
    """For each figure, how often its interval holds the truth (over all classes), and its mean width."""
    rng, size = np.random.default_rng(0), _POPULATION[design.is_cross_validated]
    population = [design.features(rng, np.full(size, t), np.arange(size)) for t in range(design.n_classes)]
    truth, found = None, defaultdict(list)
    for _ in range(n_studies):
        study, models = design.study(rng)
        if truth is None or design.is_cross_validated:
            truth = design.truth(study, models, population)
        metrics = measure(study)
        for part, own in {"": metrics, **metrics.get("per_class", {})}.items():
            for name, (low, high) in own["intervals"].items():
                found[name].append((low <= truth[name, part] <= high, high - low))
    return {name: tuple(np.mean(results, axis=0)) for name, results in found.items()}


def main(n_studies: int = 500) -> int:
    results = defaultdict(list)
    for design in designs():
        for name, (share, width) in coverage(design, n_studies).items():
            results[name].append((share, width, design))
            if share < LEAST_COVERAGE:
                print(f"{name} is held in {share:.1%} of {design}", flush=True)
    print("| Figure | Lowest coverage | Median coverage | Median width |\n|---|---|---|---|")
    for name, own in results.items():
        shares, widths, _ = zip(*own, strict=True)
        print(f"| {name} | {min(shares):.1%} | {np.median(shares):.1%} | {np.median(widths):.2f} |")
    return int(any(share < LEAST_COVERAGE for own in results.values() for share, _, _ in own))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

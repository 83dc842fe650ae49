"""Scores, with 95 % intervals from a bootstrap over groups."""

import numpy as np

from msimg_cli.evaluation.result import Evaluation, Scored
from msimg_cli.system.json_files import Json

HEADLINE = ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc")
_RESAMPLES, _FEWEST_RESAMPLES = 2000, 200
_BOOTSTRAP_CELLS, _CHUNK_CELLS = 20_000_000, 500_000
_CALIBRATION_BINS = 10


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _mean_of_defined(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1)


class _Scorer:
    """The headline scores under many weightings of the samples at once."""

    def __init__(self, scored: Scored) -> None:
        classes = np.arange(len(scored.classes))
        self.is_true = scored.targets[:, None] == classes
        self.is_called = scored.probabilities.argmax(axis=1)[:, None] == classes
        self.rankings = []
        for target in classes[1:] if len(classes) == 2 else classes:
            order = np.argsort(scored.probabilities[:, target], kind="stable")
            ranked, own = scored.probabilities[order, target], np.flatnonzero(self.is_true[:, target])
            below, through = (
                np.searchsorted(ranked, scored.probabilities[own, target], side) for side in ("left", "right")
            )
            self.rankings.append((order, ~self.is_true[order, target], own, below, through))

    def _areas(self, weights: np.ndarray) -> np.ndarray:
        """For each class, how often one of its samples outranks another class's. A tie counts half."""
        areas, running = [], np.zeros((len(weights), weights.shape[1] + 1))
        for order, is_other, own, below, through in self.rankings:
            np.cumsum(weights[:, order] * is_other, axis=1, out=running[:, 1:])
            wins = (weights[:, own] * (running[:, below] + running[:, through])).sum(axis=1) / 2
            areas.append(wins / (weights[:, own].sum(axis=1) * running[:, -1]))
        return np.stack(areas, axis=1)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """(weightings, len(HEADLINE)); NaN where a score is undefined."""
        true, called = weights @ self.is_true, weights @ self.is_called
        hits = weights @ (self.is_true & self.is_called)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_class = hits / true, 2 * hits / (true + called), self._areas(weights)
            return np.stack([hits.sum(axis=1) / true.sum(axis=1), *map(_mean_of_defined, by_class)], axis=1)


def headline(scored: Scored) -> dict[str, float]:
    return dict(zip(HEADLINE, _Scorer(scored)(np.ones((1, len(scored.targets))))[0].tolist(), strict=True))


def _intervals(scored: Scored, seed: int) -> Json:
    names, members = np.unique(scored.groups, return_inverse=True)
    scorer, rng, n_groups = _Scorer(scored), np.random.default_rng(seed), len(names)
    count = int(np.clip(_BOOTSTRAP_CELLS // scored.probabilities.size, _FEWEST_RESAMPLES, _RESAMPLES))
    step = int(np.clip(_CHUNK_CELLS // len(members), 1, count))
    resamples = []
    for _ in range(0, count, step):
        drawn = [
            np.bincount(draw, minlength=n_groups) for draw in rng.integers(n_groups, size=(step, n_groups))
        ]
        resamples.append(scorer(np.array(drawn, np.float64)[:, members]))
    # A bootstrap of flawless answers is flawless, but n groups all right prove only this much.
    best_low = 0.025 ** (1 / n_groups)
    intervals: Json = {}
    for name, values in zip(HEADLINE, np.concatenate(resamples).T, strict=True):
        defined = values[np.isfinite(values)]
        if len(defined):
            low, high = np.quantile(defined, [0.025, 0.975]).tolist()
            intervals[name] = [min(low, best_low), max(high, 1 - best_low)]
    return intervals


def _calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, is_right - confidence)).sum() / len(confidence))


def measure(scored: Scored, seed: int = 0) -> Json:
    """Averages over classes take those that were scored. An undefined figure is None."""
    n_classes, called = len(scored.classes), scored.probabilities.argmax(axis=1)
    confusion = np.bincount(scored.targets * n_classes + called, minlength=n_classes**2).reshape(
        n_classes, -1
    )
    true, calls, hits, total = confusion.sum(axis=1), confusion.sum(axis=0), np.diag(confusion), len(called)
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = {
            "sensitivity": hits / true,
            "specificity": (total - true - calls + hits) / (total - true),
            "precision": hits / calls,
            "f1": 2 * hits / (true + calls),
        }
    per_class = {
        name: {
            "n": int(true[target]),
            "n_groups": len(np.unique(scored.groups[scored.targets == target])),
            **{rate: _number(values[target]) for rate, values in rates.items()},
        }
        for target, name in enumerate(scored.classes)
    }
    given_to_truth = scored.probabilities[np.arange(total), scored.targets]
    return {
        **{name: _number(value) for name, value in headline(scored).items()},
        "intervals": _intervals(scored, seed),
        "chance": 1 / int(np.count_nonzero(true)),
        "n_samples": len({entry.sample.id for entry in scored.entries}),
        "n_groups": len(np.unique(scored.groups)),
        "classes": list(scored.classes),
        "per_class": per_class,
        "confusion_matrix": confusion.tolist(),
        "log_loss": float(-np.log(np.maximum(given_to_truth, 1e-15)).mean()),
        "calibration_error": _calibration_error(scored.probabilities.max(axis=1), called == scored.targets),
    }


def _over_fold_models(evaluation: Evaluation) -> Json:
    """The papers' figures: the mean over the fold models, its Student's interval, and their spread."""
    from scipy.special import stdtrit

    scores = [headline(scored) for scored in evaluation.fold_scores]
    summary: Json = {"n": len(scores)}
    for name in HEADLINE:
        values = np.array([score[name] for score in scores])
        if np.isfinite(values).all():
            mean, spread = float(values.mean()), float(values.std(ddof=1))
            half = float(stdtrit(len(values) - 1, 0.975)) * spread / len(values) ** 0.5
            summary[name] = {
                "mean": mean,
                "sd": spread,
                "interval": [max(0, mean - half), min(1, mean + half)],
            }
    return summary


def metrics_of(evaluation: Evaluation) -> Json:
    """The content of metrics.json, with no findings yet."""
    metrics = {"protocol": evaluation.protocol, **measure(evaluation.scored), "findings": []}
    if len(evaluation.fold_scores) > 1:
        metrics["fold_models"] = _over_fold_models(evaluation)
    return metrics | {"details": list(evaluation.details)}

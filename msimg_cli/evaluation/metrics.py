"""The figures of metrics.json."""

import numpy as np
from scipy.special import stdtrit

from msimg_cli.evaluation.intervals import Estimate, Intervals
from msimg_cli.evaluation.result import Evaluation, Plan, Scored
from msimg_cli.system.json_files import Json

CLASS_SCORES = ("accuracy", "balanced_accuracy", "macro_f1", "roc_auc")
VALUE_SCORES = ("r2", "rmse", "mae", "coverage")
_CALIBRATION_BINS = 10


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _figures(estimates: dict[str, Estimate], intervals: Intervals) -> Json:
    bounds = {name: intervals.of_score(estimate) for name, estimate in estimates.items()}
    return {
        **{name: _number(estimate.value) for name, estimate in estimates.items()},
        "intervals": {name: interval for name, interval in bounds.items() if interval},
    }


def _f1(is_true: np.ndarray, is_called: np.ndarray) -> Estimate:
    counts, hits = is_true.astype(float) + is_called, 2.0 * (is_true & is_called)
    total = counts.sum() or np.nan
    value = hits.sum() / total
    return Estimate(value, (hits - value * counts) / total, 2 * (counts > 0) / total)


def _area(is_true: np.ndarray, probabilities: np.ndarray) -> Estimate:
    """How often a sample of the class outranks another, a tie counting half; with DeLong's deviations."""
    outranked = np.zeros(len(is_true))
    for side in (is_true, ~is_true):
        others = np.sort(probabilities[~side])
        places = sum(np.searchsorted(others, probabilities[side], end) for end in ("left", "right"))
        outranked[side] = places / (2 * len(others) or np.nan)
    own, rest = Estimate.share(outranked, is_true), Estimate.share(1 - outranked, ~is_true)
    return Estimate(own.value, own.deviations + rest.deviations, own.weights + rest.weights)


def _calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, is_right - confidence)).sum() / len(confidence))


def _of_classes(scored: Scored, intervals: Intervals) -> Json:
    targets, calls, n_classes = scored.targets, scored.calls, len(scored.classes)
    n_scored, everyone = len(np.unique(targets)), np.ones(len(targets), bool)
    undefined = Estimate.share(everyone, ~everyone)
    parts: dict[str, list[Estimate]] = {"balanced_accuracy": [], "macro_f1": [], "roc_auc": []}
    per_class = {}
    for target, name in enumerate(scored.classes):
        is_true, is_called = targets == target, calls == target
        rates = {
            "sensitivity": Estimate.share(is_called, is_true),
            "specificity": Estimate.share(~is_called, ~is_true),
            # With a single class, no call of it can be false.
            "precision": Estimate.share(is_true, is_called) if n_scored > 1 else undefined,
            "f1": _f1(is_true, is_called) if n_scored > 1 else undefined,
        }
        counts = {"n": int(is_true.sum()), "n_groups": len(np.unique(scored.groups[is_true]))}
        per_class[name] = counts | _figures(rates, intervals)
        parts["balanced_accuracy"].append(rates["sensitivity"] if n_scored > 1 else undefined)
        parts["macro_f1"].append(rates["f1"])
        parts["roc_auc"].append(_area(is_true, scored.probabilities[:, target]))
    scores = {"accuracy": Estimate.share(calls == targets, everyone)}
    scores |= {name: Estimate.mean(own) for name, own in parts.items()}
    confusion = np.bincount(targets * n_classes + calls, minlength=n_classes**2).reshape(n_classes, -1)
    given_to_truth = scored.probabilities[np.arange(len(targets)), targets]
    is_likeliest = scored.probabilities.argmax(axis=1) == targets
    return _figures(scores, intervals) | {
        "chance": 1 / n_scored if n_scored > 1 else None,
        "per_class": per_class,
        "confusion_matrix": confusion.tolist(),
        "log_loss": float(-np.log(np.maximum(given_to_truth, 1e-15)).mean()),
        "calibration_error": _calibration_error(scored.probabilities.max(axis=1), is_likeliest),
    }


def _of_values(scored: Scored, intervals: Intervals) -> Json:
    truth = scored.targets
    errors, spread = np.abs(scored.probabilities[:, 0] - truth), np.square(truth - truth.mean())
    squared, unexplained = intervals.of_loss(errors**2), intervals.of_loss(errors**2, spread)
    bounds = np.full((len(truth), 2), np.nan) if scored.bounds is None else scored.bounds
    inside = (bounds[:, 0] <= truth) & (truth <= bounds[:, 1])
    coverage = Estimate.share(inside, np.isfinite(bounds[:, 0]))
    ranges = {
        "r2": unexplained and [1 - unexplained[1], 1 - unexplained[0]],
        "rmse": squared and np.sqrt(squared).tolist(),
        "mae": intervals.of_loss(errors),
        "coverage": intervals.of_score(coverage),
    }
    return {
        "r2": float(1 - np.sum(errors**2) / spread.sum()) if np.ptp(truth) else None,
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(errors.mean()),
        "coverage": _number(coverage.value),
        "intervals": {name: interval for name, interval in ranges.items() if interval},
        "chance": 0.0,
    }


def measure(scored: Scored) -> Json:
    """Averages over classes take those that were scored. An undefined figure is None."""
    return (_of_classes if scored.classes else _of_values)(scored, Intervals(scored)) | {
        "n_samples": len({entry.sample.id for entry in scored.entries}),
        "n_groups": len(np.unique(scored.groups)),
        "n_batches": len({entry.sample.batch for entry in scored.entries} - {""}),
        "classes": list(scored.classes),
    }


def _predictive_values(sensitivity: float, specificity: float, prevalence: float) -> Json:
    found, missed = prevalence * sensitivity, prevalence * (1 - sensitivity)
    cleared, alarmed = (1 - prevalence) * specificity, (1 - prevalence) * (1 - specificity)
    return {
        "ppv": found / (found + alarmed) if found + alarmed else None,
        "npv": cleared / (cleared + missed) if cleared + missed else None,
    }


def _decision(rates: Json, positive: str, probability: float | None, plan: Plan) -> Json:
    """What the calls of the positive class achieve. `rates` are that class's."""
    names = ("sensitivity", "specificity")
    intervals = {name: rates["intervals"][name] for name in names if name in rates["intervals"]}
    decision = {"positive": positive, "probability": probability, **{name: rates[name] for name in names}}
    decision["asked"] = {name: getattr(plan, name) for name in names if getattr(plan, name)}
    if plan.prevalence and len(intervals) == 2:
        ends = zip(intervals["sensitivity"], intervals["specificity"], strict=True)
        low, high = (_predictive_values(found, cleared, plan.prevalence) for found, cleared in ends)
        decision |= {"prevalence": plan.prevalence}
        decision |= _predictive_values(rates["sensitivity"], rates["specificity"], plan.prevalence)
        intervals |= {name: [low[name] or 0.0, high[name]] for name in low}
    return decision | {"intervals": intervals}


def _over_fold_models(evaluation: Evaluation) -> Json:
    """The papers' figures: the mean over the fold models, its Student's interval, and their spread."""
    scores = [measure(scored) for scored in evaluation.fold_scores]
    summary: Json = {"n": len(scores)}
    for name in CLASS_SCORES if evaluation.scored.classes else VALUE_SCORES[:3]:
        values = np.array([score[name] for score in scores], float)
        if np.isfinite(values).all():
            mean, spread = float(values.mean()), float(values.std(ddof=1))
            half = float(stdtrit(len(values) - 1, 0.975)) * spread / len(values) ** 0.5
            interval = np.clip(
                [mean - half, mean + half], *((0, 1) if name in CLASS_SCORES else (-np.inf, np.inf))
            )
            summary[name] = {"mean": mean, "sd": spread, "interval": interval.tolist()}
    return summary


def metrics_of(evaluation: Evaluation, plan: Plan | None = None) -> Json:
    """The content of metrics.json, with no findings yet."""
    plan = plan or Plan()
    threshold = evaluation.calibration.threshold or evaluation.scored.threshold or {}
    positive = threshold.get("positive", plan.positive)

    def with_decision(scored: Scored) -> Json:
        figures = measure(scored)
        if positive:
            rates = figures["per_class"][positive]
            figures["threshold"] = _decision(rates, positive, threshold.get("probability"), plan)
        return figures

    def of_samples_and_groups(scored: Scored) -> Json:
        figures = with_decision(scored)
        if figures["n_groups"] < figures["n_samples"] or scored.entries[0].sample.group:
            figures["by_group"] = with_decision(scored.by_group())
        return figures

    metrics = {"protocol": evaluation.protocol, **of_samples_and_groups(evaluation.scored), "findings": []}
    if left_out := evaluation.batches_left_out:
        has_own_folds = left_out is not evaluation.scored
        metrics["batches_left_out"] = of_samples_and_groups(left_out) | {"has_own_folds": has_own_folds}
    if len(evaluation.fold_scores) > 1:
        metrics["fold_models"] = _over_fold_models(evaluation)
    return metrics | {"details": list(evaluation.details)}

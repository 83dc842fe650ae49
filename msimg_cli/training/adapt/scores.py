"""How the adapted model scores on the new samples, and how sure its answers may therefore be."""

from collections.abc import Sequence

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Scored, main_score
from msimg_cli.evaluation.splits import Split
from msimg_cli.models.calibration import fit_margin, fit_temperature, ok_threshold, soften
from msimg_cli.models.model import Model
from msimg_cli.prediction.cohort import Cohort
from msimg_cli.prediction.scoring import answers_for, scored_answers
from msimg_cli.system.json_files import Json
from msimg_cli.training.adapt.members import Adapter

_FOLDS = 5
_OLD_CALIBRATION_COUNTS = 30  # as so many new independent samples


def deal_folds(dataset: Dataset, old_classes: Sequence[str]) -> list[Split]:
    """Groups dealt to the folds in the order of their targets. The base install has no scikit-learn."""
    study = dataset.study
    groups = list(dict.fromkeys(study.groups[np.argsort(study.strata, kind="stable")].tolist()))
    place = {group: number % _FOLDS for number, group in enumerate(groups)}
    fold_of = np.array([place[group] for group in study.groups.tolist()])
    splits = [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)
    ]
    new_classes = set(study.labels) - {"", *old_classes}
    return splits if all(len(rest) and new_classes <= set(study.labels[rest]) for rest, _ in splits) else []


def held_out_answers(
    model: Model, adapter: Adapter, new: Dataset, classes: list[str], splits: list[Split]
) -> Scored:
    """Each held-out sample's answer from the model adapted to the other folds, under the old calibration."""
    outputs, folds = np.zeros((len(new), len(classes) or 1)), np.zeros(len(new), np.int64)
    for number, (rest, held) in enumerate(splits, 1):
        outputs[held], folds[held] = adapter.fit(new.subset(rest)).probabilities(new.subset(held)), number
    new, outputs, folds = new.subset(np.flatnonzero(folds)), outputs[folds > 0], folds[folds > 0]
    if classes:
        calibrated, threshold = soften(outputs, model.config["temperature"]), model.config.get("threshold")
        return Scored(classes, new.entries, new.targets(classes), new.groups, folds, calibrated, threshold)
    bounds = outputs + np.array([-model.config["target"]["below"], model.config["target"]["above"]])
    return Scored(classes, new.entries, new.study.values, new.groups, folds, outputs, None, bounds)


def confidence_keys(config: Json, scored: Scored | None, metrics: Json, trust: float) -> Json:
    """The keys of config.json that say how sure the answers are. A few samples change them a little.

    `trust`, from 0 to 1, is how far the old calibration holds for the new samples.
    """
    n_groups = metrics.get("n_groups", 0)
    weight, changed = n_groups / (n_groups + trust * _OLD_CALIBRATION_COUNTS), {}
    if scored and not scored.classes:
        margin = fit_margin(scored.probabilities[:, 0] - scored.targets, scored.groups)
        sides = {side: config["target"][side] for side in ("below", "above")}
        changed["target"] = config["target"] | {
            key: old + weight * (margin - old) for key, old in sides.items()
        }
    elif scored and "threshold" not in config:  # which was set on probabilities at the old temperature
        factor = fit_temperature(scored.probabilities, scored.targets, scored.groups)
        # Luck with a few samples must not raise the confidence, nor may what raised it for the old batch.
        old = config["temperature"]
        changed["temperature"] = max(old, old**trust) * max(1, factor) ** weight
    if (old_score := config.get("held_out", {}).get("balanced_accuracy")) is not None:
        expected = trust * old_score + (1 - trust) * config["held_out"]["chance"]
        if (seen := metrics.get("balanced_accuracy")) is not None:  # samples of one class give none
            expected += weight * (seen - expected)
        changed["ok_from"] = ok_threshold(expected)
    return changed


def score_keys(config: Json, metrics: Json) -> Json:
    """So few samples seldom prove a model useful. It is at chance only if it was, or has clearly fallen."""
    score, findings = main_score(metrics), config.get("findings", [])
    if metrics.get(score) is None or score not in metrics["intervals"]:
        return {}
    low, high = metrics["intervals"][score]
    was_or_fell = "chance" in findings or high < config.get("held_out", {}).get(score, -np.inf)
    findings = [kind for kind in findings if kind != "chance"]
    return {
        "findings": [*findings, "chance"] if was_or_fell and low <= metrics["chance"] else findings,
        "held_out": {score: metrics[score], "chance": metrics["chance"], "batches_left_out": False},
    }


def score_before(
    model: Model, cohort: Cohort, usable: np.ndarray, is_fresh: np.ndarray
) -> tuple[Json, float]:
    """How the old model scores on the samples of its classes, and how far its calibration holds for them."""
    known = usable & np.isin(cohort.dataset.study.labels, model.classes or [""])
    if not known.any():
        return {}, 1.0
    dataset, answers = answers_for(cohort, known, model)
    fresh = np.flatnonzero(np.isin(dataset.ids, np.array(cohort.dataset.ids)[is_fresh])).tolist()
    scores = (
        measure(scored_answers(dataset.subset(fresh), [answers[at] for at in fresh], model)) if fresh else {}
    )
    remoteness = float(np.median([one.evidence.remoteness for one in answers if one.evidence]))
    return {key: scores[key] for key in ("accuracy", "rmse") if key in scores}, max(1, remoteness) ** -2

"""`msimg evaluate`: scoring a finished model on a new labelled cohort."""

import os
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, Source, samples_of
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.evaluation.findings import find
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Scored
from msimg_cli.evaluation.settling import Settled
from msimg_cli.evaluation.subjects import of_training_subjects
from msimg_cli.models.model import METRICS, PREDICTIONS, REPORT, Model
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.cohort import Cohort, opened_cohort
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.console import error, note, progress, some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import FolderKind, output_folder

SCORES_FOLDER = FolderKind(
    "folder of scores", METRICS, b'"protocol": "external"', frozenset({METRICS, PREDICTIONS, REPORT})
)
_MANY_OUTLIERS = 0.2  # samples like the training data give at most 0.05
_REASONS = {
    "trained_on": "the model was trained on them, or on their group",
    "training_subjects": "training had subjects of the same names (--new-subjects if those were others)",
    "unlabelled": "they have no label",
    "unknown_label": "the model does not know their label",
    "failed": "they could not be used",
}


def _check_labels(sources: Sequence[Source], classes: Sequence[str]) -> None:
    """Name the labels that the model does not know, before the long work. Refuse if it knows none."""
    samples = [one for source in sources if not isinstance(source, BadInput) for one in samples_of(source)]
    labels = {one.label for one in with_facts(samples) if one.role == "sample" or one.label in classes}
    if labels == {""}:
        raise MsimgError(
            "no sample has a label; give a sheet with a `label` column, or a folder for each class"
        )
    if unknown := sorted(labels - {"", *classes}):
        message = (
            f"cannot score samples labelled {some(map(repr, unknown))}: the model's classes are "
            f"{some(map(repr, classes), 20)}; use --relabel or --exclude"
        )
        if not labels & set(classes):
            raise MsimgError(message)
        error(message)


def seen_in_training(cohort: Settled, model: Model, new_subjects: bool) -> dict[str, np.ndarray]:
    """For each of two reasons, the samples whose score would flatter the model. Groups count whole."""
    groups = cohort.groups
    recurs = np.zeros(len(cohort), bool) if new_subjects else of_training_subjects(model.folder, cohort)
    return {
        "trained_on": np.isin(groups, groups[np.isin(cohort.digests, model.trained_on)]),
        "training_subjects": np.isin(groups, groups[recurs]),
    }


def _scorable(cohort: Settled, model: Model, new_subjects: bool) -> tuple[np.ndarray, Json]:
    """Which samples can be scored, and the ids of the others by reason."""
    labels = cohort.study.labels
    reasons = seen_in_training(cohort, model, new_subjects) | {
        "unlabelled": (labels == "") & bool(model.classes),
        "unknown_label": ~np.isin(labels, ["", *model.classes]),
    }
    kept, ids = np.ones(len(cohort), bool), {}
    for reason, mask in reasons.items():
        ids[reason], kept = [cohort.ids[index] for index in np.flatnonzero(kept & mask)], kept & ~mask
    if not kept.any():
        causes = (f"{_REASONS[reason]}: {some(names)}" for reason, names in ids.items() if names)
        raise MsimgError(f"no sample is left to score, as {'; '.join(causes)}")
    return kept, ids


def answers_for(cohort: Cohort, kept: np.ndarray, model: Model) -> tuple[Settled, list[Prediction]]:
    """The `kept` samples that the model can answer, and its answers. The others join `cohort.failed`.

    A batch is predicted whole, with its QCs, as `predict` would be given it.
    """
    batches = cohort.dataset.study.batches
    shown = np.flatnonzero(kept | np.isin(batches, list(set(batches[kept]) - {""})))
    answers = Answerer(model).of_dataset(cohort.dataset.subset(shown), cohort.found)
    answered = {}
    for index, prediction in zip(shown.tolist(), progress(answers, len(shown), "predicting"), strict=False):
        if kept[index] and prediction.status == "error":
            error(prediction.message)
            cohort.failed[prediction.sample] = prediction.message
        elif kept[index]:
            answered[index] = prediction
    if not answered:
        raise MsimgError("no sample is left to score")
    return cohort.dataset.subset(list(answered)), list(answered.values())


def scored_answers(dataset: Dataset, predictions: Sequence[Prediction], model: Model) -> Scored:
    classes, folds = model.classes, np.ones(len(dataset), np.int64)
    outputs = np.array([one.outputs for one in predictions])
    targets = dataset.targets(classes) if classes else dataset.study.values
    bounds = None if classes else np.array([(one.lower, one.upper) for one in predictions])
    threshold = model.config.get("threshold")
    return Scored(classes, dataset.entries, targets, dataset.groups, folds, outputs, threshold, bounds)


def _findings(metrics: Json) -> list[Json]:
    """What a reader must know of this cohort before believing the score."""
    findings: list[Json] = [
        {"kind": "not-scored", "message": f"{len(ids)} not scored, as {_REASONS[reason]}: {some(ids)}."}
        for reason, ids in metrics["not_scored"].items()
        if ids
    ]
    outliers, n_samples = metrics["statuses"].get("outlier", 0), metrics["n_samples"]
    if outliers > max(1, _MANY_OUTLIERS * n_samples):
        message = (
            f"{outliers} of the {n_samples} samples are unlike the training data, and `predict` would "
            "mark them as outliers. They are scored like the others."
        )
        findings.append({"kind": "outliers", "message": message})
    per_class = metrics.get("per_class", {})
    if absent := [name for name, scores in per_class.items() if not scores["n"]]:
        message = f"No sample of {some(absent)} was scored, so the score says nothing about that."
        if len(absent) == len(per_class) - 1:
            message += (
                " With a single class there is only its sensitivity. Specificity, precision, ROC area and "
                "balanced accuracy are undefined, as each needs samples of another class."
            )
        findings.append({"kind": "small-class", "message": message, "classes": absent})
    return findings


def score_cohort(
    model: Model, sources: Sequence[Source], output: Path, force: bool, command: str, new_subjects: bool
) -> Json:
    """Write the metrics, predictions and report into `output`, and return the metrics.

    As in training, a model of single scans is scored on each scan, with intervals over their files or groups.
    """
    if model.classes:
        _check_labels(sources, model.classes)
    with (
        output_folder(output, SCORES_FOLDER, force, ascii(command)) as folder,
        opened_cohort(sources, model, folder) as cohort,
    ):
        kept, not_scored = _scorable(cohort.dataset, model, new_subjects)
        dataset, predictions = answers_for(cohort, kept, model)
        evaluation = Evaluation("external", scored_answers(dataset, predictions, model))
        metrics = metrics_of(evaluation) | {
            "learner": model.config["learner"],
            "statuses": dict(Counter(prediction.status for prediction in predictions)),
            "not_scored": not_scored | {"failed": cohort.failed},
        }
        if "target" in model.config:
            metrics["target"] = model.config["target"]["column"]
        metrics["findings"] = [*_findings(metrics), *find(dataset, evaluation, metrics)]
        write_json(folder / METRICS, metrics)
        write_predictions(folder / PREDICTIONS, evaluation.scored)
        if not find_spec("matplotlib"):
            note(f"no {REPORT}: drawing it needs msimg's train extra")
        elif not os.environ.get("MSIMG_NO_REPORT"):
            from msimg_cli.reports.report import write_report

            write_report(folder / REPORT, dataset, evaluation, metrics, model, command)
    return metrics

"""Scoring a finished model on a new labelled cohort."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.sources import Source, StoredDataset
from msimg_cli.evaluation.findings import find
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Scored
from msimg_cli.models.model import METRICS, PREDICTIONS, REPORT, Model
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.cohort_checks import check_labels, cohort_findings
from msimg_cli.prediction.input_checks import checked_samples
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import FolderKind, output_folder

SCORES_FOLDER = FolderKind(
    "folder of scores", METRICS, b'"protocol": "external"', frozenset({METRICS, PREDICTIONS, REPORT})
)
_BINNED = "binned"


def on_model_axes(sources: Sequence[Source], model: Model, folder: Path) -> tuple[Dataset, dict[str, str]]:
    """The cohort on the model's axes, binned into `folder` if need be, and the cause of each failure."""
    stored = [checked_samples(source, model) for source in sources if isinstance(source, StoredDataset)]
    if len(sources) == len(stored) == 1 and stored[0].binning == model.binning:
        return stored[0], {}
    built = build_dataset(sources, folder, BinRequest(binning=model.binning), force=True)
    return open_dataset(folder), {sample.id: cause for sample, cause in built.failures}


def _scorable(cohort: Dataset, model: Model) -> tuple[Dataset, Json]:
    """Those samples, and the ids of the others by reason. A seen sample takes its whole group with it."""
    labels = np.array(cohort.labels)
    seen = np.isin(cohort.groups, cohort.groups[np.isin(cohort.digests, model.trained_on)])
    reasons = {
        "trained_on": seen,
        "unlabelled": ~seen & (labels == ""),
        "unknown_label": ~seen & ~np.isin(labels, ["", *model.classes]),
    }
    kept = np.flatnonzero(~np.any(list(reasons.values()), axis=0))
    if not len(kept) and seen.any():
        raise MsimgError(
            f"nothing is left to score: the model was trained on {console.some(np.array(cohort.ids)[seen])}, "
            "or on their groups; give a new cohort"
        )
    ids = {reason: [cohort.ids[index] for index in np.flatnonzero(mask)] for reason, mask in reasons.items()}
    return cohort.subset(kept), ids


def _answers(dataset: Dataset, model: Model, failed: dict[str, str]) -> tuple[Dataset, list[Prediction]]:
    """The samples that the model can answer, and its answers. The others are added to `failed`."""
    predictions = list(console.progress(Answerer(model).of_dataset(dataset), len(dataset), "predicting"))
    for prediction in predictions:
        if prediction.status == "error":
            console.error(prediction.message)
            failed[prediction.sample] = prediction.message
    answered = [index for index, prediction in enumerate(predictions) if prediction.status != "error"]
    if not answered:
        raise MsimgError("nothing is left to score")
    return dataset.subset(answered), [predictions[index] for index in answered]


def _write_report(
    folder: Path, dataset: Dataset, evaluation: Evaluation, metrics: Json, model: Model, command: str
) -> None:
    if not all(map(find_spec, ("jinja2", "matplotlib"))):
        console.note(f"no {REPORT}: drawing it needs msimg's train extra")
    elif not os.environ.get("MSIMG_NO_REPORT"):
        from msimg_cli.reports.report import write_report

        write_report(folder / REPORT, dataset, evaluation, metrics, model, command)


def score_cohort(model: Model, sources: Sequence[Source], output: Path, force: bool, command: str) -> Json:
    """Write the metrics, predictions and report into `output`, and return the metrics.

    As in training, a model of single scans is scored on each scan, with intervals over their files or groups.
    """
    with output_folder(output, SCORES_FOLDER, force, ascii(command)) as folder:
        check_labels(sources, model.classes)
        cohort, failed = on_model_axes(sources, model, folder / _BINNED)
        dataset, not_scored = _scorable(cohort, model)
        dataset, predictions = _answers(dataset, model, failed)
        probabilities = np.array([list(prediction.probabilities.values()) for prediction in predictions])
        targets, folds = dataset.targets(model.classes), np.ones(len(dataset), np.int64)
        scored = Scored(model.classes, dataset.entries, targets, dataset.groups, folds, probabilities)
        evaluation = Evaluation("external", scored)

        metrics = metrics_of(evaluation) | {
            "learner": model.config["learner"],
            "statuses": dict(Counter(prediction.status for prediction in predictions)),
            "not_scored": not_scored | {"failed": failed},
        }
        metrics["findings"] = [*cohort_findings(metrics, dataset, model), *find(dataset, evaluation, metrics)]
        write_json(folder / METRICS, metrics)
        write_predictions(folder / PREDICTIONS, scored)
        _write_report(folder, dataset, evaluation, metrics, model, command)
        del cohort, dataset  # on Windows, their mapped files could not be removed
        shutil.rmtree(folder / _BINNED, ignore_errors=True)
    return metrics

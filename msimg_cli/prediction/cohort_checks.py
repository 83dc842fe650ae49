"""What a reader must know of a new cohort before believing a model's score on it."""

from collections.abc import Sequence

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, Source, samples_of
from msimg_cli.evaluation.predictions import read_predictions
from msimg_cli.models.model import Model
from msimg_cli.system.console import error, some
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json

_MANY_OUTLIERS = 0.2  # samples like the training data give at most 0.05
_REASONS = {
    "trained_on": "the model was trained on them, or on their group",
    "unlabelled": "they have no label",
    "unknown_label": "the model does not know their label",
    "failed": "they could not be used",
}


def check_labels(sources: Sequence[Source], classes: Sequence[str]) -> None:
    """Name the labels that the model does not know, before the long work. Refuse if it knows none."""
    labels = {s.label for source in sources if not isinstance(source, BadInput) for s in samples_of(source)}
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


def _training_groups(model: Model) -> set[str]:
    trained_on = {f"x{digest:016x}" for digest in model.trained_on.tolist()}
    return {
        row.get("group", "") for row in read_predictions(model.folder) if row.get("digest") in trained_on
    } - {""}


def cohort_findings(metrics: Json, dataset: Dataset, model: Model) -> list[Json]:
    findings: list[Json] = [
        {"kind": "not-scored", "message": f"{len(ids)} not scored, as {_REASONS[reason]}: {some(ids)}."}
        for reason, ids in metrics["not_scored"].items()
        if ids
    ]
    if shared := sorted(_training_groups(model) & {entry.sample.group for entry in dataset.entries}):
        message = (
            f"The training data also had groups named {some(shared)}. If they are the same subjects, the "
            "score is inflated: leave them out of the sheet."
        )
        findings.append({"kind": "shared-groups", "message": message, "groups": shared})
    outliers = metrics["statuses"].get("outlier", 0)
    if outliers > max(1, _MANY_OUTLIERS * len(dataset)):
        message = (
            f"{outliers} of the {len(dataset)} samples are unlike the training data, and `predict` would "
            "mark them as outliers. They are scored like the others."
        )
        findings.append({"kind": "outliers", "message": message})
    if absent := [name for name, scores in metrics["per_class"].items() if not scores["n"]]:
        message = f"No sample of {some(absent)} was scored, so the score says nothing about that."
        findings.append({"kind": "small-class", "message": message, "classes": absent})
    return findings

"""What every training command does: evaluate a learner, and write the model folder."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.controls import Controls
from msimg_cli.evaluation.findings import find
from msimg_cli.evaluation.folds import classes_of
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import NO_DIGESTS, evaluate, forget_folds
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Plan
from msimg_cli.models.model import (
    CARD,
    METRICS,
    MODEL_FOLDER,
    NOVELTY,
    PREDICTIONS,
    REPORT,
    TRAINED_ON,
    Model,
)
from msimg_cli.reports.card import model_card
from msimg_cli.system.arrays import write_arrays
from msimg_cli.system.console import note
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.config import lineage_entry, write_config
from msimg_cli.training.novelty_fit import fit_novelty

_CONTROLS = "controls"


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    learner: Learner
    plan: Plan
    output: Path
    force: bool = False
    command: str = ""
    lineage: Sequence[Json] = ()  # of the model that this one starts from
    inherited: np.ndarray = field(default_factory=NO_DIGESTS.copy)  # digests that it has learnt from
    extras: Callable[[Path, Evaluation], Json] | None = None  # adds to the metrics, given the draft folder


def _assess(folder: Path, job: Job, evaluation: Evaluation) -> Json:
    metrics: Json = metrics_of(evaluation) | {"learner": job.learner.name, "plan": vars(job.plan)}
    controls = Controls(job.dataset, job.learner, job.plan, folder / _CONTROLS, job.inherited)
    if job.plan.permutations:
        metrics["permutation"] = controls.permutation_test(metrics["balanced_accuracy"])
    metrics["findings"] = find(job.dataset, evaluation, metrics)
    by_batch = any(f["kind"] == "confounded" and f.get("column") == "batch" for f in metrics["findings"])
    if by_batch and (job.plan.group_by or "").casefold() != "batch":
        note("the label can be told from the batch: scoring again with whole batches left out")
        if left_out := controls.batches_left_out():
            metrics["batches_left_out"] = left_out
    return metrics | (job.extras(folder, evaluation) if job.extras else {})


def _write_model(folder: Path, job: Job, evaluation: Evaluation) -> Json:
    training = job.dataset.subset(np.flatnonzero(np.isin(job.dataset.digests, evaluation.trained_on)))
    novelty = fit_novelty(training).state()
    write_arrays(folder / NOVELTY, novelty.arrays)
    learnt_from = np.concatenate([evaluation.trained_on, job.inherited, job.dataset.chooser_digests])
    write_arrays(folder / TRAINED_ON, {"digests": np.unique(learnt_from)})
    lineage = [*job.lineage, lineage_entry(job.dataset, job.learner.name, len(training))]
    return write_config(
        folder, job.dataset, evaluation.members, lineage, evaluation.temperature, novelty.settings
    )


def train_into(folder: Path, job: Job) -> Json:
    """Fill `folder`, resuming from what it holds, and return the metrics."""
    evaluation = evaluate(job.dataset, job.learner, job.plan, folder, unscored=job.inherited)
    config = _write_model(folder, job, evaluation)
    metrics = _assess(folder, job, evaluation)
    write_json(folder / METRICS, metrics)
    write_predictions(folder / PREDICTIONS, evaluation.scored)
    (folder / CARD).write_text(model_card(config, metrics), encoding="utf-8")
    if not os.environ.get("MSIMG_NO_REPORT"):
        from msimg_cli.reports.report import write_report

        write_report(folder / REPORT, job.dataset, evaluation, metrics, Model.open(folder), job.command)
    shutil.rmtree(folder / _CONTROLS, ignore_errors=True)
    forget_folds(folder)
    return metrics


def train_model(job: Job) -> Json:
    """Write `job.output`, whole or not at all, and return the metrics."""
    classes_of(job.dataset)
    identity = job_key(job.dataset, job.learner, job.plan, job.lineage, job.inherited)
    with output_folder(job.output, MODEL_FOLDER, job.force, identity) as folder:
        return train_into(folder, job)

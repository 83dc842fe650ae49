"""What every training command does: evaluate a learner, and write the model folder."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.findings import find
from msimg_cli.evaluation.folds import classes_of
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import NO_DIGESTS, evaluate, forget_folds
from msimg_cli.evaluation.metrics import metrics_of
from msimg_cli.evaluation.permutations import permutation_test
from msimg_cli.evaluation.predictions import write_predictions
from msimg_cli.evaluation.result import Evaluation, Plan, headline, main_score
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.subjects import write_subjects
from msimg_cli.models.calibration import ok_threshold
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
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, write_json
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.config import lineage_entry, write_config
from msimg_cli.training.novelty_fit import fit_novelty

_SHUFFLES = "shuffles"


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
    earlier: Path | None = None  # the folder of the model that this one starts from


def _assess(folder: Path, job: Job, evaluation: Evaluation) -> Json:
    plan = job.plan
    metrics = metrics_of(evaluation, plan) | {"learner": job.learner.name, "plan": vars(plan)}
    if plan.target:
        metrics["target"] = plan.target
    if plan.permutations:
        metrics["permutation"] = permutation_test(
            job.dataset, job.learner, plan, folder / _SHUFFLES, job.inherited, metrics
        )
    return metrics | {"findings": find(job.dataset, evaluation, metrics)}


def _for_prediction(evaluation: Evaluation, metrics: Json) -> Json:
    """What `predict` must know of how the model scored, and of how it is to answer."""
    calibration, scores = evaluation.calibration, headline(metrics)
    facts: Json = {
        "findings": list(dict.fromkeys(finding["kind"] for finding in metrics["findings"])),
        "held_out": {key: scores[key] for key in (main_score(scores), "chance")}
        | {"batches_left_out": "batches_left_out" in metrics},
    }
    if evaluation.scored.classes:
        # Of two batches, the scored models had seen one, and the model that ships has seen both.
        judged = [scores, metrics] if scores["n_batches"] == 2 else [scores]
        facts["ok_from"] = ok_threshold(float(np.mean([own["balanced_accuracy"] or 0 for own in judged])))
    if calibration.threshold:
        facts["threshold"] = calibration.threshold
    if "target" in metrics:
        facts["target"] = {
            "column": metrics["target"],
            "below": calibration.margin,
            "above": calibration.margin,
        }
    return facts


def _write_model(folder: Path, job: Job, evaluation: Evaluation, metrics: Json) -> Json:
    training = job.dataset.subset(np.flatnonzero(np.isin(job.dataset.digests, evaluation.trained_on)))
    novelty = fit_novelty(training).state()
    write_arrays(folder / NOVELTY, novelty.arrays)
    learnt_from = np.concatenate([evaluation.trained_on, job.inherited, job.dataset.chooser_digests])
    write_arrays(folder / TRAINED_ON, {"digests": np.unique(learnt_from)})
    write_subjects(folder, settle(training, job.plan), job.earlier)
    lineage = [*job.lineage, lineage_entry(job.dataset, job.learner.name, len(training))]
    temperature, facts = evaluation.calibration.temperature, _for_prediction(evaluation, metrics)
    return write_config(
        folder, job.dataset, evaluation.members, lineage, temperature, novelty.settings, **facts
    )


def _settled(job: Job) -> Job:
    options = getattr(job.learner, "options", None)
    if options and options.align and job.dataset.kind == "spectra":
        raise MsimgError(
            f"{job.dataset.path}: holds spectra, and --align moves retention times; leave it out, or align "
            "m/z with --representation maldiquant"
        )
    return replace(job, dataset=settle(job.dataset, job.plan))


def train_into(folder: Path, job: Job) -> Json:
    """Fill `folder`, resuming from what it holds, and return the metrics."""
    job = _settled(job)
    evaluation = evaluate(job.dataset, job.learner, job.plan, folder, unscored=job.inherited)
    metrics = _assess(folder, job, evaluation)
    config = _write_model(folder, job, evaluation, metrics)
    metrics |= job.extras(folder, evaluation) if job.extras else {}
    write_json(folder / METRICS, metrics)
    write_predictions(folder / PREDICTIONS, evaluation.scored)
    (folder / CARD).write_text(model_card(config, metrics), encoding="utf-8")
    if not os.environ.get("MSIMG_NO_REPORT"):
        from msimg_cli.reports.report import write_report

        write_report(folder / REPORT, job.dataset, evaluation, metrics, Model.open(folder), job.command)
    shutil.rmtree(folder / _SHUFFLES, ignore_errors=True)
    forget_folds(folder)
    return metrics


def train_model(job: Job) -> Json:
    """Write `job.output`, whole or not at all, and return the metrics."""
    job = _settled(job)
    classes_of(job.dataset)
    identity = job_key(job.dataset, job.learner, job.plan, job.lineage, job.inherited)
    with output_folder(job.output, MODEL_FOLDER, job.force, identity) as folder:
        return train_into(folder, job)

"""A paragraph for the methods section of a paper."""

from collections import Counter

import numpy as np

from msimg_cli import __version__
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.result import Evaluation
from msimg_cli.models.model import Model
from msimg_cli.system.console import some
from msimg_cli.system.json_files import Json


def _axes(binning: Binning) -> str:
    if binning.feature_names:
        return f"Each had {binning.n_bins:,} features."
    span = f"from m/z {binning.mz_min:g} to {binning.mz_max:g}"
    if binning.mz_points:
        return f"Each had {binning.n_bins:,} points {span}."
    text = f"MS1 intensities were summed in bins of {binning.bin_size_da:g} Da {span}"
    if binning.mode == "runs":
        rows = f" of {binning.row_period_s:.3g} s" if binning.rows == "time" else ", one for each scan"
        text += f", in {binning.n_rows:,} rows{rows}"
    return f"{text}."


def _classifier(model: Model, metrics: Json) -> str:
    text = f"The model was {model.config['learner']}"
    if tried := (metrics.get("details") or [{}])[-1].get("candidates"):
        chosen = some((own["name"] for own in tried if own["share"]), len(tried))
        text += f", which weighed {len(tried)} models on inner folds and in its last fit kept {chosen}"
    if (correction := (metrics.get("details") or [{}])[-1].get("correction", "none")) != "none":
        text += f", with batches corrected by {correction.replace('qc', 'QCs').replace('centre', 'centring')}"
    if earlier := some(stage["dataset"] for stage in model.config["lineage"][:-1]):
        text += f", first trained on {earlier}"
    return f"{text}."


def _protocol(evaluation: Evaluation, metrics: Json) -> str:
    if evaluation.protocol == "external":
        return "The model was applied unchanged to this cohort."
    folds, plan = len(np.unique(evaluation.scored.folds)), metrics.get("plan", {})
    how = {
        "cv": f"by stratified {folds}-fold cross-validation",
        "holdout": f"on {metrics['n_samples']} samples that were set aside before training",
        "repeated": f"on the test parts of {folds} random 60/20/20 splits",
    }[evaluation.protocol]
    if plan.get("group_by"):
        how += f", with the samples of each {plan['group_by']} kept together"
    elif plan.get("ignore_groups"):
        how += ", without regard to groups"
    elif metrics["n_groups"] < metrics["n_samples"]:
        how += ", with the samples of each group kept together"
    if evaluation.batches_left_out:
        n_folds, n_batches = len(set(evaluation.headline.folds)), metrics["batches_left_out"]["n_batches"]
        again = (
            f", and again in {n_folds} folds that left out"
            if evaluation.headline is not evaluation.scored
            else ", leaving out"
        )
        how += f"{again} whole batches ({n_batches} in all)"
    asked = metrics.get("threshold", {}).get("asked", {})
    thresholds = [
        f" The threshold was set within each fold for a {name} of {rate:g}." for name, rate in asked.items()
    ]
    return f"It was scored {how}.{''.join(thresholds)}"


def _fitting(dataset: Dataset, evaluation: Evaluation) -> str:
    choosers = set(dataset.chooser_digests.tolist())
    if choosers and any(int(entry.digest, 16) in choosers for entry in evaluation.scored.entries):
        return (
            "The places of the patches were chosen beforehand, without labels, from runs that include "
            "scored ones; every other fitted step saw training samples only."
        )
    return "Every fitted step saw training samples only."


def methods_paragraph(dataset: Dataset, evaluation: Evaluation, metrics: Json, model: Model) -> str:
    sizes = some((f"{name}: {n}" for name, n in sorted(Counter(dataset.labels).items())), 20)
    if not model.classes:
        values = dataset.study.values
        sizes = f"{model.config['target']['column']} from {np.nanmin(values):g} to {np.nanmax(values):g}"
    noun = "spectra" if dataset.kind == "spectra" else "runs"
    sentences = [f"{len(dataset):,} {noun} ({sizes}) were analysed with msimg {__version__}."]
    sentences.append(_axes(dataset.binning))
    sentences += [_classifier(model, metrics), _protocol(evaluation, metrics), _fitting(dataset, evaluation)]
    unit = "groups" if metrics["n_groups"] < metrics["n_samples"] else "samples"
    kind = (
        "Clopper-Pearson intervals, extended to weighted groups"
        if model.classes
        else "Student's, on a log scale"
    )
    sentences.append(f"The 95 % intervals are {kind}, over the {metrics['n_groups']:,} scored {unit}.")
    return " ".join(sentences)

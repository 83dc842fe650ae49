"""A paragraph for the methods section of a paper."""

from collections import Counter

from msimg_cli import __version__
from msimg_cli.console import some
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.result import Evaluation
from msimg_cli.inference.model import Model
from msimg_cli.storage import Json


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


def _protocol(evaluation: Evaluation, metrics: Json) -> str:
    folds = len(set(evaluation.scored.folds.tolist()))
    how = {
        "cv": f"It was scored by stratified {folds}-fold cross-validation",
        "holdout": f"It was scored on {metrics['n_samples']} samples that were set aside before training",
        "repeated": f"It was scored on the test parts of {folds} random 60/20/20 splits",
        "external": "The model was applied unchanged to this cohort",
    }[evaluation.protocol]
    if evaluation.protocol == "external":
        return f"{how}."
    grouped = ", with the samples of each group kept together" * (metrics["n_groups"] < metrics["n_samples"])
    return f"{how}{grouped}. Every fitted step saw training samples only."


def methods_paragraph(dataset: Dataset, evaluation: Evaluation, metrics: Json, model: Model | None) -> str:
    sizes = some((f"{name}: {n}" for name, n in sorted(Counter(dataset.labels).items())), 20)
    noun = "spectra" if dataset.kind == "spectra" else "runs"
    sentences = [f"{len(dataset):,} {noun} ({sizes}) were analysed with msimg {__version__}."]
    sentences.append(_axes(dataset.binning))
    if model:
        earlier = some(stage["dataset"] for stage in model.config["lineage"][:-1])
        pretrained = f", first trained on {earlier}" if earlier else ""
        sentences.append(f"The classifier was {model.config['learner']}{pretrained}.")
    sentences.append(_protocol(evaluation, metrics))
    unit = "groups" if metrics["n_groups"] < metrics["n_samples"] else "samples"
    sentences.append(f"Intervals take the {metrics['n_groups']} scored {unit} as independent.")
    return " ".join(sentences)

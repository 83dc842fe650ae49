"""MSIMG's Tables 1 and 2, one for each cohort: peak lists, aligned and not, against patches."""

from functools import partial
from pathlib import Path

from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.baseline import BaselineLearner
from msimg_cli.training.networks.learner import NetworkLearner
from msimg_cli.training.networks.settings import NetworkSettings
from paper_tables.scores import Score, Scorer, binned, cell, name_of, table

MODELS, BACKBONES = ("rf", "svm", "lda"), ("resnet50", "densenet121", "efficientnet-b0")
INPUTS = {"aligned peaks": ("peaks", True), "peaks": ("peaks", False), "patches": ("daps", False)}
METRICS = {"accuracy": "accuracy", "macro_f1": "F1"}


def cohort_table(source: Path, patches: PatchSettings, settings: NetworkSettings, scorer: Scorer) -> str:
    dataset = binned(source, scorer.work)
    if dataset.kind != "runs":
        raise MsimgError(f"{source}: holds {dataset.kind}; --runs takes LC-MS runs")

    def score(model: str, column: str) -> Score:
        representation, align = INPUTS[column]
        title, options = f"{name_of(source)} {model} {column}", RepresentationOptions(patches, align)
        if model in BACKBONES:
            return scorer(title, dataset, partial(NetworkLearner, model, representation, options, settings))
        learner = partial(BaselineLearner, model, representation, options=RepresentationOptions(align=align))
        return scorer(title, dataset, learner) if representation == "peaks" else None

    rows = []
    for model in (*MODELS, *BACKBONES):
        scores = [score(model, column) for column in INPUTS]
        rows.append([model, *(cell(own, metric) for own in scores for metric in METRICS)])
    header = ["Model", *(f"{column}: {metric}" for column in INPUTS for metric in METRICS.values())]
    return table(f"Peak lists against patches: {name_of(source)}, {len(dataset)} runs", header, rows)

"""Print the accuracy tables of docs/auto.md. Run it again after a stop, and it goes on where it was."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan
from msimg_cli.models.calibration import UNCERTAIN_BELOW, fit_temperature, soften
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.simulation.cohort import Cohort
from msimg_cli.training.auto.learner import AutoLearner
from msimg_cli.training.baseline import BaselineLearner
from msimg_cli.training.networks.learner import NetworkLearner
from msimg_cli.training.networks.settings import NetworkSettings
from paper_tables.scores import NOT_RUN, Scorer, binned, simulated_sheet, table
from rivals.maldideepkit_cnn import MaldiDeepKitCnn

SETS = "ovarian", "bacteria-isolates", "plant-pos", "plant-neg", "prostate-peaks"
LEARNERS = {
    "auto": AutoLearner(),
    "lecun": NetworkLearner("lecun"),
    "lecun, as published": NetworkLearner("lecun", settings=NetworkSettings("paper")),
    "random forest": BaselineLearner("rf", "minmax"),
    "SVM": BaselineLearner("svm", "minmax"),
    "LDA": BaselineLearner("lda", "minmax"),
    "MaldiDeepKit's CNN": MaldiDeepKitCnn(),
}

_FAINT = Cohort(n_runs=60, faint=True, n_markers=4, fold_change=2, drift_s=8, scan_rate_spread=0.25)
COHORTS = {
    "quiet": replace(_FAINT, seed=11),
    # As many compounds and noise points to a dalton and a second as a full-size run has.
    "crowded": replace(
        _FAINT, n_scans=400, mz_min=300, mz_max=400, n_compounds=1000, noise_points=150, seed=12
    ),
}
# These cover the same share of such a run as the paper's 64 patches of 224 × 224 do of a full-size one.
_SMALL_PATCHES = RepresentationOptions(PatchSettings(patches=16, patch_size=64, window=30))
RUN_LEARNERS = {"auto": AutoLearner(), "resnet50 on daps": NetworkLearner("resnet50", "daps", _SMALL_PATCHES)}


@dataclass(frozen=True)
class BalancedScorer(Scorer):
    def _score(self, dataset, learner, folder):
        """Each fold is calibrated on the other folds, so that the calibration is held out too."""
        scored = evaluate(dataset, learner, self.plan, folder, ship=False).scored
        calibrated = scored.probabilities.copy()
        for own in (scored.folds == fold for fold in np.unique(scored.folds)):
            others = scored.probabilities[~own], scored.targets[~own], scored.groups[~own]
            calibrated[own] = soften(calibrated[own], fit_temperature(*others))
        sure, wrong = calibrated.max(axis=1) >= UNCERTAIN_BELOW, calibrated.argmax(axis=1) != scored.targets
        metrics = measure(replace(scored, probabilities=calibrated))
        return metrics | {"sure": sure.sum(), "sure_and_wrong": (sure & wrong).sum(), "wrong": wrong.sum()}


def _cell(score) -> str:
    if score is None:
        return NOT_RUN
    return "{:.3f} ({:.2f}–{:.2f})".format(
        score["balanced_accuracy"], *score["intervals"]["balanced_accuracy"]
    )


def _accuracy_row(title: str, scores: list) -> list[str]:
    mean = f"{1 - np.mean([score['balanced_accuracy'] for score in scores]):.3f}" if all(scores) else NOT_RUN
    return [title, *map(_cell, scores), mean]


def _doubt_row(name: str, score) -> list[str]:
    unsure, caught = score["n_samples"] - score["sure"], score["wrong"] - score["sure_and_wrong"]
    return [
        *(name, f"{score['calibration_error']:.3f}"),
        *(f"{caught} of {unsure}", f"{score['sure_and_wrong']} of {score['sure']}"),
    ]


def _tables(datasets: dict, learners: dict, scorer: Scorer, more_seeds: list[int]) -> Iterator[str]:
    def scores(title: str, seed: int = 0) -> list:
        score = replace(scorer, plan=Plan("cv", seed=seed))
        return [score(f"{name} {title}", own, lambda: learners[title]) for name, own in datasets.items()]

    rows = [_accuracy_row(title, scores(title)) for title in learners]
    rows += [_accuracy_row(f"auto, folds of seed {seed}", scores("auto", seed)) for seed in more_seeds]
    yield table("Balanced accuracy", ["Model", *datasets, "Mean error"], rows)
    rows = [_doubt_row(name, score) for name, score in zip(datasets, scores("auto"), strict=True) if score]
    yield table(
        "Doubt of auto", ["Set", "Calibration error", "Wrong among uncertain", "Wrong among the rest"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=Path("build/accuracy"), help="keeps datasets and scores")
    add("--spectra", type=Path, metavar="FOLDER", help="holds a wide table NAME.csv.gz for each set")
    add("--sets", nargs="+", default=SETS, metavar="NAME")
    add("--simulated", action="store_true", help="score two simulated cohorts of runs")
    add("--seeds", type=int, nargs="+", default=[], metavar="N", help="score auto on these folds too")
    add("--skip", nargs="+", default=[], metavar="REGEX", help="leave out cells, named as they are on stderr")
    asked = parser.parse_args()
    if not (asked.spectra or asked.simulated):
        parser.error("give --spectra or --simulated")
    scorer = BalancedScorer(Plan("cv"), asked.work, asked.skip)
    if asked.spectra:
        datasets = {name: binned(asked.spectra / f"{name}.csv.gz", asked.work) for name in asked.sets}
        print(*_tables(datasets, LEARNERS, scorer, asked.seeds), sep="\n", flush=True)
    if asked.simulated:
        datasets = {
            name: binned(simulated_sheet(asked.work / name, own), asked.work) for name, own in COHORTS.items()
        }
        print(*_tables(datasets, RUN_LEARNERS, scorer, asked.seeds), sep="\n")


if __name__ == "__main__":
    main()

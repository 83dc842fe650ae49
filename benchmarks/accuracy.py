"""Print the accuracy tables of docs/accuracy.md. Run it again after a stop, and it goes on where it was."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.splits import batch_folds
from msimg_cli.models.calibration import UNCERTAIN_BELOW
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.simulation.cohort import Cohort
from msimg_cli.training.auto.learner import AutoLearner
from msimg_cli.training.baseline import BaselineLearner
from msimg_cli.training.networks.learner import NetworkLearner
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.pretrained.learner import FewShotLearner
from paper_tables.scores import NOT_RUN, Scorer, binned, simulated_sheet, table
from rivals.maldideepkit_cnn import MaldiDeepKitCnn
from rivals.ridge_on_roots import RidgeOnRoots

SETS = "ovarian", "bacteria-isolates", "plant-pos", "plant-neg", "prostate-peaks"
COHORT_LEARNERS = {"auto": AutoLearner(), "cumulative": FewShotLearner(), "ridge": RidgeOnRoots()}
LEARNERS = COHORT_LEARNERS | {
    "lecun": NetworkLearner("lecun"),
    "lecun, as published": NetworkLearner("lecun", settings=NetworkSettings("paper")),
    "random forest": BaselineLearner("rf", "minmax"),
    "SVM": BaselineLearner("svm", "minmax"),
    "LDA": BaselineLearner("lda", "minmax"),
    "MaldiDeepKit's CNN": MaldiDeepKitCnn(),
}
_NUMBERS_ONLY = ("cow-fraction",)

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


def public_set(data: Path, name: str, work: Path) -> Dataset:
    """The set spectra/NAME.csv.gz, or table.csv.gz and samples.csv in cohorts/NAME, binned once."""
    cohort, folder = data / "cohorts" / name, work / "datasets" / name
    if not folder.exists():
        inputs = [cohort / "table.csv.gz", cohort / "samples.csv"]
        inputs = inputs if cohort.is_dir() else [data / "spectra" / f"{name}.csv.gz"]
        folder.parent.mkdir(parents=True, exist_ok=True)
        built = build_dataset(resolve_inputs(list(map(str, inputs))), folder, BinRequest(), force=False)
        assert not built.failures
    return settle(open_dataset(folder), Plan())


@dataclass(frozen=True)
class BalancedScorer(Scorer):
    def _score(self, dataset, learner, folder):
        scored = evaluate(dataset, learner, self.plan, folder, ship=False).scored
        sure = scored.probabilities.max(axis=1) >= UNCERTAIN_BELOW
        wrong, metrics = scored.probabilities.argmax(axis=1) != scored.targets, measure(scored)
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


def _cohort_table(data: Path, scorer: Scorer) -> str:
    """Whole batches are left out wherever they can be."""
    rows, means = [], []
    for name in sorted(path.parent.name for path in data.glob("cohorts/*/samples.csv")):
        if name in _NUMBERS_ONLY:
            continue
        dataset, plan = public_set(data, name, scorer.work), scorer.plan
        if by_batch := bool(batch_folds(dataset.study, plan.folds, plan.seed)):
            plan = replace(plan, group_by="batch")
            dataset = settle(open_dataset(dataset.path), plan)
        score = replace(scorer, plan=plan)
        scores = [
            score(f"{name} {title}", dataset, lambda one=one: one) for title, one in COHORT_LEARNERS.items()
        ]
        means.append([own["balanced_accuracy"] if own else np.nan for own in scores])
        rows.append([name, "batches" if by_batch else "groups", *(f"{value:.3f}" for value in means[-1])])
    rows.append(["Mean", "", *(f"{value:.3f}" for value in np.mean(means, axis=0))])
    return table("Balanced accuracy", ["Cohort", "Left out", *COHORT_LEARNERS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("table", choices=["spectra", "cohorts", "runs"], help="the runs are simulated")
    add("data", type=Path, nargs="?", help="holds spectra/NAME.csv.gz and cohorts/NAME/")
    add("--work", type=Path, default=Path("build/accuracy"), help="keeps datasets and scores")
    add("--sets", nargs="+", default=SETS, metavar="NAME")
    add("--seeds", type=int, nargs="+", default=[], metavar="N", help="score auto on these folds too")
    add("--skip", nargs="+", default=[], metavar="REGEX", help="leave out cells, named as they are on stderr")
    asked = parser.parse_args()
    scorer = BalancedScorer(Plan("cv"), asked.work, asked.skip)
    if asked.table == "runs":
        datasets = {
            name: binned(simulated_sheet(asked.work / name, own), asked.work) for name, own in COHORTS.items()
        }
        print(*_tables(datasets, RUN_LEARNERS, scorer, asked.seeds), sep="\n")
    elif not asked.data:
        parser.error(f"{asked.table} needs the folder of public data")
    elif asked.table == "spectra":
        datasets = {name: public_set(asked.data, name, asked.work) for name in asked.sets}
        print(*_tables(datasets, LEARNERS, scorer, asked.seeds), sep="\n")
    else:
        print(_cohort_table(asked.data, scorer))


if __name__ == "__main__":
    main()

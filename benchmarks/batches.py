"""Print the table of docs/batches.md: balanced accuracy with whole batches left out."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from msimg_cli import bin_files
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.splits import batch_folds, k_folds
from msimg_cli.training.auto.learner import AutoLearner
from rivals.batch_corrections import combat, qc_drift

SETS = [
    *("amide-plasma", "arabidopsis-gc", "bladder-urine", "coronary-serum", "infarction-serum"),
    *("liver-glycans", "livera-cohort", "mosquitoes", "quartet-labs", "sacurine", "udn-plasma"),
]
COLUMNS = "Ridge", "with ComBat", "with QC drift", "`--correct none`", "`auto`", "one class", "singly"


def balanced_accuracy(truth: np.ndarray, answers: np.ndarray) -> float:
    return recall_score(truth, answers, labels=np.unique(truth), average="macro")


def _closeness(model: RidgeClassifier, matrix: np.ndarray, truth: np.ndarray) -> float:
    """Minus the squared error that ridge minimises, which is less noisy to tune by than accuracy."""
    wanted = np.where(truth[:, None] == model.classes_, 1, -1)
    scores = model.decision_function(matrix).reshape(len(truth), -1)
    errors = ((scores - wanted[:, -scores.shape[1] :]) ** 2).sum(axis=1)
    return -np.average(errors, weights=1 / np.bincount(truth)[truth])


def ridge(values: np.ndarray, dataset: Dataset, kept: np.ndarray, held: np.ndarray) -> np.ndarray:
    values, targets = StandardScaler().fit(values[kept]).transform(values), dataset.study.strata[kept]
    search = GridSearchCV(
        RidgeClassifier(class_weight="balanced"),
        {"alpha": np.logspace(0, 5, 6)},
        scoring=_closeness,
        cv=k_folds(targets, dataset.groups[kept], 3, 0),
    )
    return search.fit(values[kept], targets).predict(values[held])


def rivals(dataset: Dataset, kept: np.ndarray, held: np.ndarray) -> list[np.ndarray]:
    """ComBat has the advantage of correcting the training and the left-out batches together."""
    block, count = dataset.with_controls().block(slice(None)), len(dataset)
    values, study = np.where(block.samples > 0, block.samples, np.nan).astype(float), block.study
    logs = np.log(np.where(np.isnan(values), np.nan_to_num(np.fmin.reduce(values[kept]) / 2, nan=1), values))
    is_qc = study.roles == "qc"
    drift_free = qc_drift(logs, study.batches, study.order, is_qc) if is_qc.any() else logs
    return [
        ridge(own[:count], dataset, kept, held)
        for own in (logs, combat(logs[:count], study.batches[:count]), drift_free)
    ]


def ours(dataset: Dataset, kept: np.ndarray, held: np.ndarray, folder: Path) -> list[np.ndarray]:
    task = Task(dataset.subset(kept), sorted(set(dataset.labels)), 0, "", folder, new_batches=True)
    fit, new, targets = AutoLearner().fit(task), dataset.subset(held), dataset.study.strata[held]
    by_class = np.empty((len(held), len(task.classes)))
    for own in (np.flatnonzero(targets == target) for target in np.unique(targets)):
        by_class[own] = fit.probabilities(new.subset(own))
    singly = fit.probabilities(new.with_samples(lambda sample: replace(sample, batch="")))
    uncorrected = AutoLearner(correct="none").fit(task).probabilities(new)
    return [own.argmax(axis=1) for own in (uncorrected, fit.probabilities(new), by_class, singly)]


def scores(source: Path, work: Path) -> list[float]:
    dataset = settle(bin_files([source / "table.csv.gz", source / "samples.csv"], work / source.name), Plan())
    splits = batch_folds(dataset.study, 5, 0)
    answers = np.hstack([rivals(dataset, *split) + ours(dataset, *split, work) for split in splits])
    truth = np.concatenate([dataset.study.strata[held] for _, held in splits])
    return [balanced_accuracy(truth, own) for own in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cohorts", type=Path, help="holds NAME/table.csv.gz and NAME/samples.csv for each set"
    )
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME")
    asked, rows = parser.parse_args(), []
    print(f"| Set | {' | '.join(COLUMNS)} |\n|{'---|' * (1 + len(COLUMNS))}")
    with tempfile.TemporaryDirectory() as work:
        for name in asked.sets:
            rows.append(scores(asked.cohorts / name, Path(work)))
            print(f"| {name} | {' | '.join(f'{score:.2f}' for score in rows[-1])} |", flush=True)
    print(f"| Mean error | {' | '.join(f'{error:.3f}' for error in 1 - np.mean(rows, axis=0))} |")


if __name__ == "__main__":
    main()

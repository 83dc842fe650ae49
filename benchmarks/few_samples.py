"""Print the tables of docs/accuracy.md on learning from a few samples. After a stop it goes on where it was.

    python benchmarks/few_samples.py curves|earlier DATA

DATA holds spectra/NAME.csv.gz and cohorts/NAME/. Each draw takes one sample from each of so many groups a
class to learn from, and scores the samples of all other groups.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from accuracy import public_set
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.folds import classes_of
from msimg_cli.evaluation.learner import Learner, Task
from msimg_cli.system.json_files import read_json, write_json
from msimg_cli.training.auto.learner import AutoLearner
from msimg_cli.training.pretrained.learner import FewShotLearner
from msimg_cli.training.transfer.trunks import untrained_trunk
from paper_tables.scores import table
from rivals.ridge_on_roots import RidgeOnRoots

SETS = "ovarian", "bacteria-isolates", "bacteria-species", "plant-pos", "plant-neg", "prostate-peaks"
LEARNERS = {
    "ridge": RidgeOnRoots(),
    "untrained": FewShotLearner(untrained_trunk("fewshot", 0)),
    "cumulative": FewShotLearner(),
    "auto": AutoLearner(),
}
SPLIT_BY_SUBJECT = "ovarian", "plant-neg", "prostate-peaks", "sacurine", "coronary-serum", "colorectal-stool"
SPLIT_BY_CLASS = "bacteria-isolates", "plant-neg", "spiked-serum", "liver-glycans"
UNRELATED = {"bacteria-isolates": "mosquitoes", "prostate-peaks": "breast", "plant-neg": "ovarian"}


def draws(dataset: Dataset, shots: int, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The positions of the labelled and of the scored samples. Each class keeps a group to be scored."""
    random, labels = np.random.default_rng(shots), np.array(dataset.labels)
    groups = np.array([entry.sample.group or entry.sample.id for entry in dataset.entries])
    for _ in range(count):
        labelled = []
        for label in np.unique(labels):
            for group in random.permutation(np.unique(groups[labels == label]))[:-1][:shots]:
                labelled.append(random.choice(np.flatnonzero((labels == label) & (groups == group))))
        yield np.sort(labelled), np.flatnonzero(~np.isin(groups, groups[labelled]))


def error(dataset: Dataset, learner: Learner, shots: int, count: int, work: Path) -> float:
    """One less the balanced accuracy, as a mean over `count` draws."""
    kept, classes = work / f"{job_key(dataset, learner, shots, count)}.json", classes_of(dataset)
    if not kept.exists():
        scores = []
        for labelled, scored in draws(dataset, shots, count):
            fit, new = (
                learner.fit(Task(dataset.subset(labelled), classes, 0, "", work)),
                dataset.subset(scored),
            )
            scores.append(
                balanced_accuracy_score(new.targets(classes), fit.probabilities(new).argmax(axis=1))
            )
        write_json(kept, {"error": 1 - np.mean(scores)})
    return read_json(kept)["error"]


def curves(asked: argparse.Namespace) -> str:
    datasets, rows = [public_set(asked.data, name, asked.work) for name in asked.sets], []
    for name in asked.learners:
        for shots in asked.shots:
            errors = [error(dataset, LEARNERS[name], shots, asked.draws, asked.work) for dataset in datasets]
            rows.append([name, shots, *(f"{value:.3f}" for value in (*errors, np.mean(errors)))])
    return table("Error", ["Learner", "Samples a class", *asked.sets, "Mean"], rows)


def _halves(dataset: Dataset, parts: np.ndarray) -> tuple[Dataset, Dataset]:
    """Every other one of the `parts` goes to the earlier dataset. No group is in both."""
    earlier = np.isin(dataset.groups, dataset.groups[parts % 2 == 0])
    return dataset.subset(np.flatnonzero(parts % 2 == 0)), dataset.subset(np.flatnonzero(~earlier))


def _pairs(data: Path, work: Path) -> Iterator[tuple[str, Dataset, Dataset]]:
    for name in SPLIT_BY_SUBJECT:
        dataset = public_set(data, name, work)
        shuffled = np.random.default_rng(0).permutation(dataset.groups.max() + 1)[dataset.groups]
        yield "other subjects", *_halves(dataset, shuffled)
    for name in SPLIT_BY_CLASS:
        dataset = public_set(data, name, work)
        yield "other classes", *_halves(dataset, dataset.targets(classes_of(dataset)))
    for name, other in UNRELATED.items():
        yield other, public_set(data, other, work), public_set(data, name, work)


def earlier(asked: argparse.Namespace) -> str:
    rows, alone = [], LEARNERS["cumulative"]
    for title, first, target in _pairs(asked.data, asked.work):
        after = FewShotLearner(alone.fine_tuned(Task(first, classes_of(first), 0, "", asked.work)))
        errors = [
            [error(target, one, n, asked.draws, asked.work) for one in (alone, after)] for n in asked.shots
        ]
        rows.append([target.path.name, title, *("{:.3f} → {:.3f}".format(*pair) for pair in errors)])
    header = ["Target", "Earlier dataset", *(f"{shots} a class" for shots in asked.shots)]
    return table("Error without and with an earlier dataset", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("table", choices=["curves", "earlier"])
    add("data", type=Path)
    add("--work", type=Path, default=Path("build/accuracy"), help="keeps datasets and scores")
    add("--sets", nargs="+", default=SETS, metavar="NAME")
    add("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    add("--shots", type=int, nargs="+", default=[3, 10], metavar="N", help="samples a class")
    add("--draws", type=int, default=5, metavar="N")
    asked = parser.parse_args()
    print({"curves": curves, "earlier": earlier}[asked.table](asked))


if __name__ == "__main__":
    main()

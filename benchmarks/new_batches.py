"""On batches that the model has never seen: how far `ok` can be believed, and what `adapt` gains.

    python benchmarks/new_batches.py ok|adapt FOLDER_OF_COHORTS [NAME...]

Each cohort is a folder with table.csv.gz and samples.csv. A model is trained with the default settings for
each fold of batches. The held-out samples are answered with their batches and QCs, and then each on its own.
"""

import argparse
import io
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli import Dataset, Prediction, cli, load_model, open_dataset
from msimg_cli.datasets.inputs.sources import StoredDataset
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.splits import batch_folds
from msimg_cli.prediction.answers import Answerer
from msimg_cli.training.adapt.job import adapt_model
from msimg_cli.training.auto.learner import AutoLearner
from msimg_cli.training.job import Job, train_model

REFERENCES = 5  # labelled samples of each class


def trained(training: Dataset, folder: Path) -> Path:
    if not folder.exists():
        train_model(Job(training, AutoLearner(), Plan(), folder))
    return folder


def answers(model: Path, dataset: Dataset, held: np.ndarray, alone: bool = False) -> list[Prediction]:
    batches = dataset.study.batches
    shown = np.flatnonzero(np.isin(batches, batches[held]))
    new = dataset.subset(shown)
    new = new.with_samples(lambda sample: replace(sample, batch="")) if alone else new
    given = list(Answerer(load_model(model).model).of_dataset(new))
    return [given[index] for index in np.searchsorted(shown, held)]


def balanced_accuracy(given: Sequence[Prediction]) -> float:
    truth, labels = np.array([(one.source.label, one.label) for one in given]).T
    return float(np.mean([np.mean(labels[truth == name] == name) for name in set(truth)]))


def ok_line(given: Sequence[Prediction]) -> str:
    wrong = [one.label != one.source.label for one in given if one.status == "ok"]
    share = f"{np.mean(wrong):.0%}" if wrong else "none"
    return f"{balanced_accuracy(given):.2f}, ok {len(wrong)} of {len(given)}, {share} of them wrong"


def folds_of(dataset: Dataset, work: Path, count: int) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
    for number, (rest, held) in enumerate(batch_folds(dataset.study, count, 0)):
        yield trained(dataset.subset(rest), work / f"model-{number}"), rest, held


def ok(dataset: Dataset, work: Path, count: int) -> str:
    folds = list(folds_of(dataset, work, count))
    batched, alone = (
        ok_line([one for model, _, held in folds for one in answers(model, dataset, held, alone)])
        for alone in (False, True)
    )
    return f"by batch {batched}; alone {alone}"


def adapt(dataset: Dataset, work: Path, count: int) -> str:
    """The first batch of each fold gives the reference samples, and its other groups are scored."""
    study, given, seconds = dataset.study, {"before": [], "adapted": [], "trained again": []}, np.zeros(2)
    rows = {name: row for row, name in enumerate(open_dataset(dataset.path).ids)}
    for model, rest, held in folds_of(dataset, work, count):
        batch = np.random.default_rng(0).permutation(held[study.batches[held] == study.batches[held[0]]])
        few = np.concatenate([batch[study.labels[batch] == name][:REFERENCES] for name in set(study.labels)])
        scored = np.sort(batch[~np.isin(study.groups[batch], study.groups[few])])
        if not len(scored):
            continue
        source = StoredDataset(
            dataset.path, {rows[one.sample.id]: one.sample for one in dataset.subset(few).entries}
        )
        with tempfile.TemporaryDirectory(dir=work) as folder:
            adapted, again, start = Path(folder, "adapted"), Path(folder, "again"), time.process_time()
            adapt_model(load_model(model).model, [source], adapted, False)
            middle = time.process_time()
            trained(dataset.subset(np.sort([*rest, *few])), again)
            seconds += middle - start, time.process_time() - middle
            for name, one in zip(given, (model, adapted, again), strict=True):
                given[name] += answers(one, dataset, scored)
    if not given["before"]:
        return "its batches are too small"
    lines = "; ".join(f"{name} {ok_line(own)}" for name, own in given.items())
    return f"{lines}; {seconds[1] / seconds[0]:.0f} times as fast"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["ok", "adapt"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument(
        "--keep", type=Path, help="a folder for the datasets and models, which are used again"
    )
    asked = parser.parse_args()
    os.environ["MSIMG_NO_REPORT"] = "1"
    with tempfile.TemporaryDirectory(prefix="msimg-bench-") as scratch:
        for name in asked.names or sorted(path.parent.name for path in asked.folder.glob("*/samples.csv")):
            cohort, work = asked.folder / name, (asked.keep or Path(scratch)) / name
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                cli.run(
                    [
                        "bin",
                        *map(str, (cohort / "table.csv.gz", cohort / "samples.csv", "-o", work / "dataset")),
                    ]
                )
                dataset = settle(open_dataset(work / "dataset"), Plan())
                if not batch_folds(dataset.study, asked.folds, 0):
                    continue
                line = {"ok": ok, "adapt": adapt}[asked.measure](dataset, work, asked.folds)
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()

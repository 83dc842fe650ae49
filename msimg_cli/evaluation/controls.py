"""The same evaluation under harder conditions: shuffled labels, and whole batches left out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.folds import regrouped
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import headline, measure
from msimg_cli.evaluation.result import Plan, Scored
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError, WorkStoppedError
from msimg_cli.system.json_files import Json, read_json, write_json
from msimg_cli.system.outputs import write_once


def shuffled_labels(dataset: Dataset, groups: np.ndarray, rng: np.random.Generator) -> Dataset:
    """Groups of one class swap labels, on their own side of a split. A mixed group shuffles within itself."""
    labels = np.array(dataset.labels, object)
    order = np.argsort(groups, kind="stable")
    pure: dict[str, list[np.ndarray]] = {}
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(set(labels[members])) > 1:
            labels[members] = rng.permutation(labels[members])
        else:
            pure.setdefault(dataset.entries[members[0]].sample.split, []).append(members)
    for side in pure.values():
        for members, label in zip(
            side, rng.permutation(labels[[members[0] for members in side]]), strict=True
        ):
            labels[members] = label
    by_id = dict(zip(dataset.ids, labels, strict=True))
    return dataset.with_samples(lambda sample: replace(sample, label=by_id[sample.id]))


@dataclass(frozen=True)
class Controls:
    dataset: Dataset
    learner: Learner
    plan: Plan
    folder: Path  # keeps what is done for a rerun
    unscored: np.ndarray

    def _score(self, dataset: Dataset, plan: Plan, name: str) -> Scored:
        return evaluate(dataset, self.learner, plan, self.folder / name, False, self.unscored).scored

    def _shuffled_score(self, number: int) -> float:
        def score(path: Path) -> None:
            note(f"shuffle {number}/{self.plan.permutations}")
            rng = np.random.default_rng([self.plan.seed, number])
            shuffled = shuffled_labels(self.dataset, regrouped(self.dataset, self.plan).groups, rng)
            write_json(path, headline(self._score(shuffled, self.plan, str(number)))["balanced_accuracy"])

        self.folder.mkdir(exist_ok=True)
        return float(read_json(write_once(self.folder / f"{number}.json", score)))

    def permutation_test(self, balanced_accuracy: float) -> Json:
        """The p-value is the share of labellings, the true one included, that score at least as well."""
        scores = [self._shuffled_score(number + 1) for number in range(self.plan.permutations)]
        as_good = sum(score >= balanced_accuracy - 1e-12 for score in scores)
        return {"n": len(scores), "p_value": (as_good + 1) / (len(scores) + 1), "scores": scores}

    def batches_left_out(self) -> Json | None:
        """None where the batches do not allow it: a class must occur in two of them to be scored."""
        try:
            plan = replace(self.plan, group_by="batch", protocol="cv")
            return measure(self._score(self.dataset, plan, "batches"))
        except WorkStoppedError:
            raise
        except MsimgError:
            return None

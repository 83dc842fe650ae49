"""What the evaluation loop asks of a network, a baseline or the automatic choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import Classifier
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import Workers

_SCORED_AT_ONCE = 1024


@dataclass(frozen=True)
class Task:
    """One fit. The samples that will score it are not here."""

    training: Dataset  # holds every class; `training.groups` must be respected by any inner split
    classes: Sequence[str]  # none if the number in `training.study.values` is to be predicted
    seed: int
    title: str  # for progress lines: "fold 2/5"
    folder: Path  # for checkpoints; it exists, and outlives a kill
    validation: Dataset | None = None  # may pick the best epoch, in place of an inner split
    new_batches: bool = False  # whether the model is meant for batches that it has not seen


@dataclass(frozen=True)
class Member:
    preparation: Preparation
    classifier: Classifier
    share: float = 1.0


@dataclass(frozen=True)
class Fit:
    """A blend of members, whose shares sum to 1."""

    members: Sequence[Member]
    # For metrics.json. `history` is a list of {epoch, loss, validation_loss, validation_accuracy};
    # `candidates` is a list of {name, score, share}.
    details: Json = field(default_factory=dict)

    def probabilities(self, dataset: Dataset, among: Dataset | None = None) -> np.ndarray:
        """(samples, classes), or a number as (samples, 1).

        Batches are corrected from the samples of `among`, by default these. No label of theirs is read.
        """
        among = dataset if among is None else among
        members = [replace(one, preparation=one.preparation.for_dataset(among)) for one in self.members]
        return np.concatenate(list(map(Fit(members)._blend, dataset.in_parts(_SCORED_AT_ONCE))))

    def _blend(self, dataset: Dataset) -> np.ndarray:
        blend = [
            member.share * member.classifier.probabilities(prepare(member.preparation, dataset))
            for member in self.members
        ]
        return np.array(blend, np.float64).sum(axis=0)


class Learner(Protocol):
    """A frozen dataclass of settings: workers get it by pickle, and its repr tells whether a job resumes."""

    @property
    def name(self) -> str:
        """For people: "resnet50 on daps"."""

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        """How folds are spread over this machine, and how many at most run at once."""

    def check(self, dataset: Dataset) -> None:
        """Raise `MsimgError` now for anything that would make `fit` fail on this dataset."""

    def fit(self, task: Task) -> Fit: ...

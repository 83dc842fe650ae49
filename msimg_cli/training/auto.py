"""`--backbone auto`: the model that a user gets without choosing one."""

from dataclasses import dataclass, field

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.parallel import Workers
from msimg_cli.plugins import Problem, RepresentationOptions
from msimg_cli.preparation import Preparation, check_accepts
from msimg_cli.training.features import as_matrix, prepare
from msimg_cli.training.learner import Fit, Member, Task
from msimg_cli.training.ridge import fit_ridge


@dataclass(frozen=True)
class AutoLearner:
    budget: int | None = None
    options: RepresentationOptions = field(default_factory=RepresentationOptions)
    representation: str | None = None
    device: str = "auto"

    @property
    def name(self) -> str:
        return "auto"

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        return "none", None

    def check(self, dataset: Dataset) -> None:
        if self.representation and dataset.kind != "tensors":
            check_accepts(self.representation, dataset)

    def fit(self, task: Task) -> Fit:
        from dataclasses import replace

        training = task.training
        name = self.representation or ("cells" if training.kind == "runs" else "root")
        preparation = Preparation.fit(name, training, self.options)
        features, targets = prepare(preparation, training), training.targets(task.classes)
        ridge = fit_ridge(
            Problem(as_matrix(features), targets, training.groups, len(task.classes), task.seed)
        )
        score = float(np.mean(ridge.held_out.argmax(axis=1) == targets))
        tried = [{"name": f"ridge on {preparation.name}", "score": score, "share": 1.0}]
        classifier = replace(ridge.classifier, shape=features[0].shape)
        return Fit([Member(preparation, classifier)], {"candidates": tried})

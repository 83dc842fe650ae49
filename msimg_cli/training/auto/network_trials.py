"""Trying a network, which is trained anew in each inner fold."""

from dataclasses import replace

import numpy as np

from msimg_cli.evaluation.learner import Fit, Learner, Task
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.trial import Trial


def try_network(learner: Learner, task: Task, folds: InnerFolds) -> Trial:
    def fit(part: str, own: Task) -> Fit:
        # Beside the task's folder, not in it: networks claim a GPU through files in the folder above theirs.
        folder = task.folder.with_name(f"{task.folder.name} {learner.name} {part}".replace(" ", "-"))
        folder.mkdir(exist_ok=True)
        return learner.fit(replace(own, title=f"{task.title}, {learner.name}, {part}", folder=folder))

    held_out = []
    for number, (kept, held) in enumerate(folds.splits, 1):
        inner = fit(
            f"inner fold {number}", replace(task, training=folds.samples.subset(kept), validation=None)
        )
        held_out.append(inner.probabilities(folds.samples.subset(held)))
    return Trial(*folds.judge(np.concatenate(held_out)), lambda: fit("all samples", task).members[0])

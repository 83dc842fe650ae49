"""Training one trunk through several datasets in turn, under a new head each time."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.folds import classes_of
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.subjects import write_subjects
from msimg_cli.models.model import CONFIG
from msimg_cli.system.console import note
from msimg_cli.training.config import lineage_entry
from msimg_cli.training.transfer.choice import TrunkLearner
from msimg_cli.training.transfer.trunks import Trunk, read_trunk, write_trunk


def learnt_from(dataset: Dataset) -> np.ndarray:
    """The digests of its samples, and of any that chose its patches."""
    return np.union1d(dataset.digests, dataset.chooser_digests)


def _train_stage(learner: TrunkLearner, dataset: Dataset, folder: Path, seed: int, title: str) -> None:
    start, work = learner.trunk, folder / "work"
    (work / "fit").mkdir(parents=True, exist_ok=True)
    dataset = settle(dataset, Plan("external"))
    trunk = learner.fine_tuned(Task(dataset, classes_of(dataset), seed, title, work / "fit"))
    name = f"{start.backbone} {'fine-tuned' if start.weights else 'from scratch'}"
    lineage = [*start.lineage, lineage_entry(dataset, name, len(dataset))]
    trained_on = np.union1d(start.trained_on, learnt_from(dataset))
    write_subjects(folder, dataset, start.folder)
    write_trunk(folder, replace(trunk, lineage=lineage, trained_on=trained_on), dataset)


def train_chain(
    learner: TrunkLearner, datasets: Sequence[Dataset], folder: Path, seed: int = 0
) -> list[Path]:
    """Fine-tune `learner.trunk` on every sample of each dataset, and return the folder of each stage.

    They lie in `folder`, and each is a trunk-only model. Called again, this goes on where it was stopped.
    """
    stages = []
    for number, dataset in enumerate(datasets, 1):
        stage, title = folder / str(number), f"stage {number}/{len(datasets)}"
        if (stage / CONFIG).exists():
            note(f"{title}: done in an earlier try")
        else:
            note(f"{title}: {dataset.path.name}, {len(dataset)} samples")
            _train_stage(learner, dataset, stage, seed + number, title)
        shutil.rmtree(stage / "work", ignore_errors=True)
        learner = replace(learner, trunk=stage_trunk(stage))
        stages.append(stage)
    return stages


def stage_trunk(stage: Path) -> Trunk:
    """Named for the datasets that it has been through."""
    trunk = read_trunk(stage, "")
    return replace(trunk, name=", ".join(entry["dataset"] for entry in trunk.lineage))

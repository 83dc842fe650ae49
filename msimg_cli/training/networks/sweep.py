"""The score of one backbone at each patch count, patch size and way of placing patches."""

import shutil
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.folds import classes_of, declared_test_part, plan_folds
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import NO_DIGESTS, evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan
from msimg_cli.evaluation.settling import Settled, settle
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.reports.sweep_plot import plot_sweep
from msimg_cli.system import console
from msimg_cli.system.csv_files import write_csv
from msimg_cli.system.errors import MsimgError, UsageError, WorkStoppedError
from msimg_cli.system.json_files import Json, read_json, write_json
from msimg_cli.system.outputs import FolderKind, output_folder
from msimg_cli.training.choice import choose_learner
from msimg_cli.training.networks.settings import NetworkSettings

TABLE, PLOT = "sweep.csv", "sweep.png"
SWEEP_FOLDER = FolderKind("sweep", TABLE, b"method,patch_size,patches,", frozenset({TABLE, PLOT}))
_PLACE = ("method", "patch_size", "patches")
_FIGURES = ("balanced_accuracy", "low", "high", "accuracy", "macro_f1", "roc_auc", "chance")


@dataclass(frozen=True)
class Sweep:
    methods: tuple[str, ...]
    counts: tuple[int, ...]
    sizes: tuple[int, ...]
    backbone: str
    patches: PatchSettings
    network: NetworkSettings
    plan: Plan

    def learner(self, method: str, size: int, count: int) -> Learner:
        options = RepresentationOptions(replace(self.patches, patches=count, patch_size=size))
        return choose_learner(self.backbone, method, options, self.network)


def _without_test_part(dataset: Settled, plan: Plan) -> Settled:
    """Settings that were picked on the test part would spoil it for the model that is trained next."""
    if plan.protocol == "holdout" or not dataset.has_test_part:
        return dataset
    is_test = declared_test_part(dataset)
    console.note(f"the {is_test.sum()} test samples stay unseen; --protocol holdout would score on them")
    return dataset.subset(np.flatnonzero(~is_test)).with_samples(lambda sample: replace(sample, split=""))


def run_sweep(dataset: Dataset, sweep: Sweep, output: Path, force: bool) -> list[Json]:
    """Score every point on the same folds, and write the table and the plot. A killed sweep resumes.

    A point that fails has None for its figures, and does not stop the others.
    """
    if dataset.kind != "runs":
        raise MsimgError(f"{dataset.path}: holds {dataset.kind}; a sweep chooses patches, so it needs runs")
    settled = _without_test_part(settle(dataset, sweep.plan), sweep.plan)
    plan_folds(settled, sweep.plan, classes_of(settled), NO_DIGESTS)  # or refuse now
    # Candidates depend on the size alone, so the points that share them follow each other.
    places = list(product(sweep.methods, sweep.sizes, sweep.counts))
    for place in places:
        sweep.learner(*place).check(settled)
    with output_folder(output, SWEEP_FOLDER, force, job_key(settled, sweep)) as draft:
        work, points = draft / "points", []
        for number, (method, size, count) in enumerate(places, 1):
            console.note(f"point {number}/{len(places)}: {method}, {count} patches of {size} × {size}")
            folder = work / f"{method}-{size}-{count}"
            if not (done := folder.with_suffix(".json")).exists():
                folder.mkdir(parents=True, exist_ok=True)
                write_json(done, _score(settled, sweep, (method, size, count), folder))
                shutil.rmtree(folder)
            points.append(read_json(done))
        scored = [point for point in points if point["chance"]]
        if not scored:
            raise MsimgError(f"{dataset.path}: no point of the sweep could be scored")
        write_csv(draft / TABLE, [list(points[0]), *(list(point.values()) for point in points)])
        plot_sweep(scored, draft / PLOT)
        shutil.rmtree(work)
    return points


def _score(dataset: Dataset, sweep: Sweep, place: tuple[str, int, int], folder: Path) -> Json:
    point = dict(zip(_PLACE, place, strict=True))
    try:
        evaluation = evaluate(dataset, sweep.learner(*place), sweep.plan, folder, ship=False)
    except (UsageError, WorkStoppedError):
        raise
    except MsimgError as failure:
        console.error(str(failure))
        return point | dict.fromkeys(_FIGURES)
    metrics = measure(evaluation.scored)
    metrics["low"], metrics["high"] = metrics["intervals"]["balanced_accuracy"]
    return point | {key: metrics[key] for key in _FIGURES}

"""The score of one backbone at each patch count, patch size and way of placing patches."""

import shutil
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from msimg_cli import console
from msimg_cli.datasets.dataset import Dataset, fingerprint
from msimg_cli.errors import MsimgError, UsageError
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan
from msimg_cli.outputs import FolderKind, output_folder
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.reports.sweep_plot import plot_sweep
from msimg_cli.reports.wording import Table, figure, span
from msimg_cli.storage import Json, read_json, write_csv, write_json
from msimg_cli.training.network_learner import NetworkLearner
from msimg_cli.training.network_settings import NetworkSettings

TABLE, PLOT = "sweep.csv", "sweep.png"
SWEEP_FOLDER = FolderKind("sweep", TABLE, b"method,patch_size,patches,", frozenset({TABLE, PLOT}))
METHODS = ("daps", "grid")


@dataclass(frozen=True)
class Sweep:
    methods: tuple[str, ...]
    counts: tuple[int, ...]
    sizes: tuple[int, ...]
    backbone: str
    patches: PatchSettings
    network: NetworkSettings
    plan: Plan

    def learner(self, method: str, size: int, count: int) -> NetworkLearner:
        options = RepresentationOptions(replace(self.patches, patches=count, patch_size=size))
        return NetworkLearner(self.backbone, method, options, self.network)


def parse_numbers(text: str, option: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise UsageError(f"{option} {text}: give whole numbers above 0, such as 16,32,64")
    return tuple(sorted(set(map(int, words))))


def parse_methods(text: str) -> tuple[str, ...]:
    words = text.lower().replace(",", " ").split()
    if not words or not set(words) <= set(METHODS):
        raise UsageError(f"--method {text}: give daps, grid or daps,grid")
    return tuple(sorted(set(words)))


def run_sweep(dataset: Dataset, sweep: Sweep, output: Path, force: bool) -> list[Json]:
    """Score every point on the same folds, and write the table and the plot. A killed sweep resumes."""
    if dataset.kind != "runs":
        raise MsimgError(f"{dataset.path}: holds {dataset.kind}; a sweep chooses patches, so it needs runs")
    # Candidates depend on the size alone, so the points that share them follow each other.
    places = list(product(sweep.methods, sweep.sizes, sweep.counts))
    for place in places:
        sweep.learner(*place).check(dataset)
    with output_folder(output, SWEEP_FOLDER, force, fingerprint(dataset, sweep)) as draft:
        work, points = draft / "points", []
        for number, (method, size, count) in enumerate(places, 1):
            console.note(f"point {number}/{len(places)}: {method}, {count} patches of {size} × {size}")
            folder = work / f"{method}-{size}-{count}"
            if not (done := folder.with_suffix(".json")).exists():
                folder.mkdir(parents=True, exist_ok=True)
                write_json(done, _score(dataset, sweep, (method, size, count), folder))
                shutil.rmtree(folder)
            points.append(read_json(done))
        write_csv(draft / TABLE, [list(points[0]), *(list(point.values()) for point in points)])
        plot_sweep(points, draft / PLOT)
        shutil.rmtree(work)
    return points


def _score(dataset: Dataset, sweep: Sweep, place: tuple[str, int, int], folder: Path) -> Json:
    evaluation = evaluate(dataset, sweep.learner(*place), sweep.plan, folder, ship=False)
    metrics = measure(evaluation.scored, sweep.plan.seed)
    low, high = metrics["intervals"]["balanced_accuracy"]
    return {
        **dict(zip(("method", "patch_size", "patches"), place, strict=True)),
        **{"balanced_accuracy": metrics["balanced_accuracy"], "low": low, "high": high},
        **{key: metrics[key] for key in ("accuracy", "macro_f1", "roc_auc", "chance")},
    }


def sweep_table(points: list[Json]) -> Table:
    """Balanced accuracy, with the methods side by side."""
    methods = list(dict.fromkeys(point["method"] for point in points))
    rows: dict[tuple[int, int], list[str]] = {}
    for point in points:
        cell = f"{figure(point['balanced_accuracy'])} ({span([point['low'], point['high']])})"
        rows.setdefault((point["patch_size"], point["patches"]), []).append(cell)
    return [["patch size", "patches", *methods], *([*map(str, key), *cells] for key, cells in rows.items())]

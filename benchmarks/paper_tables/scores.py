"""One cell of a table: computed once, kept on disk, and printed with its interval."""

import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.job_key import job_key
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.evaluation.learner import Learner
from msimg_cli.evaluation.loop import NO_DIGESTS, evaluate
from msimg_cli.evaluation.metrics import measure
from msimg_cli.evaluation.result import Plan
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json, write_json

NOT_RUN = "–"
RESAMPLES = 4000

Score = Json | None  # None for a cell that was left out


def simulated_sheet(folder: Path, cohort: Cohort) -> Path:
    """Written once: to `bin`, a file that was written again is another file, and its scores would be lost."""
    sheet = folder / "samples.csv"
    return sheet if sheet.exists() else write_cohort(folder, cohort)


def binned(source: Path, work: Path, n_bins: int | None = None) -> Dataset:
    """What `msimg bin` makes of `source`, which may be a dataset already."""
    if n_bins is None and DATASET_FOLDER.holds(source):
        return open_dataset(source)
    folder = work / "datasets" / job_key(source.resolve(), n_bins)[:12] / name_of(source)
    folder.parent.mkdir(parents=True, exist_ok=True)
    built = build_dataset(resolve_inputs([str(source)]), folder, BinRequest(n_bins=n_bins), force=True)
    if built.failures:
        raise MsimgError(f"{source}: not every sample could be binned")
    return open_dataset(folder)


def name_of(source: Path) -> str:
    """A sheet is known by its folder."""
    name = source.name.split(".")[0]
    return source.resolve().parent.name if name == "samples" else name


@dataclass(frozen=True)
class Scorer:
    """Every learner gets the same folds of a dataset, so any two scores of it are paired."""

    plan: Plan
    work: Path
    skip: Sequence[str] = ()

    def __call__(self, title: str, dataset: Dataset, make_learner: Callable[[], Learner]) -> Score:
        """The learner is made only if it is needed, because that may mean training its trunk."""
        if any(re.search(pattern, title) for pattern in self.skip):
            return None
        learner = make_learner()
        folder = self.work / "scores" / job_key(dataset, learner, self.plan)
        if not (kept := folder.with_suffix(".json")).exists():
            start = time.process_time()
            folder.mkdir(parents=True, exist_ok=True)
            write_json(kept, {"title": title, **self._score(dataset, learner, folder)})
            shutil.rmtree(folder)
            note(f"{title}: {cell(read_json(kept))} in {time.process_time() - start:.0f} CPU s")
        return read_json(kept)

    def _score(self, dataset: Dataset, learner: Learner, folder: Path) -> Json:
        seen = learner.trunk.trained_on if hasattr(learner, "trunk") else NO_DIGESTS
        scored = evaluate(dataset, learner, self.plan, folder, ship=False, unscored=seen).scored
        metrics, groups = measure(scored), np.unique(scored.groups, return_inverse=True)[1]
        return {
            **{name: metrics[name] for name in ("accuracy", "macro_f1", "intervals")},
            "answers": np.bincount(groups),
            "right": np.bincount(groups, scored.probabilities.argmax(axis=1) == scored.targets),
        }


def gain(scores: Sequence[Score], others: Sequence[Score]) -> tuple[float, float, float] | None:
    """The mean gain in accuracy over `others`, and its 95 % interval from a paired bootstrap over groups."""
    pairs = [pair for pair in zip(scores, others, strict=True) if None not in pair]
    if not pairs or any(own["answers"] != other["answers"] for own, other in pairs):
        return None
    answers = np.array(pairs[0][0]["answers"])
    gained = np.mean([np.subtract(own["right"], other["right"]) for own, other in pairs], axis=0)
    drawn = np.random.default_rng(0).integers(len(answers), size=(RESAMPLES, len(answers)))
    low, high = np.quantile(gained[drawn].sum(axis=1) / answers[drawn].sum(axis=1), [0.025, 0.975])
    return gained.sum() / answers.sum(), low, high


def direction(found: tuple[float, float, float]) -> int:
    """1 or -1 if the whole interval of a gain lies on that side of 0, else 0."""
    return int(found[1] > 1e-9) - int(found[2] < -1e-9)


def cell(score: Score, metric: str = "accuracy") -> str:
    return "{:.2f} ({:.2f}–{:.2f})".format(score[metric], *score["intervals"][metric]) if score else NOT_RUN


def gain_cell(scores: Sequence[Score], others: Sequence[Score]) -> str:
    """In percentage points, and bold if the interval leaves out 0."""
    if (found := gain(scores, others)) is None:
        return NOT_RUN
    text = "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*(100 * value for value in found))
    return f"**{text}**" if direction(found) else text


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)

"""The one evaluation loop. Whatever is fitted is fitted inside `Learner.fit`, which sees no scored sample."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.folds import Fold, classes_of, plan_folds, protocol_of, regrouped
from msimg_cli.evaluation.learner import Learner, Task
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.result import Evaluation, Plan, Scored
from msimg_cli.models.calibration import fit_temperature, soften
from msimg_cli.system.arrays import Arrays, copied, read_arrays, write_arrays
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import on_cluster, spread

NO_DIGESTS = np.empty(0, np.uint64)
_WORK = "work"
_Outcome = tuple[Arrays, Json]


@dataclass(frozen=True)
class _FoldRunner:
    """Fits one fold and stores what came of it, so that a rerun or another machine need not."""

    dataset: Dataset
    learner: Learner
    classes: Sequence[str]
    seed: int
    folder: Path

    def __call__(self, numbered: tuple[int, Fold]) -> _Outcome:
        number, fold = numbered
        work = self.folder / _WORK / f"fold-{number}"
        result = work.with_suffix(".safetensors")
        if result.exists():
            note(f"{fold.title}: done in an earlier try")
        else:
            work.mkdir(parents=True, exist_ok=True)
            write_arrays(result, *self._fit(number, fold, work))
            shutil.rmtree(work, ignore_errors=True)
        arrays, facts = read_arrays(result)
        return copied(arrays), facts

    def _fit(self, number: int, fold: Fold, work: Path) -> _Outcome:
        training = self.dataset.subset(fold.training)
        validation = None if fold.validation is None else self.dataset.subset(fold.validation)
        seed = (self.seed * 1009 + number) % 2**31
        fit = self.learner.fit(Task(training, self.classes, seed, fold.title, work, validation))
        arrays = {}
        if len(fold.scored):
            arrays["scored"] = fit.probabilities(self.dataset.subset(fold.scored))
        if validation and fold.ships:
            arrays["validation"] = fit.probabilities(validation)
        if not all(np.isfinite(probabilities).all() for probabilities in arrays.values()):
            raise MsimgError(f"{fold.title}: {self.learner.name} gave NaN; try a lower --learning-rate")
        members = save_members(self.folder, f"fit{number}", fit, training) if fold.ships else []
        return arrays, {"details": fit.details, "members": members}


def _check_patches(dataset: Dataset, folds: Sequence[Fold]) -> None:
    if not dataset.patches:
        return
    scored = dataset.digests[np.concatenate([fold.scored for fold in folds])]
    if not np.isin(scored, dataset.chooser_digests).any():
        return
    if dataset.patches["uses_labels"]:
        raise MsimgError(
            f"{dataset.path}: its patches were chosen by the labels of samples that would now be scored; "
            "train on the dataset of runs with --rank-by contrast, which chooses inside each fold"
        )
    warn(
        "the patches were placed by the signal, though not the labels, of samples that are now scored; "
        "train on the dataset of runs to place them inside each fold"
    )


def _scored(dataset: Dataset, classes: list[str], parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Scored:
    """`parts` are each fold's positions and probabilities. The result is in the dataset's order."""
    positions, probabilities = map(np.concatenate, zip(*parts, strict=True))
    folds = np.repeat(np.arange(len(parts)) + 1, [len(part[0]) for part in parts])
    order = np.argsort(positions, kind="stable")
    positions = positions[order]
    entries = [dataset.entries[index] for index in positions]
    targets, groups = dataset.targets(classes)[positions], dataset.groups[positions]
    return Scored(classes, entries, targets, groups, folds[order], probabilities[order])


def _temperature(scored: Scored) -> float:
    return fit_temperature(scored.probabilities, scored.targets, scored.groups)


def forget_folds(folder: Path) -> None:
    """Drop what `evaluate` keeps for a rerun. Whoever ships a model does so once it is complete."""
    shutil.rmtree(folder / _WORK, ignore_errors=True)


def evaluate(
    dataset: Dataset,
    learner: Learner,
    plan: Plan,
    folder: Path,
    ship: bool = True,
    unscored: np.ndarray = NO_DIGESTS,
) -> Evaluation:
    """Score `learner` and, if asked to `ship`, write the members of its model into `folder`.

    A call that was interrupted resumes from `folder`, so one folder serves one set of arguments.
    """
    classes, grouped, protocol = classes_of(dataset), regrouped(dataset, plan), protocol_of(dataset, plan)
    folds = [
        replace(fold, ships=fold.ships and ship) for fold in plan_folds(grouped, plan, classes, unscored)
    ]
    _check_patches(dataset, folds)
    learner.check(dataset)
    seen = np.flatnonzero(np.isin(dataset.digests, unscored))
    if len(seen) and ship:
        warn(f"never scored, as an earlier stage learnt from them: {some(dataset.ids[i] for i in seen)}")
    fits = list(folds)
    if ship and protocol != "holdout":
        fits.append(Fold("final model", np.arange(len(dataset)), np.empty(0, np.int64), ships=True))

    runner = _FoldRunner(grouped, learner, classes, plan.seed, folder.absolute())
    workers, most = ("processes", None) if on_cluster() else learner.fold_workers(dataset)
    outcomes = list(spread(runner, list(enumerate(fits, 1)), workers, most=most))
    if not ship:
        forget_folds(folder)

    parts = [(fold.scored, arrays["scored"]) for fold, (arrays, _) in zip(folds, outcomes, strict=False)]
    if protocol == "holdout":
        pairs = zip(folds, outcomes, strict=True)
        held = [
            (f.validation, a["validation"]) for f, (a, _) in pairs if f.ships and f.validation is not None
        ]
        temperature = _temperature(_scored(dataset, classes, held)) if held else 1.0
        ensemble = soften(np.mean([probabilities for _, probabilities in parts], axis=0), temperature)
        scored = _scored(dataset, classes, [(folds[0].scored, ensemble)])
    else:
        scored = _scored(dataset, classes, parts)
        temperature = _temperature(scored)
    shipped = [facts["members"] for _, facts in outcomes if facts["members"]]
    members = [member | {"share": member["share"] / len(shipped)} for fit in shipped for member in fit]
    trained = np.unique(np.concatenate([fit.training for fit in fits]))
    return Evaluation(
        protocol,
        scored,
        [facts["details"] for _, facts in outcomes],
        members,
        temperature,
        dataset.digests[trained],
        [] if protocol == "cv" else [_scored(dataset, classes, [part]) for part in parts],
    )

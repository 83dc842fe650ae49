"""The one evaluation loop. Whatever is fitted is fitted inside `Learner.fit`, which sees no scored sample."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.folds import (
    Fold,
    classes_of,
    leave_batches_out,
    outside_test_part,
    plan_batch_folds,
    plan_folds,
    protocol_of,
)
from msimg_cli.evaluation.held_out import HeldOut, Outcome, Predicted
from msimg_cli.evaluation.learner import Fit, Learner, Task
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.result import Evaluation, Plan
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.splits import inner_folds
from msimg_cli.system.arrays import Arrays, copied, read_arrays, write_arrays
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import on_cluster, spread

NO_DIGESTS = np.empty(0, np.uint64)
_WORK = "work"
_THRESHOLD_FOLDS = 4
_MOST_SHOWN = 2000  # samples that are not scored, but help to correct the batches of those that are


@dataclass(frozen=True)
class _FoldRunner:
    """Fits one fold and stores what came of it, so that a rerun or another machine need not."""

    dataset: Dataset
    learner: Learner
    classes: Sequence[str]
    plan: Plan
    folder: Path
    new_batches: bool
    untested: np.ndarray  # the positions of all samples but the test part of holdout

    def __call__(self, numbered: tuple[int, Fold]) -> Outcome:
        number, fold = numbered
        work = self.folder / _WORK / f"fold-{number}"
        result = work.with_suffix(".safetensors")
        if result.exists():
            note(f"{fold.title}: done in an earlier try")
        else:
            write_arrays(result, *self._run(number, fold, work))
            shutil.rmtree(work, ignore_errors=True)
        stored, facts = read_arrays(result)
        arrays = copied(stored)
        own = [Predicted(arrays["own_positions"], arrays["own"])] if "own" in arrays else []
        scored = Predicted(fold.scored, arrays.get("scored", np.empty(0)))
        return Outcome(fold, scored, own, facts["details"], facts["members"])

    def _run(self, number: int, fold: Fold, work: Path) -> tuple[Arrays, Json]:
        seed = (self.plan.seed * 1009 + number) % 2**31
        fit, training = self._fit(fold, seed, work)
        arrays = {}
        if fold.in_ensemble and fold.validation is not None:
            own = self._predict(fit, fold.title, fold.validation, fold.training)
            arrays = {"own_positions": fold.validation, "own": own}
        elif self.plan.sets_threshold and len(fold.scored):
            arrays = self._within_training(fold, seed, work)
        if len(fold.scored):
            visible = fold.scored if fold.in_ensemble else self.untested
            arrays["scored"] = self._predict(fit, fold.title, fold.scored, visible)
        members = save_members(self.folder, f"fit{number}", fit, training) if fold.ships else []
        return arrays, {"details": fit.details, "members": [member | {"fit": number} for member in members]}

    def _fit(self, fold: Fold, seed: int, work: Path) -> tuple[Fit, Dataset]:
        work.mkdir(parents=True, exist_ok=True)
        training = self.dataset.subset(fold.training)
        validation = None if fold.validation is None else self.dataset.subset(fold.validation)
        task = Task(training, self.classes, seed, fold.title, work, validation, self.new_batches)
        return self.learner.fit(task), training

    def _predict(self, fit: Fit, title: str, scored: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """The `visible` samples of their batches come with them, as `predict` is given whole batches."""
        batches = self.dataset.study.batches
        shared = set(batches[scored]) - {""}
        others = np.setdiff1d(visible[[batch in shared for batch in batches[visible]]], scored)
        shown = np.union1d(scored, np.random.default_rng(0).permutation(others)[:_MOST_SHOWN])
        outputs = fit.probabilities(self.dataset.subset(scored), self.dataset.subset(shown))
        if not np.isfinite(outputs).all():
            raise MsimgError(f"{title}: {self.learner.name} gave NaN; try a lower --learning-rate")
        return outputs

    def _within_training(self, fold: Fold, seed: int, work: Path) -> Arrays:
        """Held-out predictions for the fold's own training samples, on which its threshold is set."""
        parts, study = [], self.dataset.study[fold.training]
        for number, (rest, held) in enumerate(inner_folds(study, _THRESHOLD_FOLDS, seed, fold.by_batch), 1):
            inner = Fold(f"{fold.title}, threshold {number}", fold.training[rest], fold.training[held])
            fit, _ = self._fit(inner, seed, work / f"threshold-{number}")
            parts.append(
                Predicted(inner.scored, self._predict(fit, inner.title, inner.scored, fold.training))
            )
        return dict(zip(("own_positions", "own"), Predicted.joined(parts), strict=True)) if parts else {}


def _chose_patches(dataset: Dataset, folds: Sequence[Fold]) -> bool:
    return any(np.isin(dataset.digests[fold.scored], dataset.chooser_digests).any() for fold in folds)


def _check_patches(dataset: Dataset, folds: Sequence[Fold]) -> None:
    if not (dataset.patches and _chose_patches(dataset, folds)):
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
    """Score `learner`. If asked to `ship`, also leave batches out, and write its members into `folder`.

    A call that was interrupted resumes from `folder`, so one folder serves one set of arguments.
    """
    dataset = settle(dataset, plan)
    classes, protocol = classes_of(dataset), protocol_of(dataset, plan)
    folds = plan_folds(dataset, plan, classes, unscored)
    _check_patches(dataset, folds)
    learner.check(dataset)
    seen = np.flatnonzero(np.isin(dataset.digests, unscored))
    if len(seen) and ship:
        warn(f"never scored, as an earlier stage learnt from them: {some(dataset.ids[i] for i in seen)}")
    main = [replace(fold, ships=ship and fold.in_ensemble) for fold in folds]
    if ship and protocol != "holdout":
        main.append(Fold("final model", np.arange(len(dataset)), np.empty(0, np.int64), ships=True))
    by_batch, are_new = plan_batch_folds(dataset, plan, folds, unscored), leave_batches_out(dataset, folds)
    for_new_batches, untested = bool(by_batch) or are_new, outside_test_part(dataset, folds)
    is_tainted = dataset.patches and dataset.patches["uses_labels"] and _chose_patches(dataset, by_batch)
    if not ship or is_tainted or (are_new and protocol != "holdout"):
        by_batch = []

    runner = _FoldRunner(dataset, learner, classes, plan, folder.absolute(), for_new_batches, untested)
    workers, most = ("processes", None) if on_cluster() else learner.fold_workers(dataset)
    outcomes = list(spread(runner, list(enumerate([*main, *by_batch], 1)), workers, most=most))
    if not ship:
        forget_folds(folder)

    held_out = HeldOut(dataset, classes, dataset.targets(classes) if classes else dataset.study.values, plan)
    of_folds, of_batches = outcomes[: len(folds)], outcomes[len(main) :]
    calibration = held_out.for_new_samples(of_folds, of_batches, getattr(learner, "tunes_confidence", False))
    is_complete = calibration.threshold if plan.sets_threshold else classes or np.isfinite(calibration.margin)
    if ship and not is_complete:
        raise MsimgError(f"{dataset.path}: too few independent samples to set a threshold or an interval on")
    scored = held_out.ensemble(of_folds, calibration) if protocol == "holdout" else held_out.pooled(of_folds)
    scored = replace(scored, new_batches=are_new)
    left_out = replace(held_out.pooled(of_batches), new_batches=True) if of_batches else None
    shipped = [outcome.members for outcome in outcomes if outcome.members]
    return Evaluation(
        protocol,
        scored,
        [outcome.details for outcome in outcomes[: len(main)]],
        [member | {"share": member["share"] / len(shipped)} for fit in shipped for member in fit],
        calibration,
        dataset.digests[np.unique(np.concatenate([fit.training for fit in main]))],
        [] if protocol == "cv" else [held_out.scored([own.scored], [calibration]) for own in of_folds],
        scored if are_new else left_out,
    )

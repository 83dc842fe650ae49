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
from msimg_cli.evaluation.held_out import HeldOut, Predicted
from msimg_cli.evaluation.learner import Fit, Learner, Task
from msimg_cli.evaluation.members import save_members
from msimg_cli.evaluation.result import Evaluation, Plan, Scored
from msimg_cli.evaluation.settling import settle
from msimg_cli.evaluation.splits import inner_folds
from msimg_cli.models.calibration import Calibration
from msimg_cli.system.arrays import Arrays, copied, read_arrays, write_arrays
from msimg_cli.system.console import note, some, warn
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import on_cluster, spread

NO_DIGESTS = np.empty(0, np.uint64)
_WORK = "work"
_THRESHOLD_FOLDS = 4
_MOST_SHOWN = 2000  # samples that are not scored, but help to correct the batches of those that are
_Outcome = tuple[Arrays, Json]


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

    def __call__(self, numbered: tuple[int, Fold]) -> _Outcome:
        number, fold = numbered
        work = self.folder / _WORK / f"fold-{number}"
        result = work.with_suffix(".safetensors")
        if result.exists():
            note(f"{fold.title}: done in an earlier try")
        else:
            write_arrays(result, *self._run(number, fold, work))
            shutil.rmtree(work, ignore_errors=True)
        arrays, facts = read_arrays(result)
        return copied(arrays), facts

    def _run(self, number: int, fold: Fold, work: Path) -> _Outcome:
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


def _own(arrays: Arrays) -> list[Predicted]:
    """The predictions that a fold made within its own training part, if it made any."""
    return [Predicted(arrays["own_positions"], arrays["own"])] if "own" in arrays else []


def _cross_validated(
    held_out: HeldOut, folds: Sequence[Fold], outcomes: Sequence[_Outcome]
) -> tuple[Scored, Calibration]:
    """The calibrated predictions, and the calibration that all of them together give for new samples."""
    parts = [
        Predicted(fold.scored, arrays["scored"]) for fold, (arrays, _) in zip(folds, outcomes, strict=True)
    ]
    if held_out.plan.sets_threshold:
        calibrations = [held_out.calibration(_own(arrays)) for arrays, _ in outcomes]
    else:
        calibrations = held_out.from_other_folds(parts, folds[0].by_batch)
    return held_out.scored(parts, calibrations), held_out.calibration(parts)


def _ensemble(held_out: HeldOut, parts: Sequence[Predicted], calibration: Calibration) -> Scored:
    """The temperature was fitted to single models, so it is applied to each before they are averaged."""
    mean = np.mean([held_out.calibrated(part, calibration) for part in parts], axis=0)
    return held_out.scored([Predicted(parts[0].positions, mean)], [replace(calibration, temperature=1.0)])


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
    untested = outside_test_part(dataset, folds)
    runner = _FoldRunner(
        dataset, learner, classes, plan, folder.absolute(), bool(by_batch) or are_new, untested
    )
    is_tainted = dataset.patches and dataset.patches["uses_labels"] and _chose_patches(dataset, by_batch)
    if not ship or is_tainted or (are_new and protocol != "holdout"):
        by_batch = []

    workers, most = ("processes", None) if on_cluster() else learner.fold_workers(dataset)
    outcomes = list(spread(runner, list(enumerate([*main, *by_batch], 1)), workers, most=most))
    if not ship:
        forget_folds(folder)

    held_out = HeldOut(dataset, classes, dataset.targets(classes) if classes else dataset.study.values, plan)
    parts = [
        Predicted(fold.scored, arrays["scored"]) for fold, (arrays, _) in zip(folds, outcomes, strict=False)
    ]
    if protocol == "holdout":
        calibration = held_out.calibration(
            [own for arrays, _ in outcomes[: len(folds)] for own in _own(arrays)]
        )
    else:
        scored, calibration = _cross_validated(held_out, folds, outcomes[: len(folds)])
    left_out = None
    if by_batch:
        left_out, for_new_batches = _cross_validated(held_out, by_batch, outcomes[len(main) :])
        calibration = replace(for_new_batches, threshold=for_new_batches.threshold or calibration.threshold)
    if protocol == "holdout":
        scored = _ensemble(held_out, parts, calibration)
    if ship and not (
        calibration.threshold if plan.sets_threshold else classes or np.isfinite(calibration.margin)
    ):
        raise MsimgError(f"{dataset.path}: too few independent samples to set a threshold or an interval on")

    shipped = [facts["members"] for _, facts in outcomes if facts["members"]]
    scored = replace(scored, new_batches=are_new)
    return Evaluation(
        protocol,
        scored,
        [facts["details"] for _, facts in outcomes[: len(main)]],
        [member | {"share": member["share"] / len(shipped)} for fit in shipped for member in fit],
        calibration,
        dataset.digests[np.unique(np.concatenate([fit.training for fit in main]))],
        [] if protocol == "cv" else [held_out.scored([part], [calibration]) for part in parts],
        scored if are_new else left_out and replace(left_out, new_batches=True),
    )

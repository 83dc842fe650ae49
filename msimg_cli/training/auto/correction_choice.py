"""`--correct`: which of the steps that make batches alike are used."""

from dataclasses import replace
from functools import cache

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Task
from msimg_cli.training.auto.candidates import Candidate, Correction, View
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.trials import Trial, try_discriminants
from msimg_cli.training.auto.views import Views

_MARGIN = 1.5  # the evidence that it takes to leave out QCs or centring, or to add the filters
_CENTRING_COST = 0.25  # the part of a model's skill that centring can lose on a plate of one class


def has_qcs(dataset: Dataset) -> bool:
    batches = set(dataset.study.batches) - {""}
    return any(entry.sample.role == "qc" and entry.sample.batch in batches for entry in dataset.controls)


def choose_correction(asked: str, view: View, task: Task, views: Views, folds: InnerFolds) -> Correction:
    """What was `asked` for or, for "auto", what suits one quick candidate on the inner folds."""

    @cache
    def trial(option: Correction) -> Trial:
        return try_discriminants([Candidate("plain", view)], option, views, folds)[0]

    def better(usual: Correction, other: Correction) -> Correction:
        return other if other != usual and trial(other).evidence > trial(usual).evidence + _MARGIN else usual

    chooses = asked == "auto" and bool(folds.splits)
    qc = asked in ("auto", "qc") and has_qcs(task.training)
    best = Correction(qc, centre=asked == "centre" or (chooses and task.new_batches))
    if chooses and folds.leave_batches_out:  # folds within batches cannot show what a new one needs
        best = better(best, replace(best, centre=False))
        best = better(best, replace(best, qc=False))
    if chooses and task.training.controls and task.training.binning.has_features:
        best = better(best, replace(best, filters=True))
    if best.centre and folds.leave_batches_out:
        centred, plain = (trial(replace(best, centre=centre)).score or 0 for centre in (True, False))
        chance = 1 / folds.n_classes if folds.n_classes else 0
        best = replace(best, cautious=centred - plain < _CENTRING_COST * (plain - chance))
    return best

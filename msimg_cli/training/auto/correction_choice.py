"""`--correct`: which of the steps that make batches alike are used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Task
from msimg_cli.steps.batch_correction import FEWEST_TO_CENTRE
from msimg_cli.steps.feature_filter import FeatureFilter
from msimg_cli.training.auto.candidates import Candidate, Correction
from msimg_cli.training.auto.inner_folds import NEARLY_PERFECT, InnerFolds
from msimg_cli.training.auto.trials import Trial, try_discriminants
from msimg_cli.training.auto.views import Views

_MARGIN = 1.5  # the evidence that it takes to leave out QCs or centring, or to add the filters
_CENTRING_COST = 0.25  # the part of a model's skill that centring can lose on a plate of one class
_LEAST_FILTERED = 0.2  # of the features: dropping fewer hardly changes a model that weighs them


def has_qcs(dataset: Dataset) -> bool:
    batches = set(dataset.study.batches) - {""}
    return any(entry.sample.role == "qc" and entry.sample.batch in batches for entry in dataset.controls)


def _can_compare(folds: InnerFolds) -> bool:
    """Folds cannot show what a new batch needs if they lie within batches, or if those are tiny."""
    study = folds.samples.study
    sizes = Counter(batch for batch, _ in set(zip(study.batches, study.groups, strict=True)))
    return folds.leave_batches_out and median(sizes.values()) >= FEWEST_TO_CENTRE


def _is_worth_filtering(samples: Dataset) -> bool:
    if not (samples.controls and samples.binning.has_features):
        return False
    return bool(FeatureFilter.fit(samples).kept.mean() <= 1 - _LEAST_FILTERED)


def choose_correction(
    asked: str, candidates: Sequence[Candidate], task: Task, views: Views, folds: InnerFolds
) -> tuple[Correction, list[Trial]]:
    """What was `asked` for or, for "auto", what suits the first candidate, and the trials of all under it."""
    chooses = asked == "auto" and bool(folds.splits)
    qc = asked in ("auto", "qc") and has_qcs(task.training)
    usual = Correction(qc, centre=asked == "centre" or (chooses and task.new_batches))
    lesser = []
    if _can_compare(folds):
        options = [Correction(qc), Correction(centre=usual.centre), Correction()]
        lesser = [option for option in dict.fromkeys(options) if option != usual]
    trials = try_discriminants(candidates, usual, views, folds, lesser)
    tried = dict(zip([usual, *lesser], [trials[0], *trials[len(candidates) :]], strict=True))

    best = usual
    if chooses:
        best = max(tried, key=lambda option: tried[option].evidence + _MARGIN * (option == usual))
    if chooses and (tried[best].score or 0) < NEARLY_PERFECT and _is_worth_filtering(folds.samples):
        (filtered,) = try_discriminants(candidates[:1], replace(best, filters=True), views, folds)
        best = replace(best, filters=filtered.evidence > tried[best].evidence + _MARGIN)
    if best != usual:
        trials = try_discriminants(candidates, best, views, folds)
    if best.centre and lesser:
        centred, plain = (tried[Correction(best.qc, centre)] for centre in (True, False))
        skill = (plain.score or 0) - (1 / folds.n_classes if folds.n_classes else 0)
        is_needed = (centred.score or 0) - (plain.score or 0) > _CENTRING_COST * skill
        best = replace(best, cautious=not (is_needed and centred.evidence > plain.evidence + _MARGIN))
    return best, trials[: len(candidates)]

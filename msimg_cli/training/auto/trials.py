"""Trying candidates on the inner folds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from msimg_cli.evaluation.learner import Fit, Learner, Task
from msimg_cli.system.algebra import softmax
from msimg_cli.training.auto.candidates import MODELS, Candidate, Correction
from msimg_cli.training.auto.classifier import Tuning
from msimg_cli.training.auto.discriminant import Design, Discriminant, noise_of_means, small_class_bonus
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.views import Views
from msimg_cli.training.losses import balanced_weights, best_scale

PENALTIES = (10, 1, 0.1, 0.01)
_PENALTY_SPREAD = 1.5  # of a log-normal prior


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    evidence: float  # the log of its probability, given the inner folds, up to a constant
    score: float | None  # balanced accuracy or R² on the inner folds, if there are any
    tuning: Tuning | None = None  # of a discriminant, as is the next
    held_out: np.ndarray | None = None  # its scores (samples, classes), in the order of `InnerFolds.held`
    share: float = 0.0  # of the blend, once all have been tried


def _usual_penalty(design: Design, folds: InnerFolds) -> float:
    """Markers picked from many vary less in training than they will later, which calls for more shrinkage.

    Neighbouring points of a spectrum vary together, so their covariance is worth more than a table's.
    """
    return 3 if design.markers else 1 if folds.samples.binning.has_features else 0.03


def _for_classes(
    scores: np.ndarray, remoteness: np.ndarray, folds: InnerFolds
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Probabilities for each penalty, and the other fields of `Tuning` that give them."""
    truth, groups = folds.truth, folds.samples.groups
    noise = np.concatenate(
        [np.tile(noise_of_means(folds.targets[a], groups[a]), (len(b), 1)) for a, b in folds.splits]
    )
    leads = scores[:, np.arange(len(truth)), truth] - scores.mean(axis=2)
    lost = np.clip(1 - leads @ balanced_weights(truth) / len(truth), 0, 1)
    logits = (scores + small_class_bonus(noise, lost[:, None, None], noise.mean())) / remoteness
    scales = best_scale(logits, truth, folds.n_groups)[1]
    return softmax(scales[:, None, None] * logits), scales, lost, float(noise.mean())


def _for_a_number(scores: np.ndarray, folds: InnerFolds) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    codings = [folds.coding(kept) for kept, held in folds.splits for _ in held]
    means, spreads = np.array([(coding.mean, coding.spread) for coding in codings]).T
    deviations = np.diff(scores)[..., 0] * spreads / 2
    scales = (deviations @ (folds.truth - means) / (np.vecdot(deviations, deviations) + 1e-300)).clip(0, 4)
    return (means + scales[:, None] * deviations)[..., None], scales, np.zeros_like(scales), 1.0


def _tuned(
    candidate: Candidate, design: Design, scores: np.ndarray, remoteness: np.ndarray, folds: InnerFolds
) -> list[Trial]:
    answers, scales, lost, noise = (
        _for_classes(scores, remoteness, folds) if folds.n_classes else _for_a_number(scores, folds)
    )
    trials = []
    for at, penalty in enumerate(PENALTIES):
        evidence, score = folds.judge(answers[at])
        # An unusual penalty, or one design of many, must earn its place with more evidence.
        surprise = math.log(penalty / _usual_penalty(design, folds)) / _PENALTY_SPREAD
        evidence -= surprise**2 / 2 + math.log(len(MODELS[candidate.model]))
        tuning = Tuning(design, penalty, float(scales[at]), float(lost[at]), noise)
        trials.append(Trial(candidate, evidence, score, tuning, scores[at]))
    return trials


def try_discriminants(
    candidates: Sequence[Candidate],
    correction: Correction,
    views: Views,
    folds: InnerFolds,
    lesser: Sequence[Correction] = (),
) -> list[Trial]:
    """The best design and penalty of each candidate. All have the same view.

    One more trial follows for each `lesser` correction: the first candidate's, when the held-out batches
    get only that.
    """
    if not folds.splits:
        first = [(candidate, MODELS[candidate.model][0]) for candidate in candidates]
        return [Trial(c, 0, None, Tuning(design, _usual_penalty(design, folds))) for c, design in first]
    scores, remoteness = defaultdict(list), defaultdict(list)
    for kept, held in folds.splits:
        memberships = folds.coding(kept).memberships(folds.targets[kept])
        part = views.training(candidates[0].view, correction, kept, memberships)
        limited = part.embedded(with_kernel=False)[0].limited
        inputs = {own: limited(views.held_out(part, held, own)) for own in (correction, *lesser)}
        for candidate in candidates:
            for design in MODELS[candidate.model]:
                embedding, statistics = part.embedded(design.weighting == "kernel")
                fitted = Discriminant.fit(statistics, design, PENALTIES)
                for own in inputs if candidate is candidates[0] else [correction]:
                    unseen = embedding.kernel.beside(inputs[own]) if embedding.kernel else inputs[own]
                    unseen = unseen[:, fitted.kept] * fitted.gains
                    scores[design, own].append(fitted.scores(unseen))
                    remoteness[design, own].append(fitted.remoteness(unseen))

    def best(candidate: Candidate, own: Correction) -> Trial:
        trials = [
            trial
            for design in MODELS[candidate.model]
            for trial in _tuned(
                candidate, design, np.hstack(scores[design, own]), np.vstack(remoteness[design, own]), folds
            )
        ]
        return max(trials, key=lambda trial: trial.evidence)

    return [best(one, correction) for one in candidates] + [best(candidates[0], own) for own in lesser]


def fit_network(learner: Learner, task: Task, part: str) -> Fit:
    # Beside the task's folder, not in it: networks claim a GPU through files in the folder above theirs.
    folder = task.folder.with_name(f"{task.folder.name} {learner.name} {part}".replace(" ", "-"))
    folder.mkdir(exist_ok=True)
    return learner.fit(replace(task, title=f"{task.title}, {learner.name}, {part}", folder=folder))


def try_network(candidate: Candidate, learner: Learner, task: Task, folds: InnerFolds) -> Trial:
    held_out = []
    for number, (kept, held) in enumerate(folds.splits, 1):
        inner = replace(task, training=folds.samples.subset(kept), validation=None)
        fit = fit_network(learner, inner, f"inner fold {number}")
        held_out.append(fit.probabilities(folds.samples.subset(held)))
    return Trial(candidate, *folds.judge(np.concatenate(held_out)))

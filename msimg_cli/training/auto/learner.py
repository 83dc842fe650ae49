"""`--backbone auto`: candidates weighed on inner folds, and shipped as a blend. See docs/auto.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.evaluation.learner import Fit, Learner, Member, Task
from msimg_cli.plugins import PICTURES, RepresentationOptions, State
from msimg_cli.steps.chain import check_accepts
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.parallel import Workers
from msimg_cli.training.auto import final_fit
from msimg_cli.training.auto.candidates import Candidate, Correction, View, candidates_for
from msimg_cli.training.auto.correction_choice import choose_correction, has_qcs
from msimg_cli.training.auto.inner_folds import MOST_MEMBERS, NEARLY_PERFECT, InnerFolds, shares
from msimg_cli.training.auto.trials import Trial, fit_network, try_discriminants, try_network
from msimg_cli.training.auto.views import Views
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.pretrained.learner import FewShotLearner, kind_of

# Values in a dataset of spectra. Fewer do not repay starting processes; more would fill memory in each.
_WORTH_PROCESSES = range(100_000, 50_000_000)
_ENOUGH_TO_STOP = 600  # held-out samples: if one view gets nearly all of them right, no other is tried
_FEW_SHOT = "pretrained few-shot learner"
_FEW_SHOT_SHARES = (4, 8, 16, 32), (0.8, 0.6, 0.4, 0.2)  # samples a class, and the share at each


def _few_shot_share(samples: Dataset, n_classes: int) -> float:
    """It has nothing to tune, and a few samples could not judge it, so their number sets its share.

    It is too slow for the pixels of a map.
    """
    suits = samples.binning.has_features or kind_of(samples) == "spectra"
    if not (suits and n_classes) or samples.entries[0].pixel or len(samples) >= _ENOUGH_TO_STOP:
        return 0
    return float(np.interp(len(samples) / n_classes, *_FEW_SHOT_SHARES, right=0))


def _few_shot_members(task: Task, share: float) -> Iterator[Member]:
    """They store no trunk, since the blend is no source for `transfer`."""
    for one in FewShotLearner().fit(task).members:
        classifier = replace(cast(Any, one.classifier), stored=partial(State, {"name": _FEW_SHOT}))
        yield Member(one.preparation, classifier, share * one.share)


def _by_view(candidates: Sequence[Candidate]) -> dict[View, list[Candidate]]:
    """The discriminants among them. Those of one view share most of their work."""
    own = [candidate for candidate in candidates if not candidate.is_network]
    return {one.view: [other for other in own if other.view == one.view] for one in own}


@dataclass(frozen=True)
class AutoLearner:
    tunes_confidence: ClassVar[bool] = True  # on its inner folds

    budget: int | None = None  # how many candidates; None is all but the networks
    options: RepresentationOptions = field(default_factory=RepresentationOptions)
    representation: str | None = None  # the only one to try
    device: str = "auto"
    correct: str = "auto"  # or "none", "qc" or "centre"

    @property
    def name(self) -> str:
        return f"auto on {self.representation}" if self.representation else "auto"

    def _candidates(self, dataset: Dataset) -> list[Candidate]:
        return candidates_for(dataset, self.representation, self.budget)

    def _takes_pictures(self, dataset: Dataset) -> bool:
        return dataset.kind == "tensors" or self.representation in PICTURES

    def _network(self, candidate: Candidate) -> Learner:
        from msimg_cli.training.networks.learner import NetworkLearner

        view, settings = candidate.view, NetworkSettings(device=self.device)
        return NetworkLearner(
            candidate.model, view.representation or None, view.options(self.options), settings
        )

    def fold_workers(self, dataset: Dataset) -> tuple[Workers, int | None]:
        last = self._candidates(dataset)[-1]
        if last.is_network:
            return self._network(last).fold_workers(dataset)
        if dataset.kind == "spectra" and len(dataset) * dataset.binning.n_bins in _WORTH_PROCESSES:
            return "processes", None
        return "none", None

    def check(self, dataset: Dataset) -> None:
        if self.representation and dataset.kind != "tensors":
            check_accepts(self.representation, dataset)
        if self.correct == "qc" and not has_qcs(dataset):
            raise MsimgError(
                f"{dataset.path}: --correct qc needs QCs in the samples' batches; "
                "give the sheet a batch column, and a role column that says qc"
            )
        if self.correct == "centre" and not dataset.study.batches.any():
            raise MsimgError(f"{dataset.path}: --correct centre needs batches; give the sheet a batch column")
        if self.correct in ("qc", "centre") and self._takes_pictures(dataset):
            raise MsimgError(f"{dataset.path}: --correct does not work on patches or images; leave it out")
        for candidate in self._candidates(dataset):
            if candidate.is_network:
                self._network(candidate).check(dataset)

    def _try(self, task: Task, views: Views, folds: InnerFolds) -> tuple[Correction, list[Trial]]:
        candidates = self._candidates(task.training)[: None if folds.splits else 1]
        first, *others = _by_view(candidates).values()
        asked = "none" if self._takes_pictures(task.training) else self.correct
        correction, trials = choose_correction(asked, first, task, views, folds)
        is_solved = max(trial.score or 0 for trial in trials) >= NEARLY_PERFECT
        if is_solved and folds.n_classes and len(folds.held) >= _ENOUGH_TO_STOP and not self.budget:
            return correction, trials
        trials += [trial for own in others for trial in try_discriminants(own, correction, views, folds)]
        tried = {trial.candidate: trial for trial in trials}
        return correction, [tried.get(c) or try_network(c, self._network(c), task, folds) for c in candidates]

    def _members(
        self, task: Task, views: Views, folds: InnerFolds, correction: Correction, trials: Sequence[Trial]
    ) -> Iterator[Member]:
        """The trials that have a share, fitted on all the task's samples."""
        if folds.samples is not task.training:
            views = Views(thinned(task.training, final_fit.MOST_AT_ONCE, task.seed), self.options, task.seed)
        for own in _by_view([trial.candidate for trial in trials]).values():
            own_trials = [trial for trial in trials if trial.candidate in own]
            if chosen := [trial for trial in own_trials if trial.share]:
                yield from map(final_fit.FinalFit(own_trials, correction, views, task, folds).member, chosen)
        for trial in trials:
            if trial.share and trial.candidate.is_network:
                fit = fit_network(self._network(trial.candidate), task, "all samples")
                yield replace(fit.members[0], share=trial.share)

    def fit(self, task: Task) -> Fit:
        folds = InnerFolds.of(task)
        views = Views(folds.samples, self.options, task.seed)
        correction, trials = self._try(task, views, folds)
        is_default = not (self.budget or self.representation or correction.qc or correction.centre)
        few_shot = _few_shot_share(task.training, folds.n_classes) if is_default else 0
        is_streamed = len(task.training) > final_fit.MOST_AT_ONCE
        most = final_fit.MOST_STREAMED_MEMBERS if is_streamed else MOST_MEMBERS
        parts = (1 - few_shot) * shares([trial.evidence for trial in trials], most)
        trials = [replace(trial, share=float(part)) for trial, part in zip(trials, parts, strict=True)]
        members = list(self._members(task, views, folds, correction, trials))
        listed: list[Json] = [{"name": t.candidate.name, "score": t.score, "share": t.share} for t in trials]
        best = max(listed, key=lambda one: one["share"])["name"]
        if few_shot:
            members += _few_shot_members(task, few_shot)
            listed.append({"name": _FEW_SHOT, "score": None, "share": few_shot})

        blend = f", blended with {len(members) - 1} more" if len(members) > 1 else ""
        corrected = f"; batch correction: {correction.name}" if correction != Correction() else ""
        if task.title:
            note(f"{task.title}: the best of {len(trials)} is {best}{blend}{corrected}")
        return Fit(members, {"candidates": listed, "correction": correction.name})

"""`--backbone auto`: candidates weighed on inner folds, and shipped as a blend. See docs/auto.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Learner, Task
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation, check_accepts
from msimg_cli.system.console import note
from msimg_cli.system.parallel import Workers
from msimg_cli.training.auto.discriminant_trials import try_discriminants
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.network_trials import try_network
from msimg_cli.training.auto.search_space import Candidate, candidates_for
from msimg_cli.training.auto.trial import Trial, shares
from msimg_cli.training.networks.settings import NetworkSettings

# Values in a dataset of spectra. Fewer do not repay starting processes; more would fill memory in each.
_WORTH_PROCESSES = range(100_000, 50_000_000)


@dataclass(frozen=True)
class AutoLearner:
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
        for candidate in self._candidates(dataset):
            if candidate.is_network:
                self._network(candidate).check(dataset)

    def _try(self, candidates: Sequence[Candidate], task: Task, folds: InnerFolds) -> list[Trial]:
        trials: dict[Candidate, Trial] = {}
        cheap = [candidate for candidate in candidates if not candidate.is_network]
        for view in dict.fromkeys(candidate.view for candidate in cheap):
            preparation = Preparation.fit(view.representation, task.training, view.options(self.options))
            own = [candidate for candidate in cheap if candidate.view == view]
            tried = try_discriminants([candidate.model for candidate in own], preparation, task, folds)
            trials.update(zip(own, tried, strict=True))
        return [trials.get(c) or try_network(self._network(c), task, folds) for c in candidates]

    def fit(self, task: Task) -> Fit:
        folds, candidates = InnerFolds.of(task), self._candidates(task.training)
        if not folds.splits:  # nothing to judge by
            candidates = candidates[:1]
        trials = self._try(candidates, task, folds)
        weights = shares([trial.evidence for trial in trials]).tolist()
        members = [
            replace(t.finish(), share=share) for t, share in zip(trials, weights, strict=True) if share
        ]
        best = candidates[weights.index(max(weights))].name
        blend = f", blended with {len(members) - 1} more" if len(members) > 1 else ""
        note(f"{task.title}: the best of {len(candidates)} is {best}{blend}")
        tried = [
            {"name": candidate.name, "score": trial.score, "share": share}
            for candidate, trial, share in zip(candidates, trials, weights, strict=True)
        ]
        return Fit(members, {"candidates": tried})

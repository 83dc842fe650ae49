"""Fitting the chosen discriminants on every training sample, however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from msimg_cli.evaluation.learner import Member, Task
from msimg_cli.steps.batch_correction import BatchCorrection
from msimg_cli.steps.class_mix import ClassMix, mean_square
from msimg_cli.steps.features import prepared_blocks
from msimg_cli.training.auto.candidates import Correction
from msimg_cli.training.auto.classifier import Coding, DiscriminantClassifier, targets_of
from msimg_cli.training.auto.discriminant import Design, noise_of_means
from msimg_cli.training.auto.embedding import Embedding
from msimg_cli.training.auto.inner_folds import InnerFolds
from msimg_cli.training.auto.statistics import Statistics
from msimg_cli.training.auto.trials import Trial
from msimg_cli.training.auto.views import Views

# Up to so many samples are solved for at once. Of more, so many fit the embedding, which keeps the
# `_STREAMED_COLUMNS` most relevant features, and then all pass through it.
MOST_AT_ONCE, _STREAMED_COLUMNS = 4096, 2048
MOST_STREAMED_MEMBERS = 2  # since each takes a pass through all the samples
_TOLERANCE = 3  # times the usual shift of a batch, for cautious centring


class FinalFit:
    """The members that share one view, and with it one preparation."""

    def __init__(
        self, trials: Sequence[Trial], correction: Correction, views: Views, task: Task, folds: InnerFolds
    ) -> None:
        """`trials` are all that were made on the view. `views` holds up to `MOST_AT_ONCE` of the samples."""
        self._task, self._trials, self._folds, self._samples = task, trials, folds, views.samples
        self._targets = targets_of(task.training, task.classes)
        self._streamed: dict[tuple[bytes, bool], tuple[Embedding, Statistics]] = {}
        self._coding = Coding.of(self._targets, len(task.classes))
        memberships = self._coding.memberships(targets_of(views.samples, task.classes))
        everyone = np.arange(len(views.samples))
        self.part = part = views.training(trials[0].candidate.view, correction, everyone, memberships)
        self._for_training = self.preparation = part.preparation
        if part.correction:
            step = replace(part.correction, columns=part.columns)
            self._for_training = replace(
                part.preparation.with_step("batch_correction", step), knows_batches=True
            )
            step = replace(step, effects={}, mix=self._class_mix(part.correction, correction.cautious))
            self.preparation = part.preparation.with_step("batch_correction", step)

    def _classifier(
        self, trial: Trial, embedding: Embedding, statistics: Statistics
    ) -> DiscriminantClassifier:
        assert trial.tuning
        training, pooling = self._task.training, self.part.pooling
        noise = noise_of_means(self._targets, training.groups) if self._task.classes else np.zeros(2)
        on_table = training.binning.may_lack_values and pooling.shape == (training.binning.n_bins,)
        name = trial.candidate.model_name
        return DiscriminantClassifier(
            name, pooling, embedding, statistics, self._coding, trial.tuning, noise, on_table
        )

    def _class_mix(self, step: BatchCorrection, cautious: bool) -> ClassMix | None:
        """From the view's best linear candidate."""
        linear = [t for t in self._trials if t.tuning and t.tuning.design.weighting != "kernel"]
        best = max(linear, key=lambda trial: trial.evidence)
        if not step.centres or best.held_out is None:
            return None
        embedding, statistics = self.part.embedded(with_kernel=False)
        weights = self._classifier(best, embedding, statistics).input_weights() * embedding.width[:, None]
        training = self.part.values - step.mean, self._samples.study.strata
        held_out = best.held_out, self._folds.samples.study.strata[self._folds.held]
        shifts = [mean_square(effect.offset, step.variance) for effect in step.effects.values()]
        # A new batch lies farther from the mean of a few than those themselves do.
        usual = float(np.median(shifts)) * (len(shifts) + 1) / max(1, len(shifts) - 1) if shifts else 0
        return ClassMix.fit(embedding.width, weights, training, held_out, cautious * _TOLERANCE * usual)

    def _blocks(self, embedding: Embedding) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        start = 0
        for block in prepared_blocks(self._for_training, self._task.training):
            targets = self._targets[start : (start := start + len(block))]
            yield embedding.apply(self.part.pooling.apply(block)), self._coding.memberships(targets)

    def _stream(self, design: Design) -> tuple[Embedding, Statistics]:
        part, with_kernel = self.part, design.weighting == "kernel"
        count = min(_STREAMED_COLUMNS, 4 * (design.markers or _STREAMED_COLUMNS))
        kept = part.embedded(with_kernel=False)[1].relevance(design.factors).best(count)
        if (key := (kept.tobytes(), with_kernel)) not in self._streamed:
            values, variation = part.values[:, kept], part.variation[:, kept]
            narrow = replace(part, columns=part.columns[kept], values=values, variation=variation)
            embedding, rough = narrow.embedded(with_kernel)
            statistics = Statistics.of_blocks(self._blocks(embedding), rough.means)
            weight = np.float32(np.sqrt(len(self._targets) / len(values)))
            self._streamed[key] = embedding, statistics.with_variation(weight * variation)
        return self._streamed[key]

    def member(self, trial: Trial) -> Member:
        assert trial.tuning
        design, is_whole = trial.tuning.design, len(self.part.values) == len(self._targets)
        fitted = self.part.embedded(design.weighting == "kernel") if is_whole else self._stream(design)
        return Member(self.preparation, self._classifier(trial, *fitted), trial.share)

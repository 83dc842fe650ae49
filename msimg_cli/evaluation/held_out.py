"""From the raw predictions of the folds to calibrated ones. No fold is calibrated on its own samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.folds import Fold
from msimg_cli.evaluation.result import Plan, Scored
from msimg_cli.models.calibration import Calibration, fit_margin, fit_temperature, fit_threshold, soften
from msimg_cli.system.json_files import Json


class Predicted(NamedTuple):
    positions: np.ndarray  # in the dataset
    outputs: np.ndarray  # uncalibrated (samples, classes), or values as (samples, 1)

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Outcome(NamedTuple):
    """What came of fitting one fold."""

    fold: Fold
    scored: Predicted
    own: list[Predicted]  # held-out predictions within its training part, if it made any
    details: Json
    members: list[Json]  # as in config.json, if it ships


@dataclass(frozen=True)
class HeldOut:
    dataset: Dataset
    classes: Sequence[str]
    targets: np.ndarray  # of every sample
    plan: Plan

    def calibration(self, parts: Sequence[Predicted]) -> Calibration:
        """What these predictions say about those for new samples."""
        if not sum(len(part.positions) for part in parts):
            return Calibration()
        positions, outputs = Predicted.joined(parts)
        targets, groups, plan = self.targets[positions], self.dataset.groups[positions], self.plan
        if not self.classes:
            return Calibration(margin=fit_margin(targets - outputs[:, 0], groups))
        temperature = fit_temperature(outputs, targets, groups)
        if not (plan.positive and (rate := plan.sensitivity or plan.specificity)):
            return Calibration(temperature)
        positive, of_positives = self.classes.index(plan.positive), bool(plan.sensitivity)
        side = (targets == positive) == of_positives
        if not side.any():
            return Calibration(temperature)
        own = soften(outputs[side], temperature)[:, positive]
        probability = fit_threshold(own, groups[side], rate, of_positives)
        return Calibration(temperature, {"positive": plan.positive, "probability": probability})

    def for_new_samples(
        self, outcomes: Sequence[Outcome], by_batch: Sequence[Outcome], tunes_confidence: bool
    ) -> Calibration:
        """That of the model that ships. It comes from the folds that left batches out, if there are any."""
        if outcomes[0].fold.in_ensemble:  # its scored samples are the test part
            calibration = self.calibration([part for outcome in outcomes for part in outcome.own])
        else:
            calibration = self.calibration([outcome.scored for outcome in outcomes])
        if by_batch:
            new = self.calibration([outcome.scored for outcome in by_batch])
            calibration = replace(new, threshold=new.threshold or calibration.threshold)
        if calibration.threshold or not (tunes_confidence and (by_batch or outcomes[0].fold.by_batch)):
            return calibration
        # The model that ships has allowed for a new batch on its inner folds. With only two batches of
        # any size, the scored models could not, and their temperature would count that doubt a second time.
        sizes = np.unique([batch for batch in self.dataset.study.batches if batch], return_counts=True)[1]
        most = 1.0 if sizes.sum() ** 2 / np.sum(sizes**2) < 2.5 else 2.0
        # A few lucky batches are no reason to be surer of the next.
        return replace(calibration, temperature=float(np.clip(calibration.temperature, 1, most)))

    def pooled(self, outcomes: Sequence[Outcome]) -> Scored:
        """The predictions of all folds. A threshold comes from each fold's own training part."""
        parts = [outcome.scored for outcome in outcomes]
        if self.plan.sets_threshold:
            return self.scored(parts, [self.calibration(outcome.own) for outcome in outcomes])
        return self.scored(parts, self._from_other_folds(parts, outcomes[0].fold.by_batch))

    def ensemble(self, outcomes: Sequence[Outcome], calibration: Calibration) -> Scored:
        """The temperature was fitted to single models, so it is applied to each before they are averaged."""
        mean = np.mean([self._calibrated(outcome.scored, calibration) for outcome in outcomes], axis=0)
        return self.scored(
            [Predicted(outcomes[0].fold.scored, mean)], [replace(calibration, temperature=1.0)]
        )

    def _from_other_folds(self, parts: Sequence[Predicted], by_batch: bool) -> list[Calibration]:
        """For each part, from the predictions for other groups and, if `by_batch`, other batches."""
        positions, outputs = Predicted.joined(parts)
        study, calibrations = self.dataset.study, []
        kinds = (
            [study.groups, np.unique(study.batches, return_inverse=True)[1]] if by_batch else [study.groups]
        )
        for part in parts:
            apart = ~np.any([np.isin(kind[positions], kind[part.positions]) for kind in kinds], axis=0)
            calibrations.append(self.calibration([Predicted(positions[apart], outputs[apart])]))
        return calibrations

    def scored(self, parts: Sequence[Predicted], calibrations: Sequence[Calibration]) -> Scored:
        """Each part under its calibration, in the order of the dataset."""
        pairs = list(zip(parts, calibrations, strict=True))
        positions, outputs = Predicted.joined(
            [Predicted(part.positions, self._calibrated(part, own)) for part, own in pairs]
        )
        order = np.argsort(positions, kind="stable")
        positions, outputs = positions[order], outputs[order]
        fold_of = np.repeat(np.arange(len(parts)), [len(part.positions) for part in parts])[order]
        entries, groups = [self.dataset.entries[index] for index in positions], self.dataset.groups[positions]
        scored = Scored(self.classes, entries, self.targets[positions], groups, fold_of + 1, outputs)
        if not self.classes:
            margins = np.array([own.margin for own in calibrations])[fold_of, None]
            return replace(scored, bounds=outputs + margins * [-1, 1])
        if self.plan.sets_threshold:
            least = np.array([own.threshold["probability"] if own.threshold else 0.5 for own in calibrations])
            return replace(scored, threshold={"positive": self.plan.positive, "probability": least[fold_of]})
        return scored

    def _calibrated(self, part: Predicted, calibration: Calibration) -> np.ndarray:
        return soften(part.outputs, calibration.temperature) if self.classes else part.outputs

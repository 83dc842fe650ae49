"""Ranked markers, for a cohort or for one sample. docs/markers.md describes the method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Block
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.editing import edits
from msimg_cli.markers.ion_levels import IonLevels, workers
from msimg_cli.markers.points import Box, patch_boxes
from msimg_cli.markers.probing import Probe
from msimg_cli.markers.screening import Candidate, candidates_of
from msimg_cli.markers.traces import Trace, traces_of
from msimg_cli.models.model import Model
from msimg_cli.system.parallel import spread

_NEGLIGIBLE = 0.01  # of the greatest fall in log-odds; below it, markers are ranked by the data alone


@dataclass(frozen=True)
class Effort:
    samples: int  # drawn to find and measure the ions
    candidates: int  # put to the model
    probes: int  # samples in which each candidate is edited
    tests: bool = True  # not where the classes are the model's own answers, which its markers decided

    @classmethod
    def quick(cls, dataset: Dataset) -> "Effort":
        """For the report, which must cost less than the training."""
        if dataset.kind == "spectra":
            return cls(300, 32, 3)
        return cls(60, 20, 2)

    @classmethod
    def thorough(cls, dataset: Dataset, top: int) -> "Effort":
        return cls(2000, max(100, 2 * top), 8) if dataset.kind == "spectra" else cls(200, max(48, 2 * top), 4)


@dataclass(frozen=True)
class Marker:
    candidate: Candidate
    log_odds: float  # that the model loses when the marker is set to the other class's level
    explained: float  # the share of its variance that lies between classes
    importance: float


@dataclass(frozen=True)
class Explanation:
    levels: IonLevels
    markers: list[Marker]  # the most important first
    sample: Any = None  # the one that is explained, if it is not the cohort

    def traces(self, top: int) -> list[Trace]:
        return traces_of(self.levels, [marker.candidate for marker in self.markers[:top]], self.sample)


def _seen_by(model: Model) -> list[Box]:
    """The patches of a model that sees nothing else. They are a small part of a run."""
    boxes = []
    for member in model.members:
        places = member.preparation.representation.state().settings
        if not {"centers", "patch_size"} <= set(places):
            return []
        drift = places["patch_size"] // 8 if member.preparation.alignment else 0
        boxes += [
            replace(box, top=box.top - drift, bottom=box.bottom + drift)
            for box in patch_boxes(places["centers"], places["patch_size"])
        ]
    return boxes


def _levels_of(model: Model, dataset: Dataset, classes: Sequence[str], effort: Effort) -> IonLevels:
    known = dataset.subset(np.flatnonzero(np.isin(dataset.labels, classes)))
    return IonLevels.of(known.subset(balanced_draw(known, effort.samples)), _seen_by(model), effort.tests)


def _ranked(levels: IonLevels, candidates: Sequence[Candidate], log_odds: np.ndarray) -> list[Marker]:
    """A model leans on noise too; the share of variance keeps what would hold in another cohort."""
    least = _NEGLIGIBLE * max(float(log_odds.max()), 0)
    explained = levels.tests.explained[[candidate.ion for candidate in candidates]].tolist()
    markers = [
        Marker(candidate, lost, share, max(lost, least) * share)
        for candidate, lost, share in zip(candidates, log_odds.tolist(), explained, strict=True)
    ]
    return sorted(markers, key=lambda marker: (-marker.importance, -marker.explained))


def explain_cohort(model: Model, dataset: Dataset, effort: Effort) -> Explanation:
    """Lower each candidate, in typical samples of the class with most, to the level of that with least."""
    levels = _levels_of(model, dataset, model.classes or dataset.labels, effort)
    candidates = candidates_of(levels, effort.candidates, _seen_by(model))
    if not candidates:
        return Explanation(levels, [])
    edited_in: dict[int, list[int]] = defaultdict(list)
    for number, candidate in enumerate(candidates):
        # Candidates share a few samples, each of which the model must also see unedited.
        for index in levels.typical(candidate.ion, candidate.high, among=2 * effort.probes)[: effort.probes]:
            edited_in[int(index)].append(number)
    probe, as_given = Probe(model, dataset), replace(levels.dataset, steps=dataset.steps)

    def answers(index: int) -> np.ndarray:
        sample, facts = as_given.load(index), levels.dataset.study[index : index + 1]
        changes = [(candidates[number], candidates[number].low) for number in edited_in[index]]
        return probe.answers(sample, facts, edits(levels, sample, changes))

    pairs = list(spread(answers, list(edited_in), workers(dataset), "probing markers"))
    order = np.concatenate(list(edited_in.values()))
    high = [levels.classes[candidates[number].high] for number in order]
    low = [levels.classes[candidates[number].low] for number in order]
    lost = probe.falls(np.concatenate(pairs), high, low)
    return Explanation(levels, _ranked(levels, candidates, np.bincount(order, lost) / np.bincount(order)))


def explain_sample(
    model: Model, dataset: Dataset, one: Block, called: str, rival: str, effort: Effort
) -> Explanation:
    """Set each candidate in `one` sample to the level that it has in the class `rival`."""
    levels, sample = _levels_of(model, dataset, [called, rival], effort), one.samples[0]
    candidates = candidates_of(levels, effort.candidates, _seen_by(model))
    if not candidates:
        return Explanation(levels, [], sample)
    probe, changes = Probe(model, dataset), [(each, levels.classes.index(rival)) for each in candidates]
    pairs = probe.answers(sample, one.study, edits(levels, sample, changes))
    lost = probe.falls(pairs, [called] * len(pairs), [rival] * len(pairs))
    return Explanation(levels, _ranked(levels, candidates, lost), sample)

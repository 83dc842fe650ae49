"""Ranked markers, for a cohort or for one sample. docs/markers.md describes the method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.editing import edits
from msimg_cli.markers.ion_levels import Survey
from msimg_cli.markers.points import Box, patch_boxes
from msimg_cli.markers.probing import answers, log_odds_lost
from msimg_cli.markers.screening import Candidate, candidates_of
from msimg_cli.models.model import Model
from msimg_cli.system.parallel import spread

_NEGLIGIBLE = 0.01  # of the greatest fall in log-odds; below it, markers are ranked by the data alone
_LARGE_RUN = 1_000_000  # cells


@dataclass(frozen=True)
class Effort:
    samples: int  # drawn to find and measure the ions
    candidates: int  # put to the model
    probes: int  # samples in which each candidate is edited

    @classmethod
    def quick(cls, dataset: Dataset) -> "Effort":
        """For the report, which must cost less than the training."""
        if dataset.kind == "spectra":
            return cls(300, 32, 3)
        return cls(40, 16, 1) if len(dataset.load(0).values) > _LARGE_RUN else cls(60, 20, 2)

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
    survey: Survey
    markers: list[Marker]  # the most important first
    sample: Any = None  # the one that is explained, if it is not the cohort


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


def _survey(model: Model, dataset: Dataset, classes: Sequence[str], effort: Effort) -> Survey:
    known = dataset.subset(np.flatnonzero(np.isin(dataset.labels, classes)))
    return Survey.of(known.subset(balanced_draw(known, effort.samples)), _seen_by(model))


def _ranked(survey: Survey, candidates: Sequence[Candidate], log_odds: np.ndarray) -> list[Marker]:
    """A model leans on noise too; the share of variance keeps what would hold in another cohort."""
    least = _NEGLIGIBLE * max(float(log_odds.max()), 0)
    explained = survey.explained[[candidate.ion for candidate in candidates]].tolist()
    markers = [
        Marker(candidate, lost, share, max(lost, least) * share)
        for candidate, lost, share in zip(candidates, log_odds.tolist(), explained, strict=True)
    ]
    return sorted(markers, key=lambda marker: (-marker.importance, -marker.explained))


def explain_cohort(model: Model, dataset: Dataset, effort: Effort) -> Explanation:
    """Lower each candidate, in typical samples of the class with most, to the level of that with least."""
    survey = _survey(model, dataset, model.classes, effort)
    candidates = candidates_of(survey, effort.candidates)
    if not candidates:
        return Explanation(survey, [])
    edited_in: dict[int, list[int]] = defaultdict(list)
    for number, candidate in enumerate(candidates):
        # Candidates share a few samples, each of which the model must also see unedited.
        for index in survey.typical(candidate.ion, candidate.high, among=3 * effort.probes)[: effort.probes]:
            edited_in[int(index)].append(number)

    def probe(index: int) -> np.ndarray:
        sample = survey.dataset.load(index)
        changes = [(candidates[number], candidates[number].low) for number in edited_in[index]]
        return answers(model, sample, edits(survey, sample, changes))

    pairs = list(spread(probe, list(edited_in), survey.workers, "probing markers"))
    order = np.concatenate(list(edited_in.values()))
    in_model = np.array([model.classes.index(name) for name in survey.classes])
    high, low = in_model[np.array([(candidate.high, candidate.low) for candidate in candidates])[order].T]
    lost = log_odds_lost(model, np.concatenate(pairs), high, low)
    return Explanation(survey, _ranked(survey, candidates, np.bincount(order, lost) / np.bincount(order)))


def explain_sample(
    model: Model, dataset: Dataset, sample: Any, called: str, rival: str, effort: Effort
) -> Explanation:
    """Set each candidate in `sample` to the level that it has in the class `rival`."""
    survey = _survey(model, dataset, [called, rival], effort)
    candidates = candidates_of(survey, effort.candidates)
    if not candidates:
        return Explanation(survey, [], sample)
    changes = [(candidate, survey.classes.index(rival)) for candidate in candidates]
    pairs = answers(model, sample, edits(survey, sample, changes))
    lost = log_odds_lost(model, pairs, *(np.array(model.classes.index(name)) for name in (called, rival)))
    return Explanation(survey, _ranked(survey, candidates, lost), sample)

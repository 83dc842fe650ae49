"""A sample as it would be with one marker at another class's level."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from msimg_cli.markers.ion_levels import Survey
from msimg_cli.markers.points import Box, Points, points_of, spliced, with_values
from msimg_cli.markers.screening import Candidate

_MOST_GAIN = 5  # beyond it there is too little of the peak to scale up, and another sample lends its own
_LEAST_GAIN = 1e-3  # a run holds no zeros


def edits(survey: Survey, sample: Any, changes: Sequence[tuple[Candidate, int]]) -> Iterator[Any]:
    """For each candidate and class, `sample` with that candidate at that class's level."""
    scale, points = survey.scale_of(sample), points_of(sample, survey.dataset)
    for candidate, target in changes:
        if isinstance(sample, np.ndarray):
            yield _edit_spectrum(survey, sample, scale, candidate, target)
        else:
            yield _edit_sparse(survey, sample, points, scale, candidate, target)


def _edit_spectrum(
    survey: Survey, spectrum: np.ndarray, scale: float, candidate: Candidate, target: int
) -> np.ndarray:
    edited = spectrum.copy()
    for box in (survey.ions.boxes[ion] for ion in candidate.ions):
        window = slice(box.left, box.right)
        profiles = survey.profiles[:, window]
        difference = np.abs(profiles[candidate.high] - profiles[candidate.low])
        # The change fades towards the feet, because a step in the baseline would look like a peak.
        blend = np.minimum(1, 4 * difference / (difference.max() or 1))
        edited[window] += blend * (scale * profiles[target] - edited[window])
    return edited


def _within(boxes: Sequence[Box], points: Points) -> np.ndarray:
    return np.unique(np.concatenate([points.within(box) for box in boxes]))


def _edit_sparse(
    survey: Survey, sample: Any, points: Points, scale: float, candidate: Candidate, target: int
) -> Any:
    boxes = [survey.ions.boxes[ion] for ion in candidate.ions]
    wanted = scale * float(survey.class_levels[target, candidate.ions].sum())
    inside = _within(boxes, points)
    if wanted <= _MOST_GAIN * points.values[inside].sum():
        return with_values(sample, _summing_to(wanted, points, inside))
    donor = survey.dataset.load(int(survey.typical(candidate.ion, target)[0]))
    lent = points_of(donor, survey.dataset)
    taken = _within(boxes, lent)
    return spliced(sample, inside, with_values(donor, _summing_to(wanted, lent, taken)), taken)


def _summing_to(wanted: float, points: Points, inside: np.ndarray) -> np.ndarray:
    values = points.values.copy()
    values[inside] *= max(wanted / (float(values[inside].sum()) or 1), _LEAST_GAIN)
    return values

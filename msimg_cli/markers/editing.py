"""A sample as it would be with one marker at another class's level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.points import Box, Points, line_offsets, points_of
from msimg_cli.markers.screening import Candidate

_MOST_GAIN = 5  # beyond it there is too little of the peak to scale up, and another sample lends its own
_LEAST_GAIN = 1e-3  # a run holds no zeros


@dataclass(frozen=True)
class Splice:
    """Points of a run or a stack to take out, and others to put in their place."""

    dropped: np.ndarray  # rising positions among the sample's points
    keys: np.ndarray  # of the new points, rising: the line times the sample's width, plus the column
    values: np.ndarray

    @classmethod
    def taking(cls, dropped: np.ndarray, donor: Run | Stack, taken: np.ndarray, gain: float = 1) -> "Splice":
        return cls(dropped, _keys(donor, taken), donor.values[taken] * np.float32(gain))

    def applied_to(self, sample: Any) -> Run | Stack:
        offsets, width = line_offsets(sample), sample.shape[-1]
        touched = np.concatenate([_keys(sample, self.dropped), self.keys]) // width
        if not len(touched):
            return sample
        first, stop = touched.min(), touched.max() + 1
        before, after = offsets[first], offsets[stop]
        kept = np.delete(np.arange(before, after), self.dropped - before)
        keys = np.concatenate([_keys(sample, kept), self.keys])
        order, counts = np.argsort(keys, kind="stable"), np.diff(offsets)
        counts[first:stop] = np.bincount(keys // width - first, minlength=stop - first)
        added = self.values if isinstance(sample, Run) else np.minimum(self.values, 1)
        middles = keys[order] % width, np.concatenate([sample.values[kept], added])[order]
        columns, values = (
            np.concatenate([old[:before], middle.astype(old.dtype), old[after:]])
            for old, middle in zip((sample.columns, sample.values), middles, strict=True)
        )
        if isinstance(sample, Stack):
            return replace(sample, counts=counts.astype(np.uint16), columns=columns, values=values)
        edited = Run(np.append(0, np.cumsum(counts)), columns, values, width)
        # Patches are divided by a run's strongest cells, so lowering one of those would raise all else.
        vars(edited)["scale"] = sample.scale
        return edited

    def change_to(self, run: Run) -> Run:
        """The edited run less `run`."""
        keys, places = np.unique(np.concatenate([_keys(run, self.dropped), self.keys]), return_inverse=True)
        values = np.bincount(places, np.concatenate([-run.values[self.dropped], self.values]))
        rows, columns = np.divmod(keys[values != 0], run.n_bins)
        offsets = np.searchsorted(rows, np.arange(run.shape[0] + 1))
        return Run(offsets, columns.astype(np.int32), values[values != 0].astype(np.float32), run.n_bins)


def _keys(sample: Run | Stack, positions: np.ndarray) -> np.ndarray:
    lines = np.searchsorted(line_offsets(sample), positions, "right") - 1
    return lines * sample.shape[-1] + sample.columns[positions]


def edits(levels: IonLevels, sample: Any, changes: Sequence[tuple[Candidate, int]]) -> list[Any]:
    """For each candidate and class, a spectrum with that candidate at that class's level, or a `Splice`."""
    scale = levels.scale_of(sample)
    if isinstance(sample, np.ndarray):
        return [_edited_spectrum(levels, sample, scale, *change) for change in changes]
    points = points_of(sample, levels.dataset)
    return [_splice(levels, sample, points, scale, *change) for change in changes]


def _edited_spectrum(
    levels: IonLevels, spectrum: np.ndarray, scale: float, candidate: Candidate, target: int
) -> np.ndarray:
    edited = spectrum.copy()
    for box in map(levels.ions.box, candidate.ions):
        window = slice(box.left, box.right)
        profiles = levels.profiles[:, window]
        difference = np.abs(profiles[candidate.high] - profiles[candidate.low])
        # The change fades towards the feet, because a step in the baseline would look like a peak.
        blend = np.minimum(1, 4 * difference / (difference.max() or 1))
        edited[window] = blend * scale * profiles[target] + (1 - blend) * np.nan_to_num(edited[window])
    return edited


def _within(boxes: Sequence[Box], points: Points) -> np.ndarray:
    return np.unique(np.concatenate([points.within(box) for box in boxes]))


def _splice(
    levels: IonLevels, sample: Any, points: Points, scale: float, candidate: Candidate, target: int
) -> Splice:
    boxes = list(map(levels.ions.box, candidate.ions))
    wanted = scale * float(levels.class_levels[target, candidate.ions].sum())
    inside = _within(boxes, points)
    donor, taken = sample, inside
    if wanted > _MOST_GAIN * points.values[inside].sum():
        donor = levels.dataset.load(int(levels.typical(candidate.ion, target)[0]))
        points = points_of(donor, levels.dataset)
        taken = _within(boxes, points)
        taken = taken[taken < line_offsets(donor)[: len(line_offsets(sample))][-1]]  # a run may be shorter
    gain = max(wanted / (float(points.values[taken].sum()) or 1), _LEAST_GAIN)
    return Splice.taking(inside, donor, taken, gain)

"""The chromatogram or the stretch of spectrum around each marker, and its image in a section."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.points import Box, points_of
from msimg_cli.markers.screening import Candidate

_MOST_SAMPLES = {"spectra": 200, "runs": 60, "tensors": 60}
_MOST_SECTIONS, _MOST_SIDE = 3, 1000  # a larger section is drawn from every so many pixels


@dataclass(frozen=True)
class Trace:
    axis: np.ndarray  # seconds or m/z; a single value where the marker is one column of a peak table
    intensities: np.ndarray  # (samples, len(axis)), each divided by its sample's scale
    targets: np.ndarray
    sums: np.ndarray  # of each sample, within the marker's box
    values: np.ndarray | None  # the number to predict
    own: np.ndarray | None  # of the sample that is explained


def _surroundings(levels: IonLevels, box: Box) -> Box:
    binning = levels.dataset.binning
    if binning.mode == "runs":
        margin = max(box.bottom - box.top, 4)
        return Box(max(box.top - margin, 0), min(box.bottom + margin, binning.n_rows), box.left, box.right)
    if box.right - box.left == 1 and not levels.links[max(box.left - 1, 0) : box.right].any():
        return box
    margin = max(box.right - box.left, 6)
    return Box(0, 1, max(box.left - margin, 0), min(box.right + margin, binning.n_bins))


def cuts_of(levels: IonLevels, sample: Any, boxes: Sequence[Box]) -> list[np.ndarray]:
    if isinstance(sample, np.ndarray):
        return [sample[box.left : box.right] for box in boxes]
    points, n_bins = points_of(sample, levels.dataset), levels.dataset.binning.n_bins
    cuts = []
    for box in boxes:
        inside = points.within(box)
        # Overlapping patches hold a cell more than once.
        cells, firsts = np.unique(points.rows_at(inside) * n_bins + points.columns[inside], True)
        cuts.append(
            np.bincount(cells // n_bins - box.top, points.values[inside][firsts], box.bottom - box.top)
        )
    return cuts


def traces_of(levels: IonLevels, candidates: Sequence[Candidate], sample: Any = None) -> list[Trace]:
    dataset, binning = levels.dataset, levels.dataset.binning
    boxes = [_surroundings(levels, candidate.box(levels)) for candidate in candidates]
    drawn = balanced_draw(dataset, _MOST_SAMPLES[dataset.kind])
    cuts = [
        [cut / levels.scales[index] for cut in cuts_of(levels, dataset.load(index), boxes)] for index in drawn
    ]
    own = (
        None if sample is None else [cut / levels.scale_of(sample) for cut in cuts_of(levels, sample, boxes)]
    )
    traces, values = [], dataset.study.values[drawn] if dataset.study.has_values else None
    for number, box in enumerate(boxes):
        if binning.mode == "runs":
            axis = binning.rt_min_s + np.arange(box.top, box.bottom) * binning.row_period_s
        else:
            axis = binning.mz_centers[box.left : box.right]
        intensities = np.array([cut[number] for cut in cuts])
        sums = levels.of_ion(candidates[number].ion)[drawn]
        traces.append(
            Trace(axis, intensities, levels.targets[drawn], sums, values, own[number] if own else None)
        )
    return traces


def ion_images(dataset: Dataset, boxes: Sequence[Box]) -> dict[str, np.ndarray]:
    """For the first few sections, (boxes, y, x): each pixel's share of its signal, or NaN for no pixel."""
    files = np.array([entry.sample.file if entry.pixel else None for entry in dataset.entries])
    images = {}
    for file in [file for file in dict.fromkeys(files) if file is not None and boxes][:_MOST_SECTIONS]:
        section = dataset.subset(np.flatnonzero(files == file))
        places = np.array([entry.pixel for entry in section.entries])
        places -= places.min(axis=0)
        x, y = places.T // (1 + places.max() // _MOST_SIDE)
        shares = [
            [spectra[:, box.left : box.right].sum(axis=1) / np.abs(spectra).sum(axis=1) for box in boxes]
            for spectra in (block.samples for block in section.blocks())
        ]
        image = images[PurePath(file).name] = np.full(
            (len(boxes), y.max() + 1, x.max() + 1), np.nan, np.float32
        )
        image[:, y, x] = np.hstack(shares)
    return images

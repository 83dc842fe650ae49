"""A spectrum, a run or a stack of patches as points on the dataset's own axes, and back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.patches.stack import Stack
from msimg_cli.runs.run import Run


@dataclass(frozen=True)
class Points:
    rows: np.ndarray  # all 0 in a spectrum
    columns: np.ndarray
    values: np.ndarray


def points_of(sample: Any, dataset: Dataset) -> Points:
    """In the order in which the sample stores them. Where patches overlap, a cell comes once for each."""
    if isinstance(sample, Run):
        rows = np.repeat(np.arange(sample.shape[0], dtype=np.int32), np.diff(sample.offsets))
        # Under `--rows scans` a run may be longer than the axis.
        return Points(np.minimum(rows, dataset.binning.n_rows - 1), sample.columns, sample.values)
    if isinstance(sample, Stack):
        assert dataset.patches
        _, height, width = sample.shape
        centers = dataset.patches["preparation"]["settings"]["centers"]
        corners = np.array(centers, np.int32) - (height // 2, width // 2)
        rows = np.repeat((corners[:, :1] + np.arange(height)).ravel(), sample.counts)
        columns = np.repeat(corners[:, 1].repeat(height), sample.counts) + sample.columns
        return Points(np.minimum(rows, dataset.binning.n_rows - 1), columns, sample.values.astype(np.float32))
    return Points(np.zeros(len(sample), np.int32), np.arange(len(sample)), sample)


def with_values(sample: Run | Stack, values: np.ndarray) -> Run | Stack:
    if isinstance(sample, Run):
        return Run(sample.offsets, sample.columns, values, sample.n_bins)
    return replace(sample, values=np.minimum(values, 1).astype(np.float16))


def spliced(sample: Any, kept: np.ndarray, donor: Any, taken: np.ndarray) -> Run | Stack:
    """The points of `sample` where `kept` is true, with those of `donor` where `taken` is."""

    def lines(of: Run | Stack) -> np.ndarray:
        counts = np.diff(of.offsets) if isinstance(of, Run) else of.counts
        return np.repeat(np.arange(len(counts)), counts)

    line = np.concatenate([lines(sample)[kept], lines(donor)[taken]])
    columns = np.concatenate([sample.columns[kept], donor.columns[taken]])
    order = np.argsort(line * sample.shape[-1] + columns, kind="stable")
    values = np.concatenate([sample.values[kept], donor.values[taken]])[order]
    counts = np.bincount(line, minlength=int(np.prod(sample.shape[:-1])))
    if isinstance(sample, Run):
        return Run(np.concatenate([[0], np.cumsum(counts)]), columns[order], values, sample.n_bins)
    return replace(sample, counts=counts.astype(np.uint16), columns=columns[order], values=values)

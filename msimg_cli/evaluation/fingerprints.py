"""Short vectors that say which samples are alike. No label goes into them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.models.sample_summaries import summarise
from msimg_cli.steps.memo import each_once

_BASELINE_CELLS, _BLUR_CELLS = 41, 2


def _peaks(cells: np.ndarray) -> np.ndarray:
    """Without the baseline and the small shifts in m/z by which replicates differ."""
    from scipy.ndimage import gaussian_filter1d, grey_opening

    if len(cells) < 5 * _BASELINE_CELLS:  # a table of peaks, which has neither
        return cells
    return gaussian_filter1d(cells - grey_opening(cells, _BASELINE_CELLS), _BLUR_CELLS)


def _roots(summaries: Iterable[np.ndarray]) -> np.ndarray:
    roots = np.sqrt(np.maximum(list(summaries), 0))
    return (roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-30)).astype(np.float32)


def fingerprints(samples: Iterable[Any]) -> np.ndarray:
    """float32 (samples, a few thousand): roots at unit length, so that neither scale nor one ion rules."""
    return _roots(map(summarise, samples))


def peak_fingerprints(dataset: Dataset) -> np.ndarray:
    """The same, of the peaks alone."""
    if dataset.kind != "spectra":
        return _roots(map(_peaks, each_once(dataset, summarise)))
    # Centred values and logarithms can be negative throughout.
    lowest = min(0.0, *(np.median(np.fmin.reduce(block.samples, axis=1)) for block in dataset.blocks()))
    summaries = (summary for block in dataset.blocks() for summary in summarise(block.samples - lowest))
    return _roots(summaries if dataset.binning.has_features else map(_peaks, summaries))

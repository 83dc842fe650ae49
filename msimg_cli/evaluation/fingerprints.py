"""Short vectors that say which samples are alike. No label goes into them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from msimg_cli.models.sample_summaries import outline

_BASELINE_CELLS, _BLUR_CELLS = 41, 2


def _peaks(cells: np.ndarray) -> np.ndarray:
    """Without the baseline and the small shifts in m/z by which replicates differ."""
    from scipy.ndimage import gaussian_filter1d, grey_opening

    if len(cells) < 5 * _BASELINE_CELLS:  # a table of peaks, which has neither
        return cells
    return gaussian_filter1d(cells - grey_opening(cells, _BASELINE_CELLS), _BLUR_CELLS)


def fingerprints(samples: Iterable[Any], peaks_only: bool = False) -> np.ndarray:
    """float32 (samples, a few thousand): roots at unit length, so that neither scale nor one ion rules."""
    outlines = map(outline, samples)
    roots = np.sqrt(np.maximum(list(map(_peaks, outlines) if peaks_only else outlines), 0))
    return (roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-30)).astype(np.float32)

"""Short vectors that say which samples are alike. No label goes into them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from msimg_cli.inference.outlines import outline


def fingerprints(samples: Iterable[Any]) -> np.ndarray:
    """float32 (samples, a few thousand): roots at unit length, so that neither scale nor one ion rules."""
    roots = np.array([np.sqrt(np.maximum(outline(sample), 0)) for sample in samples])
    return (roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-30)).astype(np.float32)

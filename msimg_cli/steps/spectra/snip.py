"""The baseline of a spectrum by SNIP, with a shrinking window."""

import numpy as np


def snip_baseline(intensities: np.ndarray, reach: int = 100) -> np.ndarray:
    """The baseline along the last axis, in the float type of the input. It is nowhere above the input.

    For k from `reach` down to 1, each point at least k from both ends becomes the lower of itself and the
    mean of the points k to either side. One spectrum at a time is quickest: it stays in the cache.
    """
    baseline = np.array(intensities, np.result_type(intensities, np.float32))
    scratch = np.empty_like(baseline)
    for k in range(min(reach, (baseline.shape[-1] - 1) // 2), 0, -1):
        inner, mean = baseline[..., k:-k], scratch[..., : -2 * k]
        np.add(baseline[..., : -2 * k], baseline[..., 2 * k :], out=mean)
        mean *= 0.5
        np.minimum(inner, mean, out=inner)
    return baseline

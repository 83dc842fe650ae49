"""Where each marker lies in m/z and time, more exactly than its box says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.raw_mz import weighted_mz
from msimg_cli.datasets.subsampling import balanced_draw
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.markers.points import Box
from msimg_cli.markers.screening import Candidate
from msimg_cli.markers.traces import cuts_of

_MOST_SAMPLES = {"spectra": 100, "runs": 12, "tensors": 12}
_TABLE_ELUTION_S = 3.0  # how far apart a feature table may put the times of one compound's ions
_LEAST_CORRELATION, _LEAST_CORRELATION_UNTIMED = 0.5, 0.8


@dataclass(frozen=True)
class Apexes:
    """An element for each candidate; NaN where it is not known."""

    mz: np.ndarray
    is_exact: np.ndarray  # whether the m/z is that of raw points or of a feature, and not of a bin
    rt_seconds: np.ndarray
    elution_s: np.ndarray  # how far from this time another ion of the same compound may lie


def _upper_half(heights: np.ndarray) -> np.ndarray:
    """Weights for the top of the tallest peak."""
    above = heights - heights.max() / 2
    stretches = np.cumsum(above <= 0)
    weights = np.where(stretches == stretches[heights.argmax()], np.maximum(above, 0), 0)
    return weights if weights.any() else np.ones(len(heights))


def apexes_of(levels: IonLevels, candidates: Sequence[Candidate]) -> Apexes:
    dataset, binning = levels.dataset, levels.dataset.binning
    boxes = [levels.ions.box(candidate.ion) for candidate in candidates]
    if binning.mode == "runs":  # noise may have cut the peak apart
        boxes = [candidate.box(levels) for candidate in candidates]
    rt_seconds, elution_s = np.full((2, len(boxes)), np.nan)
    if binning.has_features:
        columns = [box.left for box in boxes]
        named_mz = binning.feature_mz or (binning.mz_centers if binning.has_mz else [None] * binning.n_bins)
        mz, rt_seconds = (
            np.array(x, float)[columns] for x in (named_mz, binning.feature_rt_s or [None] * binning.n_bins)
        )
        return Apexes(mz, np.isfinite(mz), rt_seconds, np.full(len(boxes), _TABLE_ELUTION_S))

    chosen = balanced_draw(dataset, _MOST_SAMPLES[dataset.kind]).tolist()
    mz, tops = np.empty(len(boxes)), []
    if binning.mode == "runs":
        cuts = zip(*(cuts_of(levels, dataset.load(index), boxes) for index in chosen), strict=True)
        for number, (box, chromatograms) in enumerate(zip(boxes, cuts, strict=True)):
            weights = _upper_half(np.sum(chromatograms, axis=0))
            rows = box.top + np.flatnonzero(weights)
            rt_seconds[number] = (
                binning.rt_min_s + np.average(rows, weights=weights[weights > 0]) * binning.row_period_s
            )
            elution_s[number] = max(len(rows) / 3, 1.5) * binning.row_period_s
            mz[number] = np.mean(binning.mz_window(box.left, box.right))
            tops.append(Box(int(rows[0]), int(rows[-1]) + 1, box.left, box.right))
    else:
        for number, (box, candidate) in enumerate(zip(boxes, candidates, strict=True)):
            high, low = levels.profiles[[candidate.high, candidate.low], box.left : box.right]
            weights = _upper_half(high - low)
            mz[number] = np.average(binning.mz_centers[box.left : box.right], weights=weights)
            # A centroid may straddle two bins, and both count.
            top = box.left + np.flatnonzero(weights if binning.profile else np.ones(len(weights)))
            tops.append(Box(0, 1, int(top[0]), int(top[-1]) + 1))
    bounds = np.array([list(vars(top).values()) for top in tops])
    each_shard = {dataset.entries[index].shard: index for index in chosen}.values()
    raw, totals = np.transpose([weighted_mz(dataset, index, bounds) for index in each_shard], (1, 0, 2))
    totals = np.where(np.isfinite(raw), totals, 0)
    is_raw = totals.sum(axis=0) > 0
    mz[is_raw] = np.nansum(raw * totals, axis=0)[is_raw] / totals.sum(axis=0)[is_raw]
    return Apexes(mz, is_raw | bool(binning.mz_points), rt_seconds, elution_s)


def together(levels: IonLevels, candidates: Sequence[Candidate], apexes: Apexes) -> np.ndarray:
    """(candidates, candidates): whether two elute at one time, and rise and fall together."""
    logs = levels.logs[:, [candidate.ion for candidate in candidates]].astype(np.float64)
    logs -= logs.mean(axis=0)
    logs /= np.maximum(np.linalg.norm(logs, axis=0), 1e-30)
    gaps = np.abs(apexes.rt_seconds[:, None] - apexes.rt_seconds)
    elute = gaps <= np.maximum.outer(apexes.elution_s, apexes.elution_s)
    least = np.where(np.isnan(gaps), _LEAST_CORRELATION_UNTIMED, np.where(elute, _LEAST_CORRELATION, np.inf))
    return (logs.T @ logs > least) & apexes.is_exact & apexes.is_exact[:, None]

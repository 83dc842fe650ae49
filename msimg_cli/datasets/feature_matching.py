"""Finding the features of a dataset or a model among those of another table.

A feature finder names its features anew in every run, and their m/z and times move a little. So names are
trusted only where the m/z agree, and the other features are paired by m/z and time.
"""

from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning

_LEAST_PPM, _MOST_PPM = 10, 2000  # the m/z tolerance lies between these, by the scatter that is seen
_LEAST_SECONDS = 3.0
_SIGMAS = 5
_FEWEST_PAIRS = 5  # from which a shift is estimated
_PAIRS_IN_STRETCH = 25  # the time shift is estimated for stretches of the gradient with this many pairs
_MOST_NEIGHBOURS = 200  # looked at for one feature, which keeps the work linear in the features


@dataclass(frozen=True)
class FeatureMatch:
    columns: np.ndarray  # int64: for each wanted feature its column in the table, or -1
    n_by_position: int = 0  # paired by m/z and time, not by name
    shift_s: float = 0.0  # how much later the table's features elute

    @property
    def found(self) -> np.ndarray:
        return self.columns >= 0

    @property
    def summary(self) -> str:
        text = f"{self.found.sum():,} of {len(self.columns):,} features found"
        if self.n_by_position:
            text += f", {self.n_by_position:,} by m/z"
        return text + (f" and time, after a shift of {self.shift_s:+.1f} s" if self.shift_s else "")

    def take(self, rows: np.ndarray) -> np.ndarray:
        """(samples, wanted features) from the table's `rows`, with NaN for a feature that it lacks."""
        if np.array_equal(self.columns, np.arange(rows.shape[1])):
            return rows
        taken = rows.take(self.columns, axis=1)
        taken[:, ~self.found] = np.nan
        return taken


def _positions(axis: Binning) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's m/z and time in seconds, NaN where it is not known."""
    unknown = np.full(axis.n_bins, np.nan)
    mz = np.array(axis.feature_mz if axis.feature_names else axis.mz_points, float)
    times = np.array(axis.feature_rt_s, float)
    return np.where(mz > 0, mz, np.nan) if len(mz) else unknown, times if len(times) else unknown


def _rounding(values: np.ndarray, steps: tuple[float, ...]) -> float:
    """The largest of `steps` of which all known `values` are multiples, else 0."""
    known = values[np.isfinite(values)]
    return next((step for step in steps if np.allclose(known / step, np.rint(known / step), 0, 1e-6)), 0.0)


def _scatter(differences: np.ndarray) -> float:
    """A standard deviation that false pairs do not inflate."""
    return float(1.48 * np.median(np.abs(differences - np.median(differences))))


def _mz_windows(given: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each `wanted` m/z is expected among the `given`, and the tolerance in Da."""
    ours, theirs = np.unique(wanted[wanted > 0]), np.unique(given[given > 0])
    if len(theirs) < len(ours):  # most of the shorter list have a partner
        pairs = ours[np.searchsorted((ours[1:] + ours[:-1]) / 2, theirs)], theirs
    else:
        pairs = ours, theirs[np.searchsorted((theirs[1:] + theirs[:-1]) / 2, ours)]
    errors, drift, tolerance = pairs[1] / pairs[0] - 1, 0.0, _LEAST_PPM * 1e-6
    if len(errors) >= _FEWEST_PAIRS:
        # Chance pairs lie about as far apart as neighbouring features, and tell nothing of the instrument.
        closest = min(np.median(np.diff(mz) / mz[1:]) for mz in (ours, theirs))
        reach = _SIGMAS * _scatter(errors)
        if reach + abs(np.median(errors)) < min(closest / 2, _MOST_PPM * 1e-6):
            drift, tolerance = float(np.median(errors)), max(tolerance, reach)
    rounding = max(_rounding(mz, (1, 0.1, 0.01, 0.001)) for mz in (given, wanted))
    return wanted * (1 + drift), np.maximum(wanted * tolerance, min(0.5, 1.001 * rounding))


def _close_pairs(given: np.ndarray, expected: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every wanted feature and column whose m/z lie within reach of each other."""
    order = np.argsort(given)
    first, stop = (np.searchsorted(given[order], expected + sign * reach, "right") for sign in (-1, 1))
    counts = np.minimum(stop - first, _MOST_NEIGHBOURS)
    features = np.repeat(np.arange(len(expected)), counts)
    return features, order[np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - first, counts)]


def _time_windows(times: np.ndarray, delays: np.ndarray, span_s: float) -> tuple[np.ndarray, float]:
    """The shift at each of `times` and its tolerance, from the `delays` of pairs, some of which are false."""
    ordered, width = np.sort(delays[np.isfinite(delays)]), max(_LEAST_SECONDS, 0.02 * span_s)
    counts = np.searchsorted(ordered, ordered + 2 * width) - np.arange(len(ordered))
    if counts.max(initial=0) < _FEWEST_PAIRS:
        return np.zeros(len(times)), width
    commonest = ordered[counts.argmax() + counts.max() // 2]
    true = np.flatnonzero(np.abs(delays - commonest) <= 2 * width)
    stretches = np.array_split(true[np.argsort(times[true])], max(1, len(true) // _PAIRS_IN_STRETCH))
    middles, shifts = ([np.median(values[pairs]) for pairs in stretches] for values in (times, delays))
    shift = np.interp(times, middles, shifts)
    return shift, float(np.clip(_SIGMAS * _scatter((delays - shift)[true]), _LEAST_SECONDS, 2 * width))


def match_features(given: Binning, wanted: Binning) -> FeatureMatch:
    """Pair the features of `wanted` one to one with the columns of a table whose axis is `given`."""
    column_of = {name: column for column, name in enumerate(given.feature_names)}
    named = [column_of.get(name, -1) for name in wanted.feature_names]
    columns = np.array(named or [-1] * wanted.n_bins, np.int64)
    (mz, times), (wanted_mz, wanted_times) = _positions(given), _positions(wanted)
    if np.isnan(mz).all() or np.isnan(wanted_mz).all():
        return FeatureMatch(columns)
    if np.array_equal([mz, times], [wanted_mz, wanted_times], equal_nan=True) and (columns < 0).all():
        return FeatureMatch(np.arange(wanted.n_bins))
    expected, reach = _mz_windows(mz, wanted_mz)
    misnamed = (columns >= 0) & (np.abs(mz[columns] - expected) > 3 * reach)
    # Serial names such as FT0001 fit by chance here and there, often an isomer.
    columns[misnamed | (misnamed.sum() > 0.1 * (columns >= 0).sum())] = -1
    n_named = int((columns >= 0).sum())

    features, candidates = _close_pairs(mz, expected, reach)
    delays = times[candidates] - wanted_times[features]
    span_s = float(np.nan_to_num(np.fmax.reduce(wanted_times) - np.fmin.reduce(wanted_times)))
    shift, reach_s = _time_windows(wanted_times[features], delays, span_s)
    reach_s = max(reach_s, *(_rounding(own, (60, 6)) for own in (times, wanted_times)))
    lateness = np.abs(delays - shift) / reach_s
    # Isomers differ only in time, so where just one side has times they cannot be told apart.
    is_alone = (np.bincount(features)[features] == 1) & (np.bincount(candidates)[candidates] == 1)
    untimed = np.isnan(times[candidates]) & np.isnan(wanted_times[features])
    usable = np.flatnonzero(np.where(np.isnan(delays), is_alone | untimed, lateness <= 1))
    distances = np.hypot((mz[candidates] - expected[features]) / reach[features], np.nan_to_num(lateness))
    taken = set(columns.tolist())
    for pair in usable[np.argsort(distances[usable], kind="stable")]:
        if columns[features[pair]] < 0 and candidates[pair] not in taken:
            columns[features[pair]] = candidates[pair]
            taken.add(candidates[pair])
    n_by_position = int((columns >= 0).sum()) - n_named
    moved = n_by_position and np.isfinite(delays).any()
    return FeatureMatch(columns, n_by_position, float(np.nanmedian(shift)) if moved else 0.0)

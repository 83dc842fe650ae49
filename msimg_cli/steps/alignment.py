"""Retention-time alignment: each run is warped, smoothly, onto a typical training run."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.study import Block
from msimg_cli.datasets.time_grid import average_rows
from msimg_cli.plugins import State
from msimg_cli.steps.memo import each_once, once
from msimg_cli.steps.runs.pooling import pool
from msimg_cli.steps.step import Step

_PROFILE_ROWS, _PROFILE_BANDS = 400, 200
_KNOTS = 10
_MOST_SHIFT = 0.1  # of the run's length
_STIFFNESS = 0.1  # the match that is given up to avoid a change of pace of 10 % between two knots
_REFERENCE_RUNS = 24


def _profile(run: Run, n_rows: int) -> np.ndarray:
    """Coarse chromatograms of m/z bands, with their constant background removed, of unit total energy."""
    steps = math.ceil(n_rows / _PROFILE_ROWS), math.ceil(run.n_bins / _PROFILE_BANDS)
    profile = np.sqrt(np.maximum(pool(run, *steps, n_rows), 0))
    profile = np.sqrt(np.maximum(profile - np.median(profile, axis=0), 0))  # no one peak may dominate
    profile -= profile.mean(axis=0)
    return profile / (np.linalg.norm(profile) or np.float32(1))


def _best_path(match: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The column at each knot with the greatest total of `match`, less the `cost` of each move."""
    total, came_from = match[0], []
    for row in match[1:]:
        options = total[:, None] - cost
        came_from.append(options.argmax(axis=0))
        total = options.max(axis=0) + row
    path = [int(total.argmax())]
    for origins in reversed(came_from):
        path.append(int(origins[path[-1]]))
    return np.array(path[::-1])


def _shifts(profile: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """For each row of the reference, how many rows later its content comes in `profile`."""
    rows, reach = np.arange(len(reference)), max(2, math.ceil(_MOST_SHIFT * len(reference)))
    lags, knots = np.arange(-reach, reach + 1), np.linspace(0, len(rows) - 1, _KNOTS)
    products = np.pad(reference @ profile.T, ((0, 0), (reach, reach)))
    spacing = max(1.0, knots[1])
    nearness = np.maximum(1 - np.abs(rows - knots[:, None]) / (1.5 * spacing), 0)
    match = nearness @ products[rows[:, None], rows[:, None] + reach + lags] * _KNOTS
    cost = _STIFFNESS * ((lags[:, None] - lags) / spacing / 0.1) ** 2
    # Where nothing matches, the smallest shift wins.
    path = np.clip(_best_path(match - 1e-6 * np.abs(lags), cost), 1, len(lags) - 2)
    before, at, after = (match[np.arange(_KNOTS), path + step] for step in (-1, 0, 1))
    curvature = 2 * at - before - after
    between = np.clip((after - before) / (2 * np.where(curvature > 0, curvature, np.inf)), -1, 1)
    return np.interp(rows, knots, lags[path] + between)


@dataclass(frozen=True)
class Alignment(Step):
    reference: np.ndarray  # float16: the profile of a typical training run
    n_rows: int

    @classmethod
    def fit(cls, training: Dataset) -> "Alignment":
        """The reference is the first run by hash, of all but the least typical quarter.

        Most folds then choose the same one, and share the work of aligning to it.
        """
        n_rows, chosen = training.binning.n_rows, np.argsort(training.digests)[:_REFERENCE_RUNS]
        profiles = np.stack(list(each_once(training.subset(chosen), once, _profile, n_rows)))
        flat = profiles.reshape(len(profiles), -1)
        likeness = flat @ flat.sum(axis=0)
        return cls(profiles[np.argmax(likeness > np.percentile(likeness, 25))].astype(np.float16), n_rows)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> "Alignment":
        return cls(state.arrays["reference"], binning.n_rows)

    def state(self) -> State:
        return State(arrays={"reference": self.reference})

    def source_rows(self, run: Run) -> np.ndarray:
        """For each row of the reference, the row of `run` that belongs there; it may lie outside the run."""
        shifts = _shifts(once(run, _profile, self.n_rows), self.reference.astype(np.float32))
        step, rows = math.ceil(self.n_rows / _PROFILE_ROWS), np.arange(self.n_rows)
        middles = (np.arange(len(shifts)) + 0.5) * step - 0.5
        return rows + np.rint(np.interp(rows, middles, shifts) * step).astype(np.int64)

    def transform(self, block: Block) -> list[Run]:
        return list(map(self.apply, block.samples))

    def apply(self, run: Run) -> Run:
        """The run keeps the result, since the members of a blend mostly share their reference."""
        reference, aligned = vars(run).get("aligned", (None, run))
        if not np.array_equal(reference, self.reference):
            aligned = self.warp_of(run)(run)
            vars(run)["aligned"] = self.reference, aligned
        return aligned

    def warp_of(self, run: Run) -> Callable[[Run], Run]:
        """Rows from beyond the run's ends repeat its first or last: empty ones would betray the drift."""
        rows = np.clip(self.source_rows(run), 0, run.shape[0] - 1)
        return lambda any_run: average_rows(any_run, np.arange(run.shape[0]), rows, rows + 1)

"""The level of every ion in a balanced draw of samples, and how much of each the class explains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.markers.ions import Ions, find_ions, linked_columns, search_grid
from msimg_cli.markers.points import Box, Grid, Points, points_of
from msimg_cli.system.parallel import Workers, spread

_MOST_NEGATIVE = 0.2  # the share of negative levels beyond which a table has been centred
_FEWEST_FOR_SCALE = 8  # ions; among fewer, the markers themselves would set the median
_FEWEST_POINTS = 5
_PRIOR_GROUPS = 2  # the weight of the typical ion's variance in each ion's own


def _total(points: Points) -> float:
    return float(np.abs(points.values).sum(dtype=np.float64)) or 1.0


@dataclass(frozen=True)
class Survey:
    dataset: Dataset
    classes: list[str]
    grid: Grid
    links: np.ndarray
    ions: Ions
    visible: np.ndarray  # whether each ion reaches into the boxes that were searched

    @classmethod
    def of(cls, dataset: Dataset, only: Sequence[Box] = ()) -> "Survey":
        """Find the ions in the spread between the classes' mean samples, `only` in some boxes if given."""
        classes, grid = sorted(set(dataset.labels)), search_grid(dataset)
        targets = dataset.targets(classes)
        highest = lowest = np.empty(0, np.float32)
        for target in range(len(classes)):
            own = np.flatnonzero(targets == target).tolist()
            mean = np.zeros(grid.shape[0] * grid.shape[1], np.float32)
            for index in own:
                points = points_of(dataset.load(index), dataset)
                np.add.at(mean, grid.cells(points), points.values / np.float32(_total(points) * len(own)))
            highest = np.maximum(highest, mean, out=highest) if target else mean.copy()
            lowest = np.minimum(lowest, mean, out=lowest) if target else mean
        links = linked_columns(dataset.binning, grid, highest)
        boxed, around = np.full((2, *grid.shape), not only)
        for box in only:  # a peak that a box cuts is still to be found whole
            half = (box.bottom - box.top) // 2
            boxed[grid.slices(box)] = True
            around[grid.slices(replace(box, top=box.top - half, bottom=box.bottom + half))] = True
        difference = (highest - lowest).reshape(grid.shape) * around
        ions = find_ions(difference, highest.reshape(grid.shape), grid, links)
        visible = np.array([boxed[grid.slices(box)].any() for box in ions.boxes], bool)
        return cls(dataset, classes, grid, links, ions, visible)

    @property
    def workers(self) -> Workers:
        """Work on a spectrum is too short to release the GIL."""
        return "none" if self.dataset.kind == "spectra" else "threads"

    @cached_property
    def targets(self) -> np.ndarray:
        return self.dataset.targets(self.classes)

    def _sums(self, sample: Any) -> np.ndarray:
        """The sum in each ion, then the sample's total."""
        points = points_of(sample, self.dataset)
        sums = np.bincount(self.ions.owners[self.grid.cells(points)], points.values, len(self.ions.boxes) + 1)
        return np.append(sums[1:], _total(points))

    @cached_property
    def _table(self) -> np.ndarray:
        indices = range(len(self.dataset))
        return np.array(list(spread(lambda i: self._sums(self.dataset.load(i)), indices, self.workers)))

    @cached_property
    def _reference(self) -> np.ndarray | None:
        """The typical sample's sums. Centred values have no scale to correct."""
        if np.mean(self._table < 0) > _MOST_NEGATIVE:
            return None
        return np.median(self._table / self._table[:, -1:], axis=0) * np.median(self._table[:, -1])

    def _scale(self, sums: np.ndarray) -> float:
        """The median quotient. The total would not do: one strong marker shifts it, and all else with it."""
        if self._reference is None or len(sums) <= _FEWEST_FOR_SCALE:
            return 1.0
        usable = (self._reference > 0) & (sums > 0)
        return float(np.median(sums[usable] / self._reference[usable]))

    def scale_of(self, sample: Any) -> float:
        """How much more intense a sample is than the typical one."""
        return self._scale(self._sums(sample))

    @cached_property
    def scales(self) -> np.ndarray:
        return np.array([self._scale(sums) for sums in self._table])

    @cached_property
    def levels(self) -> np.ndarray:
        """(samples, ions), each sample divided by its scale."""
        return self._table[:, :-1] / self.scales[:, None]

    @cached_property
    def _floors(self) -> np.ndarray:
        return np.maximum(np.abs(self.levels).mean(axis=0) / 10, 1e-30)

    @cached_property
    def logs(self) -> np.ndarray:
        """`levels` on a logarithmic scale that turns linear near zero, so that it takes any value."""
        return np.arcsinh(self.levels / self._floors)

    @cached_property
    def _units(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean `logs` of each class in each group, and that class: replicates count once."""
        n_classes = len(self.classes)
        keys, unit = np.unique(self.dataset.groups * n_classes + self.targets, return_inverse=True)
        return _means(self.logs, unit), keys % n_classes

    @cached_property
    def class_logs(self) -> np.ndarray:
        return _means(*self._units)

    @cached_property
    def class_levels(self) -> np.ndarray:
        """(classes, ions): close to the geometric mean."""
        return np.sinh(self.class_logs) * self._floors

    @cached_property
    def is_peak(self) -> np.ndarray:
        """Whether each ion is more than a few stray points of a run, which by chance fall in one class."""
        if self.dataset.kind == "spectra":
            return np.ones(len(self.ions.boxes), bool)
        values = self.dataset.load(0).values
        weak = np.percentile(values[:: 1 + len(values) // 20_000], 25) if len(values) else 0
        enough = self.class_levels.max(axis=0) >= _FEWEST_POINTS * weak / self.scales[0]
        return enough if enough.any() else ~enough  # a run of a few scans has only such points

    @cached_property
    def explained(self) -> np.ndarray:
        """The share of each ion's variance that lies between classes, beyond what chance gives (omega²)."""
        logs, targets = self._units
        between = np.bincount(targets) @ (self.class_logs - logs.mean(axis=0)) ** 2
        within = ((logs - self.class_logs[targets]) ** 2).sum(axis=0)
        freedom = max(len(logs) - len(self.classes), 1)
        typical = np.median(within[self.is_peak]) / freedom
        variance = (within + _PRIOR_GROUPS * typical) / (freedom + _PRIOR_GROUPS)
        excess = between - (len(self.classes) - 1) * variance
        return np.maximum(excess, 0) / np.maximum(between + (freedom + 1) * variance, 1e-30)

    @cached_property
    def profiles(self) -> np.ndarray:
        """(classes, bins): the mean spectrum of each class, in a dataset of spectra."""
        sums = np.zeros((len(self.classes), self.dataset.binning.n_bins), np.float32)
        for index, (target, scale) in enumerate(zip(self.targets, self.scales.tolist(), strict=True)):
            sums[target] += self.dataset.load(index) / scale
        return sums / np.bincount(self.targets)[:, None].astype(np.float32)

    def typical(self, ion: int, target: int, among: int | None = None) -> np.ndarray:
        """The class's samples, or `among` of them, those with the most usual level of `ion` first."""
        own = np.flatnonzero(self.targets == target)
        own = own[:: -(-len(own) // (among or len(own)))]
        return own[np.argsort(np.abs(self.logs[own, ion] - self.class_logs[target, ion]), kind="stable")]


def _means(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The mean of the rows with each key. The keys run from 0 without a gap."""
    counts = np.bincount(keys)
    return np.add.reduceat(rows[np.argsort(keys, kind="stable")], counts.cumsum() - counts) / counts[:, None]

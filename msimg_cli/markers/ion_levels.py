"""The level of every ion in each sample, corrected for the amount injected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.markers.ions import Ions, find_ions, linked_columns, search_grid
from msimg_cli.markers.points import Box, Grid
from msimg_cli.markers.significance import Design, Tests, means_by
from msimg_cli.system.parallel import Workers, spread

_MOST_NEGATIVE = 0.2  # the share of negative values beyond which a table holds logarithms, or is centred
_LOGARITHMS = 2.5, 64  # the median of a table of log intensities lies above one, and its maximum below
_FEWEST_FOR_SCALE = 8  # ions; among fewer, the markers themselves would set the median
_FEWEST_POINTS, _FEWEST_SAMPLES = 5, 3


def _holds_logarithms(dataset: Dataset) -> bool:
    if dataset.binning.mode == "runs" or not dataset.binning.mz_points:
        return False
    values = next(dataset.blocks()).samples
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values) or np.mean(values < 0) > _MOST_NEGATIVE:
        return bool(len(values))
    median, high, highest = np.percentile(values, [50, 99, 100])
    return bool(_LOGARITHMS[0] < median and high < 3 * median and highest < _LOGARITHMS[1])


def _total(image: np.ndarray) -> np.float32:
    return np.abs(image).sum() or np.float32(1)


def workers(dataset: Dataset) -> Workers:
    """Work on a spectrum is too short to release the GIL."""
    return "none" if dataset.kind == "spectra" else "threads"


def _images(dataset: Dataset, grid: Grid) -> Iterator[np.ndarray]:
    def of_block(part: slice) -> list[np.ndarray]:
        return [grid.image(sample, dataset) for sample in dataset.block(part).samples]

    return chain.from_iterable(spread(of_block, dataset.block_slices(), workers(dataset)))


@dataclass(frozen=True)
class IonLevels:
    dataset: Dataset
    classes: list[str]
    grid: Grid
    links: np.ndarray  # whether each column of the grid may hold the same ion as the next
    ions: Ions
    peaks: Ions | None  # of the mean of all samples, in which no label had a say
    are_logarithms: bool  # the values as given; they then have differences, and no fold changes
    given_table: np.ndarray | None = None  # the sums of `ions` in each sample, if they are known

    @classmethod
    def of(cls, dataset: Dataset, only: Sequence[Box] = (), can_be_tested: bool = True) -> "IonLevels":
        """The ions are the peaks of the spread between the class means, `only` near some boxes if given."""
        classes, grid = sorted(set(dataset.labels)), search_grid(dataset)
        are_logarithms = _holds_logarithms(dataset)
        if dataset.binning.may_lack_values:  # a value that was not detected counts as its feature's lowest
            lowest = np.nan_to_num(np.fmin.reduce([np.fmin.reduce(b.samples) for b in dataset.blocks()]))
            dataset = dataset.mapped(lambda block: np.fmax(block.samples, lowest), "filled")
        mean = np.zeros(grid.shape, np.float32)
        most, least = mean - np.inf, mean + np.inf
        for name in classes:
            own, sums = dataset.subset(np.flatnonzero(np.array(dataset.labels) == name)), np.zeros_like(mean)
            for image in _images(own, grid):
                sums += image if are_logarithms else image / _total(image)
            mean += sums
            sums /= len(own)
            most, least = np.maximum(most, sums, out=most), np.minimum(least, sums, out=least)
        links = linked_columns(dataset.binning, grid, mean.reshape(-1))
        # Among separate features, each that holds anything is an ion, whatever its sign.
        mean = mean - min(mean.min(), 0) if links.any() else np.abs(mean) + are_logarithms
        near = np.full(grid.shape, not only)
        for box in only:  # a peak that a box cuts is still to be found whole
            half = (box.bottom - box.top) // 2
            near[grid.slices(replace(box, top=box.top - half, bottom=box.bottom + half))] = True
        ions = find_ions((most - least) * near, grid, links)
        peaks = find_ions(mean * near, grid, links) if can_be_tested else None
        return cls(dataset, classes, grid, links, ions, peaks, are_logarithms)

    @cached_property
    def targets(self) -> np.ndarray:
        return self.dataset.targets(self.classes)

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        """(samples, ions) of `ions`, and of `peaks` if there are any, from one pass over the samples."""
        both = [self.ions, self.peaks] if self.peaks else [self.ions]
        rows = [[ions.sums(image) for ions in both] for image in _images(self.dataset, self.grid)]
        return [np.array(table, np.float32) for table in zip(*rows, strict=True)]

    @cached_property
    def _table(self) -> np.ndarray:
        return self._tables[0] if self.given_table is None else self.given_table

    @cached_property
    def _typical_sums(self) -> np.ndarray:
        totals = np.array(list(map(_total, self._table)))[:, None]
        return np.median(self._table / totals, axis=0) * np.median(totals)

    def _scale(self, sums: np.ndarray) -> float:
        """The median quotient. The total would not do: one strong marker shifts it, and all else with it."""
        if self.are_logarithms or len(sums) < _FEWEST_FOR_SCALE:
            return 1.0
        usable = (self._typical_sums > 0) & (sums > 0) & self.is_peak
        return float(np.median(sums[usable] / self._typical_sums[usable])) if usable.any() else 1.0

    def scale_of(self, sample: Any) -> float:
        """How much more intense a sample is than the typical one."""
        return self._scale(self.ions.sums(self.grid.image(sample, self.dataset)))

    @cached_property
    def scales(self) -> np.ndarray:
        return np.array([self._scale(sums) for sums in self._table], np.float32)

    def of_ion(self, ion: int) -> np.ndarray:
        return self._table[:, ion] / self.scales

    @cached_property
    def is_peak(self) -> np.ndarray:
        """Whether an ion is more than a few stray points of a run, which by chance may fall in one class."""
        if self.dataset.kind == "spectra":
            return np.ones(len(self.ions), bool)
        values = self.dataset.load(0).values
        weak = np.percentile(values[:: 1 + len(values) // 20_000], 25) if len(values) else 0
        fewest = min(_FEWEST_SAMPLES, np.bincount(self.targets).min())
        enough = (self._table >= _FEWEST_POINTS * weak).sum(axis=0) >= fewest
        return enough if enough.any() else ~enough  # a run of a few scans has only such points

    @cached_property
    def _floors(self) -> np.ndarray:
        return np.maximum(np.abs(self._table / self.scales[:, None]).mean(axis=0) / 10, np.float32(1e-30))

    @cached_property
    def logs(self) -> np.ndarray:
        """(samples, ions), on a logarithmic scale that turns linear near zero, so that it takes any value."""
        return (
            self._table
            if self.are_logarithms
            else np.arcsinh(self._table / self.scales[:, None] / self._floors)
        )

    @cached_property
    def class_logs(self) -> np.ndarray:
        """(classes, ions). Replicates count once."""
        keys, units = np.unique(self.dataset.groups * len(self.classes) + self.targets, return_inverse=True)
        return means_by(keys % len(self.classes), means_by(units, self.logs))

    @cached_property
    def class_levels(self) -> np.ndarray:
        """(classes, ions), in the units of the data: close to the geometric mean."""
        return self.class_logs if self.are_logarithms else np.sinh(self.class_logs) * self._floors

    @cached_property
    def tests(self) -> Tests:
        return Tests(self.logs, Design.of(self.dataset.study), self.is_peak)

    @cached_property
    def tested(self) -> "IonLevels | None":
        """The levels of `peaks`. An ion's own box is drawn where the classes differ, which flatters it."""
        return replace(self, ions=self.peaks, given_table=self._tables[1]) if self.peaks else None

    def peak_of(self, ion: int) -> int | None:
        return self.peaks.owner_of(self.ions, ion) if self.peaks else None

    def significance(self, ion: int) -> tuple[float, float]:
        """The p-value and q-value of the peak that an ion lies in; 1 if it is too weak to lie in any."""
        if self.tested is None or np.isnan(self.tested.tests.p_values[0]):
            return np.nan, np.nan
        if (peak := self.peak_of(ion)) is None:
            return 1.0, 1.0
        return self.tested.tests.p_values[peak], self.tested.tests.q_values[peak]

    @cached_property
    def profiles(self) -> np.ndarray:
        """(classes, bins): the mean spectrum of each class, in a dataset of spectra."""
        sums = np.zeros((len(self.classes), self.dataset.binning.n_bins), np.float32)
        for index, (target, scale) in enumerate(zip(self.targets, self.scales, strict=True)):
            sums[target] += self.dataset.load(index) / scale
        return sums / np.bincount(self.targets)[:, None].astype(np.float32)

    def typical(self, ion: int, target: int, among: int | None = None) -> np.ndarray:
        """The class's samples, or `among` of them, those with the most usual level of `ion` first."""
        own = np.flatnonzero(self.targets == target)
        own = own[:: -(-len(own) // (among or len(own)))]
        return own[np.argsort(np.abs(self.logs[own, ion] - self.class_logs[target, ion]), kind="stable")]

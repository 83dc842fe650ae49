"""The things that an INPUT argument resolves to, and their samples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.scans import UNKNOWN_POLARITY
from msimg_cli.system.tiles import TiledMatrix


@dataclass(frozen=True)
class RawFile:
    """A file for a reader."""

    path: Path
    sample: Sample
    polarity: int = UNKNOWN_POLARITY  # the scans to take, if the sheet says
    # Of an imaging section: only these, all by (x, y) or all by (x, y, z).
    pixels: Mapping[tuple[int, ...], Sample] | None = None


@dataclass(frozen=True)
class WideTable:
    """A table with one spectrum for each sample, on one axis."""

    path: Path
    samples: list[Sample]
    mz: np.ndarray  # float64, not decreasing; 1, 2, 3... unless every feature has an m/z
    intensities: TiledMatrix  # finite, or in a feature table NaN for a missing value
    feature_names: tuple[str, ...] = ()  # of a feature table, where m/z alone does not name a column
    feature_mz: tuple[float | None, ...] = ()  # of each named feature; None where the table does not say
    feature_rt_s: tuple[float | None, ...] = ()
    shared_binning: Binning | None = None  # so that the parts of a large table need not each make it

    @property
    def binning(self) -> Binning:
        """The table's own axis."""
        if self.shared_binning:
            return self.shared_binning
        features = {name: getattr(self, name) for name in ("feature_names", "feature_mz", "feature_rt_s")}
        return replace(Binning.of_points(self.mz), **features)


@dataclass(frozen=True)
class StoredDataset:
    """A dataset folder, and the samples to take from it by their position in it."""

    path: Path
    samples: Mapping[int, Sample]


@dataclass(frozen=True)
class BadInput:
    """An input that cannot be used. It keeps its place, so that a batch can report it and go on."""

    sample: Sample
    message: str  # one line that starts with the file's name


Source = RawFile | WideTable | StoredDataset | BadInput


def samples_of(source: Source) -> Iterable[Sample]:
    if isinstance(source, WideTable):
        return source.samples
    if isinstance(source, StoredDataset):
        return source.samples.values()
    if isinstance(source, RawFile) and source.pixels is not None:
        return source.pixels.values()
    return [source.sample]


def map_samples(source: Source, change: Callable[[Sample], Sample | None]) -> Source | None:
    """Apply `change` to each sample, and drop those for which it gives None. None if no sample is left."""
    changed = [change(sample) for sample in samples_of(source)]
    kept = {position: sample for position, sample in enumerate(changed) if sample}
    if not kept:
        return None
    if isinstance(source, WideTable):
        return replace(source, samples=list(kept.values()), intensities=source.intensities[list(kept)])
    if isinstance(source, StoredDataset):
        rows = list(source.samples)
        return replace(source, samples={rows[position]: sample for position, sample in kept.items()})
    if isinstance(source, RawFile) and source.pixels is not None:
        places = list(source.pixels)
        return replace(source, pixels={places[position]: sample for position, sample in kept.items()})
    return replace(source, sample=kept[0])

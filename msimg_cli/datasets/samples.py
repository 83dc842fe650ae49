"""What is known of a sample, and the things that an INPUT argument resolves to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from msimg_cli.readers.scans import UNKNOWN_POLARITY
from msimg_cli.tables.intensities import Intensities


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a sample sheet. Empty text means not given."""

    id: str
    label: str = ""
    group: str = ""
    batch: str = ""
    split: str = ""  # "train", "test" or ""
    file: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # the sheet's other columns

    def column(self, name: str) -> str:
        """The value in a column of any name, standard or the user's own."""
        if name in ("label", "group", "batch", "split", "file"):
            return str(getattr(self, name))
        return self.id if name == "sample" else self.columns.get(name, "")


@dataclass(frozen=True)
class Labelling:
    """How labels are taken from a sheet. Exclusion looks at a label both before and after relabelling."""

    column: str = "label"
    relabel: Mapping[str, str] = field(default_factory=dict)
    exclude: frozenset[str] = frozenset()


@dataclass(frozen=True)
class RawFile:
    """A file for a reader."""

    path: Path
    sample: Sample
    polarity: int = UNKNOWN_POLARITY  # the scans to take, if the sheet says
    pixels: Mapping[tuple[int, int], Sample] | None = None  # of an imaging section: only these, by (x, y)


@dataclass(frozen=True)
class WideTable:
    """A table with one spectrum for each sample, on one axis."""

    path: Path
    samples: list[Sample]
    mz: np.ndarray  # float64, not decreasing; 1, 2, 3... where the features have names but no m/z
    intensities: Intensities  # all finite
    feature_names: tuple[str, ...] = ()  # of a feature table, where m/z alone does not name a column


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

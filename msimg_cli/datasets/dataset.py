"""Reading a dataset folder, lazily."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.groups import joined_groups
from msimg_cli.datasets.layout import DATASET_FOLDER, FORMAT, FORMAT_VERSION, Entry, read_entries, shard_path
from msimg_cli.datasets.stack import Stack
from msimg_cli.errors import MsimgError
from msimg_cli.parallel import spread_near_data
from msimg_cli.runs.run import Run
from msimg_cli.storage.arrays import Arrays, read_arrays, row_reader
from msimg_cli.storage.json_files import Json, read_versioned
from msimg_cli.storage.outputs import recover_folder

Kind = Literal["runs", "spectra", "tensors"]
R = TypeVar("R")
_OPEN_SHARDS = 24


def run_of(shard: Arrays, binning: Binning) -> Run:
    """A shard keeps a row for each scan, so that no scan is lost to the grid."""
    from msimg_cli.datasets.time_grid import place_scans

    scans = Run(shard["offsets"], shard["columns"], shard["values"], binning.n_bins)
    return place_scans(scans, shard["rt_seconds"], binning)


class _OpenShards:
    """The shards of spectra that were read last. A dataset's subsets share them, as each is an open file."""

    def __init__(self) -> None:
        self.rows_of = lru_cache(_OPEN_SHARDS)(
            lambda folder, name: row_reader(shard_path(folder, name), "spectra")
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _OpenShards, ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples of one kind, in the order of their sheet. Arrays are read when they are asked for."""

    path: Path
    kind: Kind
    binning: Binning
    entries: Sequence[Entry]
    patches: Json | None = None  # of tensors: the patches.json that cut them
    step: Callable[[Any], Any] | None = None  # applied to each sample as it is loaded
    step_name: str = ""  # tells the samples of `mapped` datasets apart in caches
    _open_shards: _OpenShards = field(default_factory=_OpenShards, repr=False)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Any:
        """A SciPy sparse array of summed raw intensities for a run, else a float32 NumPy array."""
        sample = self.load(index)
        return sample.to_scipy() if isinstance(sample, Run) else np.array(sample, np.float32)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    @cached_property
    def ids(self) -> list[str]:
        return [entry.sample.id for entry in self.entries]

    @cached_property
    def labels(self) -> list[str]:
        """Empty text for a sample with no label."""
        return [entry.sample.label for entry in self.entries]

    @cached_property
    def digests(self) -> np.ndarray:
        """A uint64 hash of each sample's raw content, the same however it was named or binned."""
        return np.array([int(entry.digest, 16) for entry in self.entries], np.uint64)

    @cached_property
    def chooser_digests(self) -> np.ndarray:
        """Of tensors: the runs that chose their patches."""
        return np.array([int(text, 16) for text in (self.patches or {}).get("chosen_by", [])], np.uint64)

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each sample, shared by those of one `group` and by those with identical content."""
        samples = [entry.sample for entry in self.entries]
        names = [(sample.group or sample.id, bool(sample.group)) for sample in samples]
        return joined_groups(names, [entry.digest for entry in self.entries])

    @property
    def has_test_part(self) -> bool:
        return any(entry.sample.split == "test" for entry in self.entries)

    def targets(self, classes: Sequence[str]) -> np.ndarray:
        """Each label's position in `classes`."""
        position = {name: index for index, name in enumerate(classes)}
        return np.array([position[label] for label in self.labels], np.int64)

    def load(self, index: int) -> Any:
        """A sample as representations take it: a read-only `Run` or `Stack`, or a float32 spectrum."""
        entry = self.entries[index]
        sample: Any
        if self.kind == "runs":
            sample = run_of(self.shard(entry.shard), self.binning)
        elif self.kind == "tensors":
            sample = Stack.from_arrays(self.shard(entry.shard))
        else:
            sample = self._open_shards.rows_of(self.path, entry.shard)(entry.row)
        return self.step(sample) if self.step else sample

    def shard(self, name: str) -> Arrays:
        """Its arrays as they are stored."""
        return read_arrays(shard_path(self.path, name), with_facts=False)[0]

    def __getstate__(self) -> Json:
        """Workers get the fields, and not what was worked out from them."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def each(self, function: Callable[..., R], *arguments: Any, title: str = "") -> Iterator[R]:
        """`function(sample, *arguments)` for each sample in order, on all cores if it releases the GIL."""
        return spread_near_data(partial(_on_first, function, arguments), self.in_parts(1), title)

    def subset(self, indices: Sequence[int] | np.ndarray) -> Dataset:
        return replace(self, entries=[self.entries[index] for index in indices])

    def in_parts(self, size: int) -> list[Dataset]:
        return [replace(self, entries=self.entries[at : at + size]) for at in range(0, len(self), size)]

    def with_samples(self, change: Callable[[Any], Any]) -> Dataset:
        """The same arrays, with `change` applied to what is known of each `Sample`."""
        return replace(self, entries=[replace(entry, sample=change(entry.sample)) for entry in self.entries])

    def mapped(self, step: Callable[[Any], Any], name: str) -> Dataset:
        """A view in which each sample has passed through `step`, which `name` identifies."""
        return replace(self, step=step, step_name=name)


def _on_first(function: Callable[..., R], arguments: tuple[Any, ...], dataset: Dataset) -> R:
    return function(dataset.load(0), *arguments)


def open_dataset(path: str | PathLike[str]) -> Dataset:
    """Open a folder that `msimg bin` or `msimg build-tensors` wrote."""
    folder = Path(path)
    recover_folder(folder, DATASET_FOLDER)
    if not (folder / DATASET_FOLDER.marker).is_file():
        cause = "not a dataset" if folder.exists() else "no such dataset"
        raise MsimgError(f"{folder}: {cause}; `msimg bin` makes one")
    stored = read_versioned(folder / DATASET_FOLDER.marker, FORMAT, FORMAT_VERSION)
    try:
        binning = Binning.from_json(stored["binning"])
        return Dataset(
            folder.absolute(), stored["kind"], binning, read_entries(folder), stored.get("patches")
        )
    except (KeyError, TypeError, ValueError, csv.Error) as failure:
        raise MsimgError(f"{folder}: damaged dataset ({failure!r}); build it again") from None

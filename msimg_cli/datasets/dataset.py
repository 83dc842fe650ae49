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
from msimg_cli.datasets.layout import DATASET_FOLDER, FORMAT, FORMAT_VERSION, Entry, read_entries, shard_path
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.stack import Stack
from msimg_cli.datasets.study import Block, Study
from msimg_cli.system.arrays import Arrays, read_arrays, row_reader
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_versioned
from msimg_cli.system.outputs import recover_folder
from msimg_cli.system.parallel import spread_near_data

Kind = Literal["runs", "spectra", "tensors"]
R = TypeVar("R")
_OPEN_SHARDS = 24
_BLOCK_CELLS = 1 << 20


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
    controls: Sequence[Entry] = ()  # QCs and blanks that were set apart; every subset keeps them all
    steps: tuple[Callable[[Block], Any], ...] = ()  # applied in turn to the samples as they are loaded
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
    def study(self) -> Study:
        return Study.of([entry.sample for entry in self.entries], [entry.digest for entry in self.entries])

    @property
    def groups(self) -> np.ndarray:
        """A number for each sample, shared by those of one `group` and by those with identical content."""
        return self.study.groups

    @property
    def has_test_part(self) -> bool:
        return any(entry.sample.split == "test" for entry in self.entries)

    def targets(self, classes: Sequence[str]) -> np.ndarray:
        """Each label's position in `classes`."""
        position = {name: index for index, name in enumerate(classes)}
        return np.array([position[label] for label in self.labels], np.int64)

    def load(self, index: int) -> Any:
        """A sample as representations take it: a read-only `Run` or `Stack`, or a float32 spectrum."""
        if self.steps:
            return self.block(slice(index, index + 1 or None)).samples[0]
        return self._stored(self.entries[index])

    def _stored(self, entry: Entry) -> Any:
        if self.kind == "runs":
            return run_of(self.shard(entry.shard), self.binning)
        if self.kind == "tensors":
            return Stack.from_arrays(self.shard(entry.shard))
        return self._open_shards.rows_of(self.path, entry.shard)(entry.row)

    def block(self, part: slice) -> Block:
        block = Block.of(list(map(self._stored, self.entries[part])), self.study[part])
        for step in self.steps:
            block = Block.of(step(block), block.study)
        return block

    def block_slices(self) -> list[slice]:
        """Parts of bounded size: a few megabytes of spectra, or one run."""
        size = max(1, _BLOCK_CELLS // self.binning.n_bins) if self.kind == "spectra" else 1
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def blocks(self) -> Iterator[Block]:
        return map(self.block, self.block_slices())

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

    def with_controls(self) -> Dataset:
        """These samples, followed by the QCs and blanks of their batches."""
        batches = set(self.study.batches)
        own = [entry for entry in self.controls if entry.sample.batch in batches]
        return replace(self, entries=[*self.entries, *own], controls=())

    def mapped(self, step: Callable[[Block], Any], name: str) -> Dataset:
        """A view in which the samples have also passed through `step`, which `name` identifies."""
        return replace(self, steps=(*self.steps, step), step_name=self.step_name + name)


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

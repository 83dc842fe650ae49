"""Reading a dataset folder, lazily."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
import xxhash

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.layout import DATASET_FOLDER, FORMAT, FORMAT_VERSION, Entry, read_entries, shard_path
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.stack import Stack
from msimg_cli.datasets.study import Block, Study
from msimg_cli.system.arrays import Arrays, matrix_reader, read_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_versioned
from msimg_cli.system.outputs import recover_folder
from msimg_cli.system.parallel import spread_near_data

Kind = Literal["runs", "spectra", "tensors"]
R = TypeVar("R")
_KNOWN_SHARDS = 2048
_BLOCK_CELLS = 1 << 20
_SKIPPED_CELLS = 1 << 15  # reading this many that are not wanted costs less than a second read


class _ShardReaders:
    """Keeps the parsed headers of shards of spectra. A dataset's subsets share it."""

    def __init__(self) -> None:
        self.of = lru_cache(_KNOWN_SHARDS)(
            lambda path, name: matrix_reader(shard_path(path, name), "spectra")
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _ShardReaders, ()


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
    asked: Sequence[str] | None = ()  # the choices of the axes that the user made; None in format 1
    matrix: np.ndarray | None = None  # spectra that are held in memory, in place of shards
    _stored_binning: Binning | None = None  # of the shards, in a view on other axes
    _readers: _ShardReaders = field(default_factory=_ShardReaders, repr=False)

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
        return self._stored([self.entries[index]])[0]

    @property
    def stored_binning(self) -> Binning:
        return self._stored_binning or self.binning

    def _stored(self, entries: Sequence[Entry]) -> Any:
        if self.kind == "tensors":
            return [Stack.from_arrays(self.shard(entry.shard)) for entry in entries]
        if self.kind == "spectra":
            return self._spectra(entries)
        from msimg_cli.datasets.time_grid import place_scans

        runs = (place_scans(*self.scans(entry), self.binning) for entry in entries)
        origins = ((self.path, entry.shard, entry.digest, self.binning) for entry in entries)
        return [replace(run, origin=origin) for run, origin in zip(runs, origins, strict=True)]

    def scans(self, entry: Entry) -> tuple[Run, np.ndarray]:
        """A run as it is stored, with a row for each scan, and the times of the scans in seconds."""
        names, stored = ("offsets", "columns", "values", "rt_seconds"), self.stored_binning
        shard, facts = read_arrays(shard_path(self.path, entry.shard), names=names)
        try:
            # A shard is binned before the end of the axis is known, and may reach beyond it.
            reach = (facts.get("mz_extent", [0, 0])[1] - stored.mz_min) / stored.bin_size_da
            scans = Run(
                shard["offsets"], shard["columns"], shard["values"], max(stored.n_bins, int(reach) + 1)
            )
            if not scans.is_sound() or len(shard["rt_seconds"]) != scans.shape[0]:
                raise ValueError
        except (LookupError, ValueError):
            raise self._damaged(entry) from None
        first = self.binning.first_column_in(stored)
        return scans.cut(first, first + self.binning.n_bins), shard["rt_seconds"]

    def _damaged(self, entry: Entry) -> MsimgError:
        return MsimgError(f"{shard_path(self.path, entry.shard)}: damaged; copy or build the dataset again")

    def _spectra(self, entries: Sequence[Entry]) -> np.ndarray:
        """Rows that lie close together in a shard are fetched in one read."""
        rows, stored = np.array([entry.row for entry in entries], np.int64), self.stored_binning
        first = self.binning.first_column_in(stored)
        columns = slice(first, first + self.binning.n_bins)
        if self.matrix is not None:
            return self.matrix[rows, columns]
        spectra = np.empty((len(entries), self.binning.n_bins), np.float32)
        order = sorted(range(len(entries)), key=lambda at: (entries[at].shard, entries[at].row))
        start = 0
        for end, at in enumerate(order, 1):
            entry, top = entries[at], int(rows[order[start]])
            if end < len(order) and (following := entries[order[end]]).shard == entry.shard:
                is_close = (following.row - entry.row - 1) * stored.n_bins <= _SKIPPED_CELLS
                if is_close and (following.row - top) * stored.n_bins <= _BLOCK_CELLS:
                    continue
            stretch, wanted = self._readers.of(self.path, entry.shard)(top, entry.row + 1), order[start:end]
            if stretch.shape[1] != stored.n_bins:
                raise self._damaged(entry)
            is_whole = len(wanted) == len(stretch) and (np.diff(rows[wanted]) == 1).all()
            spectra[wanted] = stretch[:, columns] if is_whole else stretch[rows[wanted] - top, columns]
            start = end
        return spectra

    def block(self, part: slice) -> Block:
        block = Block(self._stored(self.entries[part]), self.study[part])
        for step in self.steps:
            block = Block.of(step(block), block.study)
        return block

    def block_slices(self) -> list[slice]:
        """Parts of bounded size: a few megabytes of spectra, or one run."""
        size = max(1, _BLOCK_CELLS // self.binning.n_bins) if self.kind == "spectra" else 1
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def blocks(self) -> Iterator[Block]:
        return map(self.block, self.block_slices())

    def shard(self, name: str, *arrays: str) -> Arrays:
        """Its arrays as they are stored: all, or those named."""
        return read_arrays(shard_path(self.path, name), names=arrays)[0]

    def fits(self, binning: Binning) -> bool:
        """Whether the samples can be read on those axes, exactly as if they had been binned on them."""
        return binning == self.binning or (self.kind != "tensors" and binning.is_part_of(self.stored_binning))

    def on_axes(self, binning: Binning) -> Self:
        """A view on axes that it `fits`: a narrower range of m/z, or another time grid."""
        if binning == self.binning:
            return self
        return replace(self, binning=binning, _stored_binning=self.stored_binning)

    def __getstate__(self) -> Json:
        """Workers get the fields, and not what was worked out from them."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def each(self, function: Callable[..., R], *arguments: Any, title: str = "") -> Iterator[R]:
        """`function(sample, *arguments)` for each sample in order, on all cores if it releases the GIL."""
        return spread_near_data(partial(_on_first, function, arguments), self.in_parts(1), title)

    def subset(self, indices: Sequence[int] | np.ndarray) -> Self:
        return replace(self, entries=[self.entries[index] for index in indices])

    def in_parts(self, size: int) -> list[Dataset]:
        return [replace(self, entries=self.entries[at : at + size]) for at in range(0, len(self), size)]

    def with_samples(self, change: Callable[[Any], Any]) -> Self:
        """The same arrays, with `change` applied to what is known of each `Sample`."""
        return replace(self, entries=[replace(entry, sample=change(entry.sample)) for entry in self.entries])

    def with_controls(self) -> Self:
        """These samples, followed by the QCs and blanks of their batches."""
        batches = set(self.study.batches)
        own = [entry for entry in self.controls if entry.sample.batch in batches]
        return replace(self, entries=[*self.entries, *own], controls=())

    def mapped(self, step: Callable[[Block], Any], name: str) -> Self:
        """A view in which the samples have also passed through `step`, which `name` identifies."""
        return replace(self, steps=(*self.steps, step), step_name=self.step_name + name)


def _on_first(function: Callable[..., R], arguments: tuple[Any, ...], dataset: Dataset) -> R:
    return function(dataset.load(0), *arguments)


def dataset_of(matrix: np.ndarray, samples: Sequence[Sample], binning: Binning) -> Dataset:
    """A dataset in memory, of a (samples, bins) `matrix`."""
    matrix = np.ascontiguousarray(matrix, np.float32)
    digests = (xxhash.xxh3_64_hexdigest(row.data) for row in matrix)
    entries = [
        Entry(sample, "", row, digest)
        for row, (sample, digest) in enumerate(zip(samples, digests, strict=True))
    ]
    return Dataset(Path("data"), "spectra", binning, entries, matrix=matrix)


def open_dataset(path: str | PathLike[str]) -> Dataset:
    """Open a folder that `msimg bin` or `msimg build-tensors` wrote.

    >>> from pathlib import Path
    >>> from msimg_cli import bin_files, open_dataset
    >>> _ = Path("table.csv").write_text("sample,label,100.5,101.5\\none,case,5,1\\ntwo,control,2,8\\n")
    >>> _ = bin_files("table.csv", "data")
    >>> dataset = open_dataset("data")
    >>> dataset.labels, dataset[1].tolist(), dataset.binning.mz_centers.tolist()
    (['case', 'control'], [2.0, 8.0], [100.5, 101.5])
    """
    folder = Path(path)
    recover_folder(folder, DATASET_FOLDER)
    if not (folder / DATASET_FOLDER.marker).is_file():
        cause = "not a dataset" if folder.exists() else "no such dataset"
        raise MsimgError(f"{folder}: {cause}; `msimg bin` makes one")
    stored = read_versioned(folder / DATASET_FOLDER.marker, FORMAT, FORMAT_VERSION)
    try:
        binning = Binning.from_json(stored["binning"])
        entries, patches = read_entries(folder), stored.get("patches")
        return Dataset(
            folder.absolute(), stored["kind"], binning, entries, patches, asked=stored.get("asked")
        )
    except (KeyError, TypeError, ValueError, csv.Error) as failure:
        raise MsimgError(f"{folder}: damaged dataset ({failure!r}); build it again") from None

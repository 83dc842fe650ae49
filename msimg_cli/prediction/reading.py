"""From sources to binned samples, in parcels that threads can read and answer side by side."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import TypeVar

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.extract import Extracted, extract
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, StoredDataset, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.models.model import Model
from msimg_cli.prediction.input_checks import check_features, checked_samples
from msimg_cli.system.errors import MsimgError

_BLOCK_CELLS, _BLOCK_SPECTRA = 1 << 18, 256
_PARCEL_BYTES, _PARCEL_FILES = 1 << 21, 32

# A sample, or the failure to read one. With it comes its file, if it is one of a file's scans.
Item = tuple[Extracted, RawFile | None]
T = TypeVar("T")


def in_lists(items: Iterable[T], length: int) -> Iterator[list[T]]:
    rest = iter(items)
    while part := list(islice(rest, length)):
        yield part


def _is_collection(source: Source) -> bool:
    """Whether one input may hold so many samples that they must be shared among the threads."""
    is_section = isinstance(source, RawFile) and source.path.suffix.lower() == ".imzml"
    return is_section or isinstance(source, WideTable | StoredDataset)


def _size(file: Source) -> int:
    if isinstance(file, BadInput):
        return 0
    with suppress(OSError):
        if file.path.is_file():
            return file.path.stat().st_size
    return _PARCEL_BYTES  # a pipe may take any time


@dataclass(frozen=True)
class SampleReader:
    model: Model
    binning: Binning  # the model's, but of single scans under --per-scan

    @property
    def block_size(self) -> int:
        spectra = min(_BLOCK_SPECTRA, max(16, _BLOCK_CELLS // self.binning.n_bins))
        return 1 if self.binning.mode == "runs" else spectra

    def parcels(self, sources: Iterable[Source]) -> Iterator[Iterable[Item]]:
        """In order. A parcel of files is not read until the thread that takes it goes through it."""
        for is_collection, run in groupby(sources, _is_collection):
            if is_collection:
                yield from chain.from_iterable(map(self._parts, run))
            else:
                yield from (chain.from_iterable(map(self._items, files)) for files in self._by_size(run))

    def stored_parcels(self, dataset: Dataset, found: np.ndarray | None = None) -> Iterator[Iterable[Item]]:
        """For a dataset, or part of one, that is on the model's axis already."""
        return (_stored_items(part, found) for part in dataset.in_parts(self.block_size))

    def _by_size(self, files: Iterable[Source]) -> Sequence[Sequence[Source]]:
        """Small files travel together, to run as one block. None of them waits for a large one."""
        parcels: list[list[Source]] = []
        filled, most = 0, min(self.block_size, _PARCEL_FILES)
        for file in files:
            size = _size(file)
            if not parcels or filled + size >= _PARCEL_BYTES or len(parcels[-1]) == most:
                parcels.append([])
                filled = 0
            parcels[-1].append(file)
            filled += size
        return parcels

    def _parts(self, source: Source) -> Iterator[Iterable[Item]]:
        if isinstance(source, StoredDataset):
            try:
                dataset = checked_samples(source, self.model)
            except MsimgError as failure:
                return iter([[_failure(source, failure)]])
            if dataset.binning == self.model.binning:
                return self.stored_parcels(dataset)
        return in_lists(self._items(source), self.block_size)

    def _items(self, source: Source) -> Iterator[Item]:
        if isinstance(source, BadInput):
            yield Extracted(source.sample, error=source.message), None
            return
        whole = source if self.binning.mode == "scans" and isinstance(source, RawFile) else None
        try:
            if not isinstance(source, RawFile):
                check_features(source, self.model)
            yield from ((item, whole) for item in extract(source, self.binning))
        except MsimgError as failure:
            yield _failure(source, failure)[0], whole


def _stored_items(dataset: Dataset, found: np.ndarray | None) -> Iterator[Item]:
    for entry, data in zip(dataset.entries, dataset.block(slice(None)).samples, strict=True):
        item = Extracted.of_entry(entry, data)
        yield item if found is None else replace(item, found=found), None


def _failure(source: RawFile | WideTable | StoredDataset, failure: MsimgError) -> Item:
    sample = source.sample if isinstance(source, RawFile) else Sample(source.path.name, file=str(source.path))
    return Extracted(sample, error=str(failure)), None

"""From sources to predictions, in order. Files are read on some threads while others run the model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import TypeVar

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.extract import Extracted, extract
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, StoredDataset, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.models.model import Model
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.stored import checked_samples
from msimg_cli.prediction.voting import mean_answer
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.parallel import job_count, spread

_BATCH_CELLS, _BATCH_SPECTRA = 1 << 21, 64
_PARCEL_BYTES, _PARCEL_FILES = 1 << 21, 32

File = RawFile | BadInput
_Item = Extracted | Prediction  # a sample that waits for its answer, or the failure to read one
T = TypeVar("T")


def _in_lists(items: Iterator[T], length: int) -> Iterator[list[T]]:
    while part := list(islice(items, length)):
        yield part


def _size(file: File) -> int:
    if isinstance(file, BadInput):
        return 0
    # A pipe may take any time, and an imzML file is small beside the content that it describes.
    with suppress(OSError):
        if file.path.is_file() and file.path.suffix.lower() != ".imzml":
            return file.path.stat().st_size
    return _PARCEL_BYTES


def _parcels(files: Iterable[File]) -> list[list[File]]:
    """Small files travel together, to run as one batch. None of them waits for a large one."""
    parcels: list[list[File]] = []
    filled = 0
    for file in files:
        size = _size(file)
        if not parcels or filled + size >= _PARCEL_BYTES or len(parcels[-1]) == _PARCEL_FILES:
            parcels.append([])
            filled = 0
        parcels[-1].append(file)
        filled += size
    return parcels


def _failure(source: RawFile | WideTable | StoredDataset, failure: MsimgError) -> Prediction:
    whole = source.sample if isinstance(source, RawFile) else Sample(source.path.name, file=str(source.path))
    return Prediction.failed(whole, str(failure))


@dataclass(frozen=True)
class Answerer:
    """A model, and whether a file of many scans gets one answer or one for each."""

    model: Model
    per_scan: bool = False

    def __post_init__(self) -> None:
        if self.per_scan and self.model.binning.mode == "runs":
            raise UsageError(f"{self.model.folder}: classifies whole runs, so --per-scan does not apply")
        self.model.load()  # now, so that a damaged model is not blamed on each input in turn

    @cached_property
    def binning(self) -> Binning:
        return replace(self.model.binning, mode="scans") if self.per_scan else self.model.binning

    @property
    def _batch_size(self) -> int:
        return (
            1 if self.binning.mode == "runs" else min(_BATCH_SPECTRA, 1 + _BATCH_CELLS // self.binning.n_bins)
        )

    def predictions(self, sources: Iterable[Source]) -> Iterator[Prediction]:
        """An input that cannot be used gives a prediction whose status is "error"."""
        return (replace(one, model=self.model.identity) for one in self._predictions(sources))

    def _predictions(self, sources: Iterable[Source]) -> Iterator[Prediction]:
        files: list[File] = []
        for source in sources:
            if isinstance(source, RawFile | BadInput):
                files.append(source)
                continue
            yield from self._of_files(files)
            files = []
            yield from self._of_collection(source)
        yield from self._of_files(files)

    def _of_collection(self, source: WideTable | StoredDataset) -> Iterator[Prediction]:
        if isinstance(source, StoredDataset):
            try:
                dataset = checked_samples(source, self.model)
            except MsimgError as failure:
                yield _failure(source, failure)
                return
            if dataset.binning == self.model.binning:
                yield from self.of_dataset(dataset)
                return
        for batches in _in_lists(_in_lists(self._extracted(source), self._batch_size), job_count()):
            yield from chain.from_iterable(spread(self._of_batch, batches, "threads"))

    def of_dataset(self, dataset: Dataset) -> Iterator[Prediction]:
        """For a dataset, or part of one, that is on the model's axis already."""

        def of_batch(start: int) -> list[Prediction]:
            part = range(start, min(start + self._batch_size, len(dataset)))
            entries = [(dataset.entries[index], dataset.load(index)) for index in part]
            return self._of_batch([Extracted(entry.sample, data, entry.digest) for entry, data in entries])

        return chain.from_iterable(spread(of_batch, range(0, len(dataset), self._batch_size), "threads"))

    def _of_files(self, files: Sequence[File]) -> Iterator[Prediction]:
        parcels = [[file] for file in files] if self.binning.mode == "runs" else _parcels(files)
        for predictions in spread(self._of_parcel, parcels, "threads"):
            yield from predictions

    def _of_parcel(self, files: Sequence[File]) -> list[Prediction]:
        numbered = ((at, item) for at, file in enumerate(files) for item in self._extracted(file))
        answered: list[tuple[int, Prediction]] = []
        for batch in _in_lists(numbered, self._batch_size):
            positions, items = zip(*batch, strict=True)
            answered += zip(positions, self._of_batch(items), strict=True)
        if self.binning.mode != "scans" or self.per_scan:
            return [prediction for _, prediction in answered]
        return [
            mean_answer(files[position].sample, [prediction for _, prediction in own])
            for position, own in groupby(answered, itemgetter(0))
        ]

    def _extracted(self, source: Source) -> Iterator[_Item]:
        if isinstance(source, BadInput):
            yield Prediction.failed(source.sample, source.message)
            return
        try:
            for item in extract(source, self.binning):
                yield Prediction.failed(item.sample, item.error) if item.error else item
        except MsimgError as failure:
            yield _failure(source, failure)

    def _of_batch(self, items: Sequence[_Item]) -> list[Prediction]:
        answers = iter(self._judged([item for item in items if isinstance(item, Extracted)]))
        return [next(answers) if isinstance(item, Extracted) else item for item in items]

    def _judged(self, items: Sequence[Extracted]) -> list[Prediction]:
        if not items:
            return []
        try:
            probabilities, outliers = self.model.judge([item.data for item in items])
        except MsimgError as failure:  # a representation has refused one of them
            if len(items) > 1:
                return [prediction for item in items for prediction in self._judged([item])]
            sample = items[0].sample
            return [Prediction.failed(sample, f"{sample.file or sample.id}: {failure}")]
        classes = self.model.classes
        return [
            Prediction.of(item.sample, classes, row, outlier, (item.digest,))
            for item, row, outlier in zip(items, probabilities, outliers, strict=True)
        ]

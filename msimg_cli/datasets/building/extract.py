"""Any input onto a frozen axis. `bin` and `predict` both come through here, so they cannot differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.bin_scans import bin_scans
from msimg_cli.datasets.building.bin_tables import bin_table, check_not_coarser, features_in
from msimg_cli.datasets.building.binned import Binned
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.naming import scan_id
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, StoredDataset, WideTable
from msimg_cli.datasets.layout import Entry
from msimg_cli.datasets.raw_mz import IN_BIN, SUMS, mz_of_cells
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import POLARITY_NAMES, Header, Scans
from msimg_cli.system.arrays import Arrays
from msimg_cli.system.errors import MsimgError

_PIECE_BYTES, _PIECE_SPECTRA = 12 << 20, 1024  # of a table or a dataset, binned at a time


@dataclass(frozen=True)
class Extracted:
    sample: Sample
    data: Any = None  # a `Run` on the time grid, a float32 spectrum or a `Stack`; None if there is an error
    digest: str = ""
    error: str = ""
    header: Header = field(default_factory=Header)
    pixel: tuple[int, int] | None = None  # x and y in an imaging section
    found: np.ndarray | None = None  # bool for each feature, if the table lacks some; those are NaN

    @classmethod
    def of_entry(cls, entry: Entry, data: Any) -> Extracted:
        header = Header(entry.acquired_at, entry.instrument, spot=entry.spot)
        return cls(entry.sample, data, entry.digest, "", header, entry.pixel)


# What is binned in one go. A `Dataset` here is one stored run, or some stored spectra; a table is some rows.
Piece = RawFile | WideTable | Dataset


def stored_samples(source: StoredDataset) -> Dataset:
    dataset = open_dataset(source.path)
    entries = [replace(dataset.entries[index], sample=sample) for index, sample in source.samples.items()]
    return replace(dataset, entries=entries)


def _spectra_at_once(width: int) -> int:
    return max(1, min(_PIECE_SPECTRA, _PIECE_BYTES // (4 * width)))


def pieces_of(source: Source) -> Sequence[Piece]:
    if isinstance(source, BadInput):
        raise MsimgError(source.message)
    if isinstance(source, RawFile):
        return [source]
    if isinstance(source, WideTable):
        step, source = _spectra_at_once(len(source.mz)), replace(source, shared_binning=source.binning)
        parts = (slice(start, start + step) for start in range(0, len(source.samples), step))
        return [replace(source, samples=source.samples[p], intensities=source.intensities[p]) for p in parts]
    return in_pieces(stored_samples(source))


def in_pieces(dataset: Dataset) -> list[Dataset]:
    return dataset.in_parts(_spectra_at_once(dataset.binning.n_bins) if dataset.kind == "spectra" else 1)


def _bin_stored_run(dataset: Dataset, binning: Binning) -> Iterator[Binned]:
    check_not_coarser(dataset, binning)
    entry, stored = dataset.entries[0], dataset.stored_binning
    run, times = dataset.on_axes(stored).scans(entry)
    shard = dataset.shard(entry.shard, "columns", IN_BIN)
    header = Header(entry.acquired_at, entry.instrument, profile=False)
    mz, polarity = mz_of_cells(shard, slice(None), stored), np.full(len(times), stored.polarity, np.int8)
    scans = Scans(mz, run.values, run.offsets, times, polarity, header)
    for binned in bin_scans(RawFile(dataset.path / entry.sample.id, entry.sample), [scans], binning):
        if IN_BIN not in shard:  # the middles of bins must not pass for the raw m/z
            binned.arrays.pop(IN_BIN, None)
            binned.arrays.pop(SUMS, None)
        digests = binned.facts.digests if binning.mode == "scans" else [entry.digest]
        yield replace(binned, facts=replace(binned.facts, digests=digests))


def bin_piece(piece: Piece, binning: Binning) -> Iterator[Binned]:
    """One result, or several parts where a file or a run is split into its scans."""
    if isinstance(piece, RawFile):
        read = read_scans(piece.path, binning.reader, binning.channel, centroids=not binning.profile)
        return bin_scans(piece, read, binning)
    if isinstance(piece, Dataset) and piece.kind == "tensors":
        raise MsimgError(f"{piece.path}: holds tensors, which cannot be binned; give the dataset of runs")
    if piece.binning.polarity * binning.polarity < 0:
        theirs, ours = POLARITY_NAMES[piece.binning.polarity], POLARITY_NAMES[binning.polarity]
        raise MsimgError(f"{piece.path}: is of {theirs} scans, and the polarity in use is {ours}")
    if isinstance(piece, Dataset) and piece.kind == "runs":
        return _bin_stored_run(piece, binning)
    return iter([bin_table(piece, binning)])


def rows_of(piece: Piece) -> list[Sample]:
    """The samples that an input lists, before any is split into scans."""
    if isinstance(piece, RawFile):
        return [piece.sample]
    return piece.samples if isinstance(piece, WideTable) else [entry.sample for entry in piece.entries]


def holds_rows(piece: Piece) -> bool:
    return isinstance(piece, WideTable) or (isinstance(piece, Dataset) and piece.kind == "spectra")


def samples_at(piece: Piece, places: Sequence[Sequence[int]]) -> list[Sample]:
    """A sample for each of `Facts.places`. Scans of one file share a group, unless the sheet gives one."""
    rows = rows_of(piece)
    if holds_rows(piece):
        return [rows[row] for (row,) in places]
    whole, pixels = rows[0], piece.pixels if isinstance(piece, RawFile) else None
    if not places[0]:
        return rows
    if pixels:
        own = (pixels[tuple(place)] for place in places)
        return [pixel if pixel.group else replace(pixel, group=whole.id) for pixel in own]
    shared = whole.label, whole.group or whole.id, whole.batch, whole.split, whole.file, whole.columns
    return [Sample(scan_id(whole.id, place), *shared) for place in places]


def pixel_at(place: Sequence[int]) -> tuple[int, int] | None:
    return (place[0], place[1]) if len(place) > 1 else None


def run_on_grid(piece: Piece, arrays: Arrays, binning: Binning) -> Run:
    """The binned scans of a run on the time grid, or `MsimgError` if it has no signal there."""
    from msimg_cli.datasets.time_grid import place_scans

    times = arrays["rt_seconds"]
    run = place_scans(
        Run(arrays["offsets"], arrays["columns"], arrays["values"], binning.n_bins), times, binning
    )
    if not len(run.values):
        low, high = binning.rt_window(0, binning.n_rows)
        raise MsimgError(
            f"{piece.path}: has no signal between {low:g} and {high:g} s, the time range in use; "
            f"its scans run from {times.min():g} to {times.max():g} s"
        )
    return run


def _extract_scans(piece: Piece, binning: Binning) -> Iterator[Extracted]:
    for binned in bin_piece(piece, binning):
        facts, arrays = binned.facts, binned.arrays
        data: Any = [run_on_grid(piece, arrays, binning)] if binning.mode == "runs" else arrays["spectra"]
        header = Header(facts.acquired_at, facts.instrument, spot=facts.spot)
        samples = samples_at(piece, facts.places)
        for sample, values, digest, place in zip(samples, data, facts.digests, facts.places, strict=True):
            yield Extracted(sample, values, digest, "", header, pixel_at(place))


def _extract_rows(piece: WideTable | Dataset, binning: Binning) -> Iterator[Extracted]:
    (binned,) = bin_piece(piece, binning)
    facts, data = binned.facts, binned.arrays["spectra"]
    match, causes = features_in(piece, binning), dict(facts.refused)
    found = None if match is None or match.found.all() else match.found
    by_row = {row: number for number, (row,) in enumerate(facts.places)}
    for row, sample in enumerate(rows_of(piece)):
        if row not in by_row:
            cause = causes.get(row, f"its total ion count is not above {binning.min_tic}")
            yield Extracted(sample, error=f"{piece.path}: {sample.id}: {cause}")
        elif isinstance(piece, Dataset):
            yield replace(Extracted.of_entry(piece.entries[row], data[by_row[row]]), found=found)
        else:
            yield Extracted(sample, data[by_row[row]], facts.digests[by_row[row]], found=found)


def extract(source: Source, binning: Binning) -> Iterator[Extracted]:
    """The samples of `source`, in order. Tensors pass as they are; the caller must know their patches.

    A fault late in a file of single scans is raised late, and puts the scans before it in doubt.
    """
    for piece in pieces_of(source):
        if isinstance(piece, Dataset) and (piece.kind == "tensors" or piece.fits(binning)):
            view = piece if piece.kind == "tensors" else piece.on_axes(binning)
            yield from map(Extracted.of_entry, view.entries, view.block(slice(None)).samples)
        elif isinstance(piece, RawFile) or not holds_rows(piece):
            yield from _extract_scans(piece, binning)
        else:
            yield from _extract_rows(piece, binning)

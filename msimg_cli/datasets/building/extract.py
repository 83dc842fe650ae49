"""Any input onto a frozen axis. `bin` and `predict` both come through here, so they cannot differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.bin_scans import bin_scans
from msimg_cli.datasets.building.bin_tables import bin_stored_spectra, bin_table, check_not_coarser
from msimg_cli.datasets.building.binned import Binned, Facts
from msimg_cli.datasets.dataset import Dataset, open_dataset, run_of
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, StoredDataset, WideTable
from msimg_cli.datasets.run import Run
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.scans import POLARITY_NAMES, Header, Scans
from msimg_cli.system.errors import MsimgError

_PIECE_BYTES, _PIECE_SPECTRA = 12 << 20, 1024  # of a table or a dataset, binned at a time


@dataclass(frozen=True)
class Extracted:
    sample: Sample
    data: Any = None  # a `Run` on the time grid, a float32 spectrum or a `Stack`; None if there is an error
    digest: str = ""
    error: str = ""
    header: Header = field(default_factory=Header)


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
        step = _spectra_at_once(len(source.mz))
        parts = (slice(start, start + step) for start in range(0, len(source.samples), step))
        return [replace(source, samples=source.samples[p], intensities=source.intensities[p]) for p in parts]
    dataset = stored_samples(source)
    return dataset.in_parts(_spectra_at_once(dataset.binning.n_bins) if dataset.kind == "spectra" else 1)


def _bin_stored_run(dataset: Dataset, binning: Binning) -> Binned:
    check_not_coarser(dataset, binning)
    entry, stored = dataset.entries[0], dataset.binning
    arrays = dataset.shard(entry.shard)
    times, header = arrays["rt_seconds"], Header(entry.acquired_at, entry.instrument, profile=False)
    mz, polarity = stored.mz_centers[arrays["columns"]], np.full(len(times), stored.polarity, np.int8)
    scans = Scans(mz, arrays["values"], arrays["offsets"], times, polarity, header)
    binned = bin_scans(RawFile(dataset.path / entry.sample.id, entry.sample), [scans], binning)
    if binning.mode == "scans":
        return binned
    return replace(binned, facts=replace(binned.facts, digests=[entry.digest]))


def bin_piece(piece: Piece, binning: Binning) -> Binned:
    if isinstance(piece, RawFile):
        return bin_scans(piece, read_scans(piece.path, binning.reader), binning)
    if isinstance(piece, WideTable):
        return bin_table(piece, binning)
    if piece.kind == "tensors":
        raise MsimgError(f"{piece.path}: holds tensors, which cannot be binned; give the dataset of runs")
    if piece.binning.polarity * binning.polarity < 0:
        theirs, ours = POLARITY_NAMES[piece.binning.polarity], POLARITY_NAMES[binning.polarity]
        raise MsimgError(f"{piece.path}: is of {theirs} scans, and the polarity in use is {ours}")
    if piece.kind == "runs":
        return _bin_stored_run(piece, binning)
    binned = bin_stored_spectra(piece, binning)
    return replace(binned, facts=replace(binned.facts, polarity=piece.binning.polarity))


def rows_of(piece: Piece) -> list[Sample]:
    """The samples that an input lists, before any is split into scans."""
    if isinstance(piece, RawFile):
        return [piece.sample]
    return piece.samples if isinstance(piece, WideTable) else [entry.sample for entry in piece.entries]


def holds_rows(piece: Piece) -> bool:
    return isinstance(piece, WideTable) or (isinstance(piece, Dataset) and piece.kind == "spectra")


def binned_samples(piece: Piece, facts: Facts) -> list[Sample]:
    """A sample for each row of the shard. Scans of one file share a group, unless the sheet gives one."""
    rows = rows_of(piece)
    if holds_rows(piece):
        return [rows[row] for (row,) in facts.places]
    if facts.places == [[]]:
        return rows
    whole, pixels = rows[0], piece.pixels if isinstance(piece, RawFile) else None
    if pixels:
        return [replace(pixels[x, y], group=pixels[x, y].group or whole.id) for x, y in facts.places]
    names = (f"{whole.id}#{'_'.join(map(str, place))}" for place in facts.places)
    return [replace(whole, id=name, group=whole.group or whole.id) for name in names]


def off_grid(piece: Piece, facts: Facts, binning: Binning, run: Run) -> str:
    """The line for a run that has no signal on the time grid, else empty text."""
    if len(run.values):
        return ""
    (first, last), (low, high) = facts.rt_extent_s, binning.rt_window(0, binning.n_rows)
    return (
        f"{piece.path}: has no signal between {low:g} and {high:g} s, the time range in use; "
        f"its scans run from {first:g} to {last:g} s"
    )


def _extract_piece(piece: Piece, binning: Binning) -> Iterator[Extracted]:
    if isinstance(piece, Dataset) and (piece.kind == "tensors" or piece.binning == binning):
        for index, entry in enumerate(piece.entries):
            header = Header(entry.acquired_at, entry.instrument)
            yield Extracted(entry.sample, piece.load(index), entry.digest, "", header)
        return
    binned = bin_piece(piece, binning)
    facts, header = binned.facts, Header(binned.facts.acquired_at, binned.facts.instrument)
    data: Any = binned.arrays.get("spectra")
    if data is None:
        data = [run_of(binned.arrays, binning)]
        if refusal := off_grid(piece, facts, binning, data[0]):
            raise MsimgError(refusal)
    parts = zip(binned_samples(piece, facts), data, facts.digests, strict=True)
    extracted = (Extracted(sample, values, digest, "", header) for sample, values, digest in parts)
    if not holds_rows(piece):
        yield from extracted
        return
    by_row, causes = dict(zip((row for (row,) in facts.places), extracted, strict=True)), dict(facts.refused)
    for row, sample in enumerate(rows_of(piece)):
        cause = causes.get(row, f"its total ion count is not above {binning.min_tic}")
        yield by_row.get(row) or Extracted(sample, error=f"{piece.path}: {sample.id}: {cause}")


def extract(source: Source, binning: Binning) -> Iterator[Extracted]:
    """The samples of `source`, in order. Tensors pass as they are; the caller must know their patches."""
    for piece in pieces_of(source):
        yield from _extract_piece(piece, binning)
